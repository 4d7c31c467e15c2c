"""A container's life: create, follow, stop, remove, and explain a bad end."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from mlc.errors import Error, UsageError
from mlc.targets.docker.engine import Engine, Refused
from mlc.targets.docker.options import Option, to_config
from mlc.targets.docker.streams import Relay
from mlc.targets.output import without_stop_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.targets.output import Output

GRACE_SECONDS = 10
_SIGINT = 2
_NO_GPU_SUPPORT = ("could not select device driver", "nvidia.com/gpu", "failed to discover gpu")
TOOLKIT_HINT = (
    "install the NVIDIA Container Toolkit, run `sudo nvidia-ctk runtime configure "
    "--runtime=docker` and restart Docker (Podman: `nvidia-ctk cdi generate`), "
    "or run on the CPU with `--device=cpu`"
)


class OutOfMemory(Error):
    """The kernel killed a process in the container for lack of memory."""

    exit_code = 137
    api_code = 2


class Container:
    """One container. Used in `with`, it is removed at the end of the block."""

    def __init__(self, engine: Engine, options: list[Option], name: str = "") -> None:
        self.engine = engine
        self.config = to_config(options)
        self.name = name or dict(options).get("name") or f"mlc-{os.urandom(6).hex()}"
        if not all(character.isalnum() or character in "_.-" for character in self.name):
            raise UsageError(f"`{self.name}` is no container name", hint="use a-z, 0-9 and `_.-`")
        self._path = f"/containers/{self.name}"
        self._ours = False

    def __enter__(self) -> Container:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        if self._ours:
            with suppress(Error):
                self.engine.call("DELETE", f"{self._path}?force=1&v=1")

    def run(
        self,
        image: str,
        command: list[str],
        output: Output,
        *,
        tty: bool = False,
        stdin: bool = False,
    ) -> int:
        """Run `command` with its output shown as it comes, and give its exit status."""
        streams = {"AttachStdout": True, "AttachStderr": True, "Tty": tty}
        streams |= dict.fromkeys(("AttachStdin", "OpenStdin", "StdinOnce"), stdin)
        self._create(image, command, streams)
        with self.engine.attach(self.name, stdin=stdin) as connection:
            relay = Relay(connection, tty=tty, stdin=stdin, output=output, resize=self._resize)
            try:
                self._start()
                relay.run()
            except KeyboardInterrupt as interrupt:
                # The engine inside gets time to record the run and leave the cache whole.
                number = getattr(interrupt, "signal_number", _SIGINT)
                relay.output = lambda stream, data: output(stream, without_stop_line(data))
                with suppress(Error, OSError):
                    self.engine.call("POST", f"{self._path}/kill?signal={number}")
                    relay.run(GRACE_SECONDS)
                raise
        status = self.engine.call("POST", f"{self._path}/wait", wait=True)["StatusCode"]
        return self._checked(status)

    def start_detached(self, image: str, command: list[str]) -> None:
        self._start_or_remove(image, command, {})

    def start_idle(self, image: str) -> None:
        """Start it with nothing to do, ready for `execute`."""
        self._start_or_remove(image, ["sh"], {"OpenStdin": True})

    def execute(
        self,
        command: list[str],
        env: list[str],
        output: Output,
        *,
        tty: bool = False,
        stdin: bool = False,
    ) -> int:
        """Run `command` in the running container. Neither it nor `env` enters a commit."""
        sdk = self.engine.sdk
        with self.engine.errors():
            folder = self.config.get("WorkingDir")
            process = sdk.exec_create(
                self.name, command, stdin=stdin, tty=tty, environment=env, workdir=folder
            )["Id"]

            def resize(size: os.terminal_size) -> None:
                with suppress(Error), self.engine.errors():
                    sdk.exec_resize(process, size.lines, size.columns)

            with self.engine.start_process(process, tty=tty) as connection:
                Relay(connection, tty=tty, stdin=stdin, output=output, resize=resize).run()
            while (state := sdk.exec_inspect(process))["Running"]:
                time.sleep(0.02)  # the streams close a moment before the status is known
        return self._checked(state["ExitCode"])

    def _start_or_remove(self, image: str, command: list[str], streams: dict[str, bool]) -> None:
        try:
            self._create(image, command, streams)
            self._start()
        except BaseException:
            self.remove()
            raise

    def _create(self, image: str, command: list[str], streams: dict[str, bool]) -> None:
        body = {**self.config, **streams, "Image": image, "Cmd": command}
        self._ours = True  # from now, so that an interrupt in the middle of the call removes it
        try:
            self.engine.call("POST", f"/containers/create?name={self.name}", body)
        except Refused as refusal:
            self._ours = False
            raise explain_refusal(refusal.reason) from None

    def _start(self) -> None:
        try:
            self.engine.call("POST", f"{self._path}/start")
        except Refused as refusal:
            raise explain_refusal(refusal.reason) from None

    def _resize(self, size: os.terminal_size) -> None:
        with suppress(Refused):  # it may have ended already
            self.engine.call("POST", f"{self._path}/resize?h={size.lines}&w={size.columns}")

    def _checked(self, status: int) -> int:
        facts: dict[str, Any] = (status and self.engine.find(f"{self._path}/json")) or {}
        if facts.get("State", {}).get("OOMKilled"):
            limit = facts["HostConfig"].get("Memory")
            raise OutOfMemory(
                "the container ran out of memory, and the kernel killed a process in it",
                details=[f"its limit was {limit >> 20} MiB" if limit else "it had no limit itself"],
                hint="raise `--docker_memory` or the memory of Docker's virtual machine, "
                "or lower the batch size",
            )
        return status


def explain_refusal(reason: str) -> Error:
    """Turn the engine's reason for not starting a container into an error with a hint."""
    text = reason.lower()
    if any(words in text for words in _NO_GPU_SUPPORT) or ("runtime" in text and "nvidia" in text):
        message, hint = "the container engine has no NVIDIA runtime that works", TOOLKIT_HINT
    elif "rlimit" in text:
        message = "the container engine may not grant this much locked memory"
        hint = "lower `--docker_memlock`, or raise the daemon's own limit"
    elif "bind source path does not exist" in text or "mounts denied" in text:
        message = "the container engine cannot see a folder that must be mounted"
        hint = "use an engine on this machine and let it share that folder; `mlcrd` runs elsewhere"
    elif "port is already allocated" in text or "address already in use" in text:
        message, hint = "a port of the container is taken", "change `--docker_port_maps`"
    elif "network" in text and "not found" in text:
        message = "the container engine has no such network"
        hint = "give `--docker_network` a name from `docker network ls`"
    else:
        message = "the container engine would not start the container"
        hint = "`--dry_run` shows the equivalent `docker run`"
    return Error(message, details=[reason], hint=hint)
