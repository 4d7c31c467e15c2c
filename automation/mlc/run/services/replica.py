"""The engine's side of one replica: it starts the guard, logs the output and hears the events."""

from __future__ import annotations

import contextlib
import io
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from mlc.process_tree import (
    MARK_VARIABLE,
    STOP_GRACE_SECONDS,
    mark_variable,
    new_mark,
    stop_processes,
)
from mlc.run.events import DONE, FAILED, RUNNING, Node
from mlc.run.services import guard
from mlc.run.services.placement import JOB_WIDE_VARIABLES, Place

if TYPE_CHECKING:
    from mlc.run.session import Session

_GUARD_EXIT_SECONDS = STOP_GRACE_SECONDS + 6
_CHUNK_BYTES = 65536
_PORT_IN_USE = "address already in use"


class Replica:
    """One attempt to run one replica. `on_event` is called from a thread, after each event."""

    def __init__(
        self, session: Session, node: Node, place: Place, on_event: Callable[[Replica], None]
    ) -> None:
        self.node, self.place = node, place
        self.ready: guard.Event | None = None
        self.ending: guard.Event | None = None  # set only if it ended unasked
        self.found_port_in_use = False
        self._session = session
        self._on_event = on_event
        self.mark = new_mark()
        self._stopping = False
        self._guard: subprocess.Popen[bytes] | None = None
        self._threads: list[threading.Thread] = []

    def start(self, settings: guard.Settings, locks: Sequence[int]) -> None:
        """Start the guard. It holds `locks`, so after a kill the next run waits for the service."""
        environ = self._session.environ
        # Only the guard has the mark: `srun` must outlive what the guard stops.
        marked = f"{MARK_VARIABLE}={mark_variable(self.mark, environ)[MARK_VARIABLE]}"
        left_out = JOB_WIDE_VARIABLES if self.place.node else ()
        self.node.status, self.node.started = RUNNING, time.monotonic()
        self._session.emit("started", self.node)
        self._session.emit("output", self.node, b"", 0)  # The log then exists, whatever follows.
        self._guard = process = subprocess.Popen(
            [*self.place.launcher, "env", marked, sys.executable, "-m", guard.__name__],
            env={key: value for key, value in environ.items() if key not in left_out},
            cwd="/",
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=locks,
            start_new_session=True,  # Whatever kills the engine's group must spare it.
        )
        for read, stream in ((self._log, process.stderr), (self._listen, process.stdout)):
            thread = threading.Thread(target=read, args=[stream], daemon=True)
            thread.start()
            self._threads.append(thread)
        with contextlib.suppress(BrokenPipeError):  # `_listen` reports a guard that has gone.
            self._guard_input.write(json.dumps(settings).encode() + b"\n")

    @property
    def _guard_input(self) -> io.RawIOBase:
        assert self._guard
        return cast("io.RawIOBase", self._guard.stdin)

    def ask_to_stop(self) -> None:
        self._stopping = True
        if self._guard:
            self._guard_input.close()

    def stop(self) -> None:
        """Return once its processes are gone and its log is complete."""
        self.ask_to_stop()
        if not (process := self._guard):
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GUARD_EXIT_SECONDS)
        if process.returncode != 0:
            stop_processes(self.mark, process.pid)
            process.wait()
        for thread in self._threads:
            thread.join(STOP_GRACE_SECONDS)
        self._guard = None
        self.node.status = FAILED if self.ending else DONE
        self.node.seconds = time.monotonic() - self.node.started
        self._session.emit("finished", self.node)

    def _listen(self, stream: io.RawIOBase) -> None:
        ending: guard.Event = {"event": guard.STOP}
        with stream:
            for line in stream:
                if not line.startswith(b'{"event"'):
                    continue  # A cluster's task prolog may print here.
                event: guard.Event = json.loads(line)
                if event["event"] != guard.READY:
                    ending = event
                    break
                self.ready = event
                self._on_event(self)
        if ending["event"] == guard.EXITED or not self._stopping:
            self.ending = ending
            self._on_event(self)

    def _log(self, stream: io.RawIOBase) -> None:
        held = ""
        with stream:
            while data := stream.read(_CHUNK_BYTES):
                text, held = self._session.secrets.split_unfinished(held + os.fsdecode(data))
                if not self.ready and _PORT_IN_USE in text.lower():
                    self.found_port_in_use = True
                self._write(text)
        self._write(held)

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # On a full disk the service must still be read.
            self._session.emit("output", self.node, os.fsencode(text), 1)
