"""Our end of the connection: calls to the remote agent, and file trees in both directions."""

from __future__ import annotations

import inspect
import json
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlc.errors import Error, Interrupted
from mlc.process_tree import mark_variable, new_mark
from mlc.targets.output import without_stop_line
from mlc.targets.ssh import protocol, remote_agent
from mlc.targets.ssh.options import NO_PYTHON, SshOptions, ssh_command
from mlc.targets.ssh.protocol import Message
from mlc.units import format_size

if TYPE_CHECKING:
    from mlc.targets.output import Output, Say

HEARTBEAT_SECONDS = 10
SLOW_STOP_SECONDS = 3
LARGE_COPY_BYTES = 1 << 20
_HINTS = {  # by the call that failed
    "open": "choose a folder with `--remote_copy_directory` or `--remote_isolated_base_dir`",
    "store": "free some space there, or choose another folder with `--remote_copy_directory`",
    "run": "`--remote_shell` must name a shell that is installed there",
}
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)


class Connection:
    """One `ssh` process, with the remote agent at its other end."""

    def __init__(self, options: SshOptions, say: Say) -> None:
        self.host = options.host
        self.say = say
        self._options = options
        self._closed = threading.Event()
        self._stop_wanted = threading.Event()
        self._ended = threading.Event()  # the last command has
        self._interrupted_by = 0  # the signal that cut the last command short

    def __enter__(self) -> Connection:
        if not shutil.which("ssh"):
            raise Error("`ssh` is not on the PATH", hint="install the OpenSSH client")
        pipe = subprocess.PIPE
        self._ssh = subprocess.Popen(
            ssh_command(self._options), stdin=pipe, stdout=pipe, preexec_fn=_ignore_interrupts
        )
        assert self._ssh.stdin and self._ssh.stdout
        self._sink, self._source = self._ssh.stdin, self._ssh.stdout
        self._channel = protocol.Channel(self._source, self._sink)
        try:
            self._greet()
        except BaseException:
            self._ssh.kill()
            self.__exit__()
            raise
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(OSError):
            self._sink.close()
        self._source.close()
        try:
            self._ssh.wait(remote_agent.GRACE_SECONDS + 15)
        except subprocess.TimeoutExpired:
            self._ssh.kill()
            self._ssh.wait()

    def _greet(self) -> None:
        modules = [
            (module.__name__, inspect.getsource(module)) for module in (protocol, remote_agent)
        ]
        with suppress(BrokenPipeError):
            self._sink.write(json.dumps(modules).encode() + b"\n")
            self._sink.flush()
        # Whatever comes before the greeting was printed by the user's shell start-up files.
        if protocol.GREETING in iter(lambda: self._source.readline(protocol.CHUNK), b""):
            return
        if self._ssh.wait() == NO_PYTHON:
            raise Error(
                f"found no Python 3.10 or newer on `{self.host}`",
                hint="name one with `--remote_python=PATH`",
            )
        raise Error(
            f"could not connect to `{self.host}`: ssh exited with {self._ssh.returncode}",
            hint=f"check that `ssh {self.host} true` works; ssh's own message is above",
        )

    def _send_heartbeats(self) -> None:
        with suppress(OSError, ValueError):
            while not self._closed.is_set():
                stop = self._stop_wanted.wait(HEARTBEAT_SECONDS)
                self._stop_wanted.clear()
                self._channel.send("stop" if stop else "heartbeat")
                if stop and not self._ended.wait(SLOW_STOP_SECONDS):
                    self.say(f"waiting for the run on {self.host} to stop; Ctrl-C again does not")

    def call(self, name: str, **arguments: Any) -> Any:
        return self._exchange(name, arguments)

    def _exchange(
        self,
        name: str,
        arguments: dict[str, Any],
        send_more: Callable[[], None] = lambda: None,
        on_other: Callable[[Message, bytes], object] = lambda *_: None,
    ) -> Any:
        try:
            self._channel.send("call", name=name, arguments=arguments)
            send_more()
            while True:
                message, data = self._channel.receive()
                if message["kind"] == "answer":
                    return message["value"]
                if message["kind"] == "failure":
                    raise Error(
                        f"on `{self.host}`: {message['text']}",
                        hint=_HINTS.get(name, "check the path and the free space there"),
                    )
                on_other(message, data)
        except (EOFError, BrokenPipeError):
            raise Error(
                f"the connection to `{self.host}` was lost",
                hint="the run there ends by itself; run it again, and its cache is reused",
            ) from None

    def run(
        self, argv: list[str], cwd: str, output: Output, env: dict[str, str], python: str = ""
    ) -> int:
        """Run a command there. An interrupt stops it, and is raised by `raise_if_interrupted`."""
        self._ended.clear()
        mark = new_mark()
        env = env | mark_variable(mark)
        arguments = {"argv": argv, "cwd": cwd, "env": env, "mark": mark, "python": python}

        def relay(message: Message, data: bytes) -> None:
            output(message["kind"], without_stop_line(data) if self._interrupted_by else data)

        with self._interrupts_forwarded():
            status = int(self._exchange("run", arguments, on_other=relay))
        self._ended.set()
        return status

    def raise_if_interrupted(self) -> None:
        if self._interrupted_by:
            raise Interrupted(self._interrupted_by)

    @contextmanager
    def _interrupts_forwarded(self) -> Iterator[None]:
        """Turn the first interrupt into a request to stop. An exception could cut a message."""

        def forward(number: int, _: object) -> None:
            if self._interrupted_by:
                self._ssh.kill()
                raise KeyboardInterrupt
            self._interrupted_by = number
            self._stop_wanted.set()

        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = _INTERRUPTS if in_main_thread else ()
        before = {number: signal.signal(number, forward) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def push(self, what: str, files: dict[str, Path], folder: str) -> None:
        """Make `folder` there hold `files`, sending only those that changed."""
        listing = {name: protocol.facts_of(path) for name, path in files.items()}
        wanted = self.call("compare", folder=folder, listing=listing)
        self._say_if_large(f"{what} to", sum(listing[name][0] for name in wanted))

        def send_files() -> None:
            for name in wanted:
                self._channel.send_file(files[name], name, listing[name])

        self._exchange("store", {"folder": folder, "count": len(wanted)}, send_files)

    def pull(self, folder: str, names: list[str], into: Path) -> list[str]:
        """Fetch the files under `names` in `folder` that `into` lacks, and return their names."""
        listing = self.call("list", folder=folder, names=names)
        wanted = protocol.differing(into, listing)
        self._say_if_large("results from", sum(listing[name][0] for name in wanted))
        problems: list[OSError] = []

        def store(message: Message, data: bytes) -> None:
            # After a failure the rest is still read, so that the connection stays usable.
            if message["kind"] == "chunk" and message["name"] in listing and not problems:
                try:
                    protocol.write_chunk(into, message, data)
                except OSError as problem:
                    problems.append(problem)

        self._exchange("fetch", {"folder": folder, "names": wanted}, on_other=store)
        if problems:
            self.call("keep", folder=folder)
            raise Error(
                f"cannot store the results: {problems[0]}",
                hint=f"they are still in {self.host}:{folder}",
            )
        return wanted

    def _say_if_large(self, what: str, size: int) -> None:
        if size >= LARGE_COPY_BYTES:
            self.say(f"copying {what} {self.host} ({format_size(size)})")


def _ignore_interrupts() -> None:
    """Keep ssh alive through Ctrl-C, so that it can relay the request to stop."""
    for number in _INTERRUPTS:
        signal.signal(number, signal.SIG_IGN)
