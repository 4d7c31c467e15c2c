"""The program at the other end of the connection: it stores files and runs commands.

Its source is sent at the start of every connection, so it uses the standard library alone.
When the connection ends or falls silent, it ends the command and all that the command started.
"""

from __future__ import annotations

import fcntl
import json
import os
import platform
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from mlc.targets.ssh.protocol import (
    GREETING,
    Channel,
    Listing,
    Message,
    differing,
    facts_of,
    files_under,
    inside,
    write_chunk,
)

SILENCE_SECONDS = 300
GRACE_SECONDS = 45  # enough for `mlc` to cancel a Slurm job or stop a container
_SENT_BEFORE = ".mlcrun-sent.json"
_IN_USE = ".in-use"  # ends the name of a file that is locked beside each scratch folder


def _remove_scratch(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(_IN_USE).unlink(missing_ok=True)


class RemoteAgent:
    """Answers calls. The call NAME is the method `do_NAME`."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.inbox: queue.Queue[tuple[Message, bytes] | None] = queue.Queue(maxsize=16)
        self.connected = True
        self.scratch: list[Path] = []

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while self.connected:
                message, _ = self._next(SILENCE_SECONDS)
                if message["kind"] == "call":
                    self._answer(message["name"], message["arguments"])
        finally:
            for folder in self.scratch:
                _remove_scratch(folder)

    def _listen(self) -> None:
        with suppress(EOFError, OSError, ValueError):
            while True:
                self.inbox.put(self.channel.receive())
        self.inbox.put(None)

    def _next(self, seconds: float) -> tuple[Message, bytes]:
        with suppress(queue.Empty):
            if received := self.inbox.get(timeout=seconds):
                return received
        self.connected = False
        return {"kind": "stop"}, b""

    def _answer(self, name: str, arguments: dict[str, Any]) -> None:
        try:
            self.channel.send("answer", value=getattr(self, f"do_{name}")(**arguments))
        except (OSError, ValueError) as problem:
            path = getattr(problem, "filename", None)
            text = f"{path}: {getattr(problem, 'strerror', '')}" if path else str(problem)
            self.channel.send("failure", text=text)

    def do_open(self, folder: str, isolated: bool) -> dict[str, Any]:
        """Make the folders of this run, and describe the machine."""
        root = Path.home() / os.path.expanduser(folder)
        if isolated:
            root = self._make_scratch(root if folder else Path(tempfile.gettempdir()))
        (root / "work").mkdir(parents=True, exist_ok=True)
        work = self._make_scratch(root.resolve() / "work")
        return {
            "root": str(root.resolve()),
            "work": str(work),
            "opened": facts_of(work)[1],
            "python": sys.executable,
            "version": list(sys.version_info[:2]),
            "platform": [platform.system(), platform.machine(), platform.libc_ver()[0]],
        }

    def _make_scratch(self, parent: Path) -> Path:
        """A new folder, after deleting those that killed agents left in the same place."""
        for mark in parent.glob(f"mlcrun-*{_IN_USE}"):
            with suppress(OSError):
                if mark.lstat().st_uid == os.geteuid():
                    with mark.open("r+") as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        if file.read() == platform.node():  # a lock may not reach another machine
                            _remove_scratch(mark.with_suffix(""))
        handle, name = tempfile.mkstemp(_IN_USE, "mlcrun-", parent)  # open until the agent ends
        with suppress(OSError):  # where there are no locks, nobody can take this one either
            fcntl.flock(handle, fcntl.LOCK_EX)
        os.write(handle, platform.node().encode())
        folder = Path(name).with_suffix("")
        folder.mkdir(0o700)
        self.scratch.append(folder)
        return folder

    def do_keep(self, folder: str) -> None:
        """Keep a scratch folder whose results could not be fetched."""
        for path in [path for path in self.scratch if Path(folder).is_relative_to(path)]:
            path.with_suffix(_IN_USE).unlink(missing_ok=True)
            self.scratch.remove(path)

    def do_claim(self, folder: str) -> str:
        """Wait until no other run is installing into `folder`, and take the stamp it left."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.stamp = Path(folder, ".mlcrun-stamp").open("a+")  # noqa: SIM115
        fcntl.flock(self.stamp, fcntl.LOCK_EX)
        self.stamp.seek(0)
        found = self.stamp.read()
        self.stamp.truncate(0)
        return found

    def do_release(self, stamp: str) -> None:
        with self.stamp:
            self.stamp.write(stamp)

    def do_exists(self, path: str) -> bool:
        return os.path.exists(os.path.expanduser(path))

    def do_make_folder(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def do_write(self, path: str, text: str, mode: int = 0o644) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        draft = Path(f"{path}.{os.getpid()}")
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)
        draft.replace(path)

    def do_compare(self, folder: str, listing: Listing) -> list[str]:
        """Drop the files that were sent before and are now gone, and name those to send."""
        record = Path(folder, _SENT_BEFORE)
        for name in json.loads(record.read_text()) if record.exists() else []:
            if name not in listing:
                inside(Path(folder), name).unlink(missing_ok=True)
        self.do_write(str(record), json.dumps(list(listing)))
        return differing(Path(folder), listing)

    def do_store(self, folder: str, count: int) -> None:
        while count and self.connected:
            message, data = self._next(SILENCE_SECONDS)
            if message["kind"] == "chunk":
                write_chunk(Path(folder), message, data)
                count -= message["last"]

    def do_list(self, folder: str, names: list[str]) -> Listing:
        found = files_under(Path(folder).expanduser(), names, [_SENT_BEFORE])
        return {name: facts_of(path) for name, path in found.items()}

    def do_changed(self, folder: str, since: int) -> list[str]:
        """The entries of `folder` that were themselves changed after `since`."""
        entries = Path(folder).glob("*")
        return [entry.name for entry in entries if facts_of(entry)[1] >= since]

    def do_fetch(self, folder: str, names: list[str]) -> None:
        for name in names:
            path = Path(folder).expanduser() / name
            self.channel.send_file(path, name, facts_of(path))

    def do_run(self, argv: list[str], cwd: str, env: dict[str, str], mark: str, python: str) -> int:
        """Run a command, relaying its output. `python` holds mlcrun, or is empty before it does."""
        # Under sshd, a bash at shell level 1 reads ~/.bashrc again, and steps would be that bash.
        environment = {**os.environ, "SHLVL": "2", **env}
        if python:
            path = environment.get("PATH", os.defpath)
            environment["PATH"] = f"{Path(python).parent}/commands{os.pathsep}{path}"
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        relays = [
            threading.Thread(target=self._relay, args=stream, daemon=True)
            for stream in (("stdout", process.stdout), ("stderr", process.stderr))
        ]
        for relay in relays:
            relay.start()
        if not self._wait_for(process):
            _stop(process, mark, python)
        elif python and process.returncode:
            _stop_marked(python, mark)
        # A daemon that the command left may hold the pipes open for ever.
        for relay in relays:
            relay.join(timeout=5)
        return process.returncode

    def _wait_for(self, process: subprocess.Popen[bytes]) -> bool:
        """Wait for `process`. False if the user interrupts or the connection goes first."""
        heard = time.monotonic()
        while self.connected and process.poll() is None:
            try:
                received = self.inbox.get(timeout=0.05)
            except queue.Empty:
                self.connected = time.monotonic() - heard < SILENCE_SECONDS
                continue
            heard = time.monotonic()
            self.connected = received is not None
            if received and received[0]["kind"] == "stop":
                return False
        return process.poll() is not None

    def _relay(self, kind: str, stream: IO[bytes]) -> None:
        while data := os.read(stream.fileno(), 1 << 20):
            # Reading on after the connection is gone lets the command print while it tidies up.
            with suppress(OSError):
                self.channel.send(kind, data)


def _stop(process: subprocess.Popen[bytes], mark: str, python: str) -> None:
    """Stop a command. Until mlcrun is installed here, only its process group can be reached."""
    if python:
        _stop_marked(python, mark, process.pid, GRACE_SECONDS)
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _stop_marked(python: str, mark: str, pid: int = 0, tidy_seconds: int = 0) -> None:
    quiet = subprocess.DEVNULL
    command = [python, "-m", "mlc.process_tree", mark, str(pid), str(tidy_seconds)]
    subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet)


def main() -> None:
    remote_agent = RemoteAgent(Channel(sys.stdin.buffer, sys.stdout.buffer))
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(remote_agent, "connected", False))
    sys.stdout.buffer.write(b"\n" + GREETING)
    sys.stdout.buffer.flush()
    with suppress(OSError):
        remote_agent.serve()
    # The listening thread still holds stdin, which an orderly shutdown would trip over.
    os._exit(0)
