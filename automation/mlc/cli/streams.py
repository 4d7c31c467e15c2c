"""The standard streams, made safe against a full disk and odd redirects.

Losing progress on stderr does not stop a command. Losing data on stdout is its failure.
"""

from __future__ import annotations

import io
import os
import sys

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _State:
    lost_output: Error | None = None  # kept, since a hook may swallow what `print` raises
    stdout_is_stderr = False


class _StandardFile(io.FileIO):
    def write(self, data: ReadableBuffer, /) -> int:
        return write_all(self.fileno(), bytes(data))


def prepare() -> None:
    """Reopen closed streams, and send what Python prints through `write_all`."""
    _State.lost_output, _State.stdout_is_stderr = None, False
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            # After `2>&-`, the next file to be opened would get whatever is meant for stderr.
            discard(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", errors="replace"))
        elif number and stream is getattr(sys, f"__{name}__"):
            setattr(sys, name, _guarded(number, stream))


def _guarded(number: int, stream: io.TextIOWrapper) -> io.TextIOWrapper:
    stream.flush()
    file = _StandardFile(number, "w", closefd=False)
    return io.TextIOWrapper(
        file if stream.write_through else io.BufferedWriter(file),
        # Data is UTF-8 in any locale; messages are for the terminal.
        encoding="utf-8" if number == 1 else stream.encoding,
        errors="surrogateescape" if number == 1 else stream.errors,
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )


def write_all(number: int, data: bytes) -> int:
    """Write all of `data` to stdout (1) or stderr (2). A stream that fails is not used again."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(number, rest) :]
        except BlockingIOError:  # Another program has made the pipe or terminal non-blocking.
            import select

            select.select([], [number], [])
        except BrokenPipeError:
            raise
        except OSError as failure:
            discard(number)
            if number == 1 and not _State.stdout_is_stderr:
                _State.lost_output = Error(
                    f"cannot write to standard output: {failure.strerror}",
                    hint="send it to a file that can be written, on a disk with free space",
                )
                raise _State.lost_output from None
    return len(data)


def finish() -> None:
    """Flush stdout, and raise if anything that was meant for it has been lost."""
    sys.stdout.flush()
    if _State.lost_output:
        raise _State.lost_output


def discard(*numbers: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for number in numbers:
        os.dup2(null, number)
        os.set_inheritable(number, True)
    if null > 2:
        os.close(null)


def reader_has_gone(failure: BaseException) -> bool:
    """Whether it was our own output that broke, and not a pipe of a hook or a library."""
    if not isinstance(failure.__cause__ or failure, BrokenPipeError):
        return False
    import select

    outputs = select.poll()
    for number in (1, 2):
        outputs.register(number, select.POLLERR)
    return bool(outputs.poll(0))


class StdoutKeptForJson:
    """Sends what steps, hooks and their children print to stderr, so that stdout is only JSON."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted and not _State.stdout_is_stderr

    def __enter__(self) -> None:
        if self._wanted:
            self._stdout = os.dup(1)
            os.dup2(2, 1)
            _State.stdout_is_stderr = True

    def __exit__(self, *_: object) -> None:
        if self._wanted:
            try:
                sys.stdout.flush()
            finally:
                os.dup2(self._stdout, 1)
                os.close(self._stdout)
                _State.stdout_is_stderr = False
