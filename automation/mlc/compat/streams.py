"""A hook's standard input, output and logger, while it owns the process."""

from __future__ import annotations

import contextlib
import io
import logging
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlc.run.frame import Frame


class _StepOutput(io.RawIOBase):
    """A stream that masks, logs and shows what a hook prints, like a run file's output."""

    name = "<stdout>"

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: bytes) -> int:  # type: ignore[override]
        session = self._frame.session
        session.secrets.learn(self._frame.env)
        text = session.secrets.mask(os.fsdecode(bytes(data)))
        session.emit("output", self._frame.node, os.fsencode(text), 1)
        return len(data)


class _ToListeners(logging.Handler):
    """A logging handler that sends a hook's log lines to its script's output."""

    frame: Frame | None = None  # that of the hook which owns the process

    def emit(self, record: logging.LogRecord) -> None:
        if (frame := self.frame) is None:
            return
        session, text = frame.session, self.format(record)
        session.secrets.learn(frame.env)
        session.log(frame.node, text)
        if record.levelno >= logging.WARNING:
            session.say("warning", text)
        elif record.levelno >= logging.INFO and not frame.node.folded:
            session.say("info", text)


_handler = _ToListeners()
logger = logging.getLogger("mlc")
logger.addHandler(_handler)
logger.setLevel(logging.DEBUG)
logger.propagate = False


@contextlib.contextmanager
def hook_streams(frame: Frame) -> Iterator[None]:
    # Not closed afterwards, since a hook may have given it to a logger of its own.
    output = io.TextIOWrapper(_StepOutput(frame), "utf-8", "surrogateescape", write_through=True)
    can_ask = os.isatty(0) and not frame.node.folded
    with contextlib.redirect_stdout(output), contextlib.nullcontext() if can_ask else _no_input():
        outer, _handler.frame = _handler.frame, frame
        try:
            yield
        finally:
            _handler.frame = outer


@contextlib.contextmanager
def _no_input() -> Iterator[None]:
    """Give a hook and its programs an empty standard input when there is no terminal."""
    kept = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    try:
        yield
    finally:
        os.dup2(kept, 0)
        os.close(kept)
