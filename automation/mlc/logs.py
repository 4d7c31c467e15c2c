"""Reading logs in pieces, so that memory follows neither a log's size nor a line's length."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import suppress

BLOCK_BYTES = 1 << 20
TAIL_BYTES = 1 << 16  # the most that counts as the end of a log
EVENT_MARK = "@mlc "  # starts what a program tells the script that runs it, and not the user

Path = str | os.PathLike[str]


def read_blocks(path: Path, start: int = 0) -> Iterator[bytes]:
    """Yield what a log holds now, from an offset on. A log that is not there yet is empty."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        end = file.seek(0, os.SEEK_END)  # A fast writer must not keep the reader here for ever.
        file.seek(start)
        while block := file.read(max(0, min(BLOCK_BYTES, end - file.tell()))):
            yield block


def read_text(path: Path, start: int = 0) -> Iterator[str]:
    """Yield a log's text in pieces, from an offset on."""
    with open(path, "rb") as file:
        file.seek(start)
        text = io.TextIOWrapper(file, encoding="utf-8", errors="replace")
        yield from iter(lambda: text.read(BLOCK_BYTES), "")


def tail_offset(path: Path, lines: int) -> int:
    """Return the offset of a log's last `lines` lines, or of its last `TAIL_BYTES` if nearer."""
    with open(path, "rb") as file:
        start = file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
        return start + sum(map(len, file.read(TAIL_BYTES).splitlines(keepends=True)[:-lines]))


def without_events(line: str) -> str:
    return line.partition(EVENT_MARK)[0]


def read_tail(path: Path) -> Tail:
    tail = Tail()
    for block in read_blocks(path, max(0, os.path.getsize(path) - TAIL_BYTES)):
        tail.add(block)
    return tail


class Tail:
    """The end of some output that arrives in pieces."""

    def __init__(self) -> None:
        self._kept = bytearray()

    def add(self, data: bytes) -> None:
        self._kept += data
        del self._kept[:-TAIL_BYTES]

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")

    def last_lines(self, count: int) -> list[str]:
        """Return the last lines that are neither blank nor events."""
        lines = self.text.splitlines()
        if len(self._kept) == TAIL_BYTES and lines[1:]:
            del lines[0]  # Its beginning is gone.
        return [line for line in map(without_events, lines) if line.strip()][-count:]
