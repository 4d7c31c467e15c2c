"""Packing a submission for upload."""

from __future__ import annotations

import tarfile
from pathlib import Path

from mlc_mlperf.files import replacing
from mlc_mlperf.submission.checks.layout import ROOT_SUFFIXES
from mlc_mlperf.submission.files import files_in, folders_in
from mlc_mlperf.submission.tree import DIVISIONS


def write_archive(root: Path, path: Path, submitter: str = "") -> None:
    """Write a .tar.gz with the divisions at its top, where MLCommons looks for them."""
    names = [name for name in files_in(root) if name.endswith(ROOT_SUFFIXES)]
    for division in DIVISIONS:
        names += [f"{division}/{n}" for n in folders_in(root / division) if submitter in ("", n)]
    with (
        replacing(path) as draft,
        tarfile.open(draft, "w:gz", compresslevel=6, dereference=True) as archive,
    ):
        for name in names:
            archive.add(root / name, name, filter=_without_owner)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
