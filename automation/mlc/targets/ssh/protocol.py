"""Messages and file trees over a pair of byte streams.

Both ends of a connection run this module, the far one before anything is installed, so it uses
the standard library alone. A message is a line of JSON followed by `size` bytes.
"""

from __future__ import annotations

import json
import os
import threading
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

_PART_PREFIX = f".mlcrun-{zlib.crc32(os.fsencode(os.uname().nodename)):x}-"
GREETING = b"mlcrun-wire-1\n"
CHUNK = 1 << 20
NEVER_COPIED = ("__pycache__",)

Message = dict[str, Any]
# By relative path: a file's size, modification time in microseconds, and permissions.
Listing = dict[str, list[int]]


class Channel:
    """Sends and receives messages, each a line of JSON with bytes after it."""

    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self._source = source
        self._sink = sink
        self._sending = threading.Lock()

    def send(self, kind: str, data: bytes = b"", **fields: Any) -> None:
        header = json.dumps({"kind": kind, "size": len(data), **fields}).encode()
        with self._sending:
            self._sink.write(header + b"\n" + data)
            self._sink.flush()

    def receive(self) -> tuple[Message, bytes]:
        line = self._source.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        message = json.loads(line)
        data = self._source.read(message["size"])
        if len(data) < message["size"]:
            raise EOFError
        return message, data

    def send_file(self, source: Path, name: str, facts: list[int]) -> None:
        with source.open("rb") as file:
            offset = 0
            while True:
                chunk = file.read(CHUNK)
                last = len(chunk) < CHUNK
                # Model weights barely shrink, and deflating them would be slower than the network.
                packed = zlib.compress(chunk, 1 if facts[0] < 100 * CHUNK else 0)
                self.send("chunk", packed, name=name, facts=facts, first=not offset, last=last)
                offset += len(chunk)
                if last:
                    return


def write_chunk(folder: Path, message: Message, packed: bytes) -> None:
    """Add a piece to its file, which takes its real name only once it is whole."""
    path = inside(folder, message["name"])
    draft = path.with_name(f"{_PART_PREFIX}{os.getpid()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("wb" if message["first"] else "ab") as file:
        file.write(zlib.decompress(packed))
    if message["last"]:
        _, modified, mode = message["facts"]
        draft.chmod(mode & 0o777)
        os.utime(draft, ns=(modified * 1000, modified * 1000))
        draft.replace(path)


def inside(folder: Path, name: str) -> Path:
    if os.path.isabs(name) or ".." in Path(name).parts:
        raise ValueError(f"`{name}` lies outside {folder}")
    return folder / name


def facts_of(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns // 1000, status.st_mode & 0o777]


def files_under(folder: Path, names: Iterable[str], skip: Iterable[str] = ()) -> dict[str, Path]:
    """The files at or below each of `names` in `folder`, by relative path. Links are followed."""
    skipped = {*NEVER_COPIED, *skip}
    found: dict[str, Path] = {}
    waiting: list[tuple[Path, frozenset[Path]]] = [(folder / name, frozenset()) for name in names]
    while waiting:
        path, above = waiting.pop()
        if path.is_file():
            found[str(path.relative_to(folder))] = path
        elif path.is_dir() and (real := path.resolve()) not in above:
            waiting += [(p, above | {real}) for p in path.iterdir() if p.name not in skipped]
    return found


def differing(folder: Path, listing: Listing) -> list[str]:
    """Return the names in `listing` that `folder` lacks, or holds in another state.

    What a killed copy of them left half-written is deleted.
    """
    paths = {name: inside(folder, name) for name in listing}
    names = [n for n, path in paths.items() if not path.is_file() or facts_of(path) != listing[n]]
    for parent in {paths[name].parent for name in names}:
        for part in parent.glob(f"{_PART_PREFIX}*.part"):
            if not _is_running(int(part.stem.removeprefix(_PART_PREFIX))):
                part.unlink(missing_ok=True)
    return names


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as refusal:
        return isinstance(refusal, PermissionError)
    return True
