"""A model or a data set on disk, and where it came from."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

DOWNLOADED = "official download"
CHECKSUM = "checksums match the official files"
COUNT = "sample count matches the official data set"
DERIVED = "declared to be derived from the official files"
STAND_IN = "stand-in"
UNOFFICIAL = "unofficial"


@dataclass(frozen=True)
class Asset:
    """A model or a data set on disk."""

    path: str
    name: str
    origin: str
    identity: str  # changes when the content does, wherever it is kept
    tokenizer: str = ""
    records: int = 0

    @property
    def official(self) -> bool:
        return self.origin not in (STAND_IN, UNOFFICIAL)

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Asset:
        return cls(**json.loads(text))


def stamp(path: Path) -> str:
    """Tells one state of a user's file or folder from the next, without reading it."""
    if not path.is_dir():
        status = path.stat()
        return f"{path.name} {status.st_size} {status.st_mtime_ns}"
    return f"{path.name} {stamp_of_all(entry for entry in os.scandir(path) if entry.is_file())}"


def stamp_of_all(files: Iterable[Path | os.DirEntry[str]]) -> str:
    statuses = [file.stat() for file in files]
    newest = max((status.st_mtime_ns for status in statuses), default=0)
    return f"{len(statuses)} {sum(status.st_size for status in statuses)} {newest}"
