"""Telling generated files from the user's, by a list of hashes in each submitter's folder."""

from __future__ import annotations

import hashlib
from pathlib import Path

from mlc_mlperf import stored
from mlc_mlperf.files import digest
from mlc_mlperf.logs import ACCURACY
from mlc_mlperf.submission.files import BadFile, files_under, read_versioned
from mlc_mlperf.submission.log_completeness import log_ends
from mlc_mlperf.submission.names import SCORES
from mlc_mlperf.submission.tree import DIVISIONS

LIST_FILE = "mlcrun-files.json"


class GeneratedFiles:
    """The files that the generator made under `base`, DIVISION/SUBMITTER."""

    def __init__(self, base: Path) -> None:
        self.base = base
        listed = (
            read_versioned(base / LIST_FILE).get("files") if (base / LIST_FILE).exists() else {}
        )
        if not isinstance(listed, dict):
            raise BadFile(
                base / LIST_FILE, "no `files`", "the generator's list", "delete this file"
            )
        self.files: dict[str, str] = listed

    def is_generated(self, name: str) -> bool:
        """Whether the generator made this file and the user has not edited it since."""
        listed = self.files.get(name)
        if listed is None and name.endswith(f"/accuracy/{SCORES}"):
            listed = _short_digest(b"")  # truncation creates this file for a compliance test
        return name == LIST_FILE or (
            listed is not None and listed == _fingerprint(self.base / name)
        )

    def users_files(self) -> list[str]:
        return [name for name in files_under(self.base) if not self.is_generated(name)]

    def record(self, name: str) -> None:
        self.files[name] = _fingerprint(self.base / name)

    def save(self) -> None:
        present = {k: v for k, v in sorted(self.files.items()) if (self.base / k).exists()}
        stored.save(self.base / LIST_FILE, {"files": present})


def users_files(root: Path) -> list[str]:
    """Return every file in a submission that the generator did not make."""
    file_lists: dict[Path, GeneratedFiles] = {}
    found = []
    for name in files_under(root):
        division, *rest = name.split("/", 2)
        if division in DIVISIONS and len(rest) == 2:
            base = root / division / rest[0]
            if base not in file_lists:
                file_lists[base] = GeneratedFiles(base)
            if file_lists[base].is_generated(rest[1]):
                continue
        found.append(name)
    return found


def _fingerprint(path: Path) -> str:
    """Hash a file, ignoring what truncation changes: the middle of a log and the `hash=` line."""
    if path.is_symlink() or not path.is_file():
        return "link"
    if path.name == ACCURACY:
        return _short_digest(b"".join(log_ends(path)))
    if path.name == SCORES:
        lines = path.read_bytes().splitlines()
        return _short_digest(b"\n".join(x for x in lines if x and not x.startswith(b"hash=")))
    return digest(path)[:16]


def _short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
