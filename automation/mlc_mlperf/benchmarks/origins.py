"""A model or a data set on disk, and where it came from."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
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
    scoring_data: str = ""  # what was fetched to grade a data set's answers

    @property
    def official(self) -> bool:
        return self.origin not in (STAND_IN, UNOFFICIAL)

    def to_json(self) -> str:
        return json.dumps(
            {k: v for k, v in asdict(self).items() if v or k != "scoring_data"}, sort_keys=True
        )

    @classmethod
    def from_json(cls, text: str) -> Asset:
        return cls(**json.loads(text))


def without_login(source: str) -> str:
    """Remove the parts of a URL that may hold a credential. A path or a hub id is unchanged."""
    return re.sub(r"://(?:.*@)?([^?#]*).*", r"://\1", source)


def stamp(path: Path, deep: bool = False) -> str:
    """Return text that changes when a file or folder does, from sizes and modification times.

    Only a `deep` stamp covers subfolders, including linked ones.
    """
    if not path.is_dir():
        status = path.stat()
        return f"{path.name} {status.st_size} {status.st_mtime_ns}"
    return f"{path.name} {stamp_of_all(_files_in(path, deep, set()))}"


def with_weights(identity: str, weights: list[Path]) -> str:
    """Add the stamps of a graph's external weight files, if it has any, to its identity."""
    listing = os.fsencode("\n".join(map(stamp, weights)))
    return f"{identity} weights {hashlib.sha256(listing).hexdigest()[:16]}" if weights else identity


def files_under(folder: Path) -> list[Path]:
    """List the files in a folder and its subfolders, following links."""
    return [Path(entry) for entry in _files_in(folder, True, set())] if folder.is_dir() else []


def _files_in(folder: Path, deep: bool, seen: set[Path]) -> Iterator[os.DirEntry[str]]:
    seen.add(folder.resolve())
    for entry in list(os.scandir(folder)):
        if entry.is_file():
            yield entry
        elif deep and entry.is_dir() and Path(entry).resolve() not in seen:
            yield from _files_in(Path(entry), deep, seen)


def stamp_of_all(files: Iterable[Path | os.DirEntry[str]]) -> str:
    statuses = [file.stat() for file in files]
    newest = max((status.st_mtime_ns for status in statuses), default=0)
    return f"{len(statuses)} {sum(status.st_size for status in statuses)} {newest}"
