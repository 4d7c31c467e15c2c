"""Telling the generator's files from the user's, by a list that each submitter's folder holds."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.submission.files import BadFile, digest, files_under, read_versioned, write_object
from mlc_mlperf.submission.tree import DIVISIONS

LIST = "mlcrun-files.json"


class Ownership:
    """The files that the generator made under `base`, DIVISION/SUBMITTER."""

    def __init__(self, base: Path) -> None:
        self.base = base
        listed = read_versioned(base / LIST).get("files") if (base / LIST).exists() else {}
        if not isinstance(listed, dict):
            raise BadFile(base / LIST, "no `files`", "the generator's list", "delete this file")
        self.files: dict[str, str] = listed

    def is_generated(self, name: str) -> bool:
        """A file that the user has edited since is theirs."""
        return name == LIST or self.files.get(name) == _fingerprint(self.base / name, name)

    def users_files(self) -> list[str]:
        return [name for name in files_under(self.base) if not self.is_generated(name)]

    def record(self, name: str) -> None:
        self.files[name] = _fingerprint(self.base / name, name)

    def save(self) -> None:
        present = {k: v for k, v in sorted(self.files.items()) if (self.base / k).exists()}
        write_object(self.base / LIST, {"format": 1, "files": present})


def users_files(root: Path) -> list[str]:
    """Everything in a submission folder that the generator did not make."""
    owners: dict[Path, Ownership] = {}
    found = []
    for name in files_under(root):
        division, *rest = name.split("/", 2)
        if division in DIVISIONS and len(rest) == 2:
            base = root / division / rest[0]
            if base not in owners:
                owners[base] = Ownership(base)
            if owners[base].is_generated(rest[1]):
                continue
        found.append(name)
    return found


def _fingerprint(path: Path, name: str) -> str:
    """Logs are known by name alone: they are copies, and a later truncation changes them."""
    if path.is_symlink() or not path.is_file():
        return "link"
    is_log = "/performance/" in name or "/accuracy/" in name
    return "log" if is_log and name.startswith(("results/", "compliance/")) else digest(path)[:16]
