"""The folder beside a submission that keeps full logs and replaced files. Nothing is deleted."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from mlc_mlperf.files import digest, replacing
from mlc_mlperf.submission.files import files_under


def backup_folder(root: Path) -> Path:
    root = root.resolve()
    return root.with_name(f"{root.name}_logs")


def back_up(
    source: Path, backup: Path, transfer: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    """Copy `source` to `backup`. A different earlier backup is kept, with its hash in its name."""
    if backup.exists():
        earlier = digest(backup)
        if earlier == digest(source):
            return
        backup.replace(backup.with_suffix(f".{earlier[:12]}{backup.suffix}"))
    with replacing(backup) as draft:
        transfer(source, draft)


def move_backups(source: Path, target: Path) -> None:
    for name in files_under(source):
        back_up(source / name, target / name, shutil.move)
