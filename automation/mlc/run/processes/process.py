"""A step as a process: starting it, relaying its output, and stopping all that it started.

A step stays in the engine's process group, so that it can prompt at a terminal and so that
whatever stops or kills the group takes the step along.
"""

from __future__ import annotations

import os
import select
import time
from _thread import get_ident

from mlc.errors import Error, StepFailed
from mlc.process_tree import mark_variable, stop_processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from signal import SIGPIPE, SIGXFSZ

    from mlc.run.frame import Frame
else:
    from _signal import SIGPIPE, SIGXFSZ  # `signal` imports `enum`.

_POLL_MILLISECONDS = 50
_CHUNK_BYTES = 65536
# Far above the descriptors that shell scripts pick for themselves.
_FIRST_LOCK_DESCRIPTOR = 100


def run_process(
    frame: Frame,
    argv: list[str],
    env: dict[str, str],
    on_output: Callable[[bytes], None] | None = None,
) -> int:
    """Run a command to its end, and return its exit status or minus its signal's number."""
    mark = f"{frame.mark}-{os.urandom(4).hex()}"
    env = {**env, **frame.locks.variables(), **mark_variable(mark, env)}
    relay = _Relay(frame, on_output)
    pid = 0
    try:
        pid = _spawn(frame, argv, env, relay.write_ends)
        status = relay.until_exit(pid)
        if status < 0:
            # A program that was killed could not stop its helpers, and its script may go on.
            stop_processes(mark)
        return status
    except BaseException:
        stop_processes(mark, pid)
        if pid:
            import contextlib

            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        raise
    finally:
        relay.close()


def step_failed(frame: Frame, program: str, status: int) -> StepFailed:
    from mlc.run.diagnosis.causes import describe_status

    what = f"{os.path.basename(program)} of `{frame.script.alias}`"
    failure = StepFailed(f"{what} failed: {describe_status(status)}", status)
    failure.output_hidden = frame.node.folded
    return failure


def _spawn(frame: Frame, argv: list[str], env: dict[str, str], outputs: list[int]) -> int:
    actions: list[tuple[object, ...]] = [
        (os.POSIX_SPAWN_DUP2, outputs[0], 1),
        (os.POSIX_SPAWN_DUP2, outputs[-1], 2),
    ]
    if frame.node.folded or not os.isatty(0):
        actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
    first = max([_FIRST_LOCK_DESCRIPTOR - 1, *frame.locks.descriptors]) + 1
    actions += [
        (os.POSIX_SPAWN_DUP2, fd, first + n) for n, fd in enumerate(frame.locks.descriptors)
    ]
    try:
        # posix_spawn spares every run the import of `subprocess`, a third of its start-up.
        return os.posix_spawnp(
            argv[0], argv, env, file_actions=actions, setsigdef=(SIGPIPE, SIGXFSZ)
        )
    except (OSError, ValueError) as failure:
        raise Error(
            f"cannot start `{argv[0]}`: {getattr(failure, 'strerror', failure)}",
            hint="check that it is installed, and that no variable holds a NUL or over 128 kB",
        ) from None


class _Relay:
    """Pipes from a step to the listeners, with secrets masked."""

    def __init__(self, frame: Frame, on_output: Callable[[bytes], None] | None) -> None:
        self.frame = frame
        self.on_output = on_output
        pipes = [os.pipe() for _ in range(1 if frame.node.folded else 2)]
        self.streams = {read_end: stream for stream, (read_end, _) in enumerate(pipes, start=1)}
        self.write_ends = [write_end for _, write_end in pipes]
        self._held = dict.fromkeys(self.streams.values(), "")
        self._poll = select.poll()
        for read_end in self.streams:
            self._poll.register(read_end, select.POLLIN)

    def until_exit(self, pid: int) -> int:
        self._close_write_ends()
        pause = 0.00005
        # Only a signal stops the main thread, so it need not poll once the output has ended.
        can_block = get_ident() == self.frame.session.main_thread
        while True:
            self.frame.session.check_stopping()
            if self.streams:
                self._pump(_POLL_MILLISECONDS)
            ended, status = os.waitpid(pid, 0 if can_block and not self.streams else os.WNOHANG)
            if ended:
                break
            if not self.streams:
                time.sleep(pause)
                pause = min(pause * 2, _POLL_MILLISECONDS / 1000)
        # A daemon that the step left may write for ever, so the pipes are drained only briefly.
        deadline = time.monotonic() + 0.2
        while self.streams and self._pump(10) and time.monotonic() < deadline:
            pass
        for stream, held in self._held.items():
            self._emit(held, stream)
        for read_end in self.streams:
            _discard_for_ever(read_end)
        return os.waitstatus_to_exitcode(status)

    def close(self) -> None:
        self._close_write_ends()
        for read_end in self.streams:
            os.close(read_end)

    def _close_write_ends(self) -> None:
        while self.write_ends:
            os.close(self.write_ends.pop())

    def _pump(self, timeout: int) -> bool:
        ready = self._poll.poll(timeout)
        for read_end, _ in ready:
            stream = self.streams[read_end]
            if data := os.read(read_end, _CHUNK_BYTES):
                text = self._held[stream] + os.fsdecode(data)
                text, self._held[stream] = self.frame.session.secrets.split_unfinished(text)
                self._emit(text, stream)
                if self.on_output:
                    self.on_output(data)
            else:
                self._poll.unregister(read_end)
                os.close(read_end)
                del self.streams[read_end]
        return bool(ready)

    def _emit(self, text: str, stream: int) -> None:
        if text:
            self.frame.session.emit("output", self.frame.node, os.fsencode(text), stream)


def _discard_for_ever(read_end: int) -> None:
    """Give a daemon's pipe a reader that outlives us, or its next write would kill it."""
    actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, read_end, 0)]
    actions += [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    os.posix_spawnp("cat", ["cat"], {}, file_actions=actions, setsid=True)
