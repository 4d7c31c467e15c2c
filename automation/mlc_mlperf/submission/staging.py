"""The folders beside a submission where a new one is built, and the swap that installs it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from mlc_mlperf import stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import flush, flush_tree, locked
from mlc_mlperf.submission.backups import backup_folder
from mlc_mlperf.submission.files import files_under, first_few, read_versioned
from mlc_mlperf.submission.tree import DIVISIONS


class StagingArea:
    def __init__(self, root: Path) -> None:
        self.root = root
        # A rename cannot cross file systems, so a mounted submission is staged inside itself.
        beside = root.stat().st_dev == root.parent.stat().st_dev and os.access(root.parent, os.W_OK)
        self.folder = (root.parent if beside else root) / f".{root.name}.mlcrun-parts"
        # The draft is a sibling of that folder, so that the user's relative links still work.
        self.merged = self.folder.with_name(f".{root.name}.mlcrun-draft")
        self.built = self.folder / "built"
        self.backups = self.folder / "backups"
        self.stamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"
        self._old = self.folder / "old"
        self._undone = self.folder / "undone"
        self._journal = self.folder / "swap.json"
        self._seen: dict[str, tuple[int, int, int]] = {}

    def begin(self, note: Callable[[str], None]) -> None:
        """Recover from a run that was killed, and record the state of the submission's files."""
        self._undo_swap()
        if self._undone.exists():
            # These folders were in the submission after the kill, so the user may have edited them.
            kept = backup_folder(self.root) / f"interrupted-{self.stamp}"
            kept.parent.mkdir(exist_ok=True)
            shutil.move(self._undone, kept)
            note(f"an interrupted run was undone; the folders that it had installed are in {kept}")
        self.clear()
        self._seen = _file_states(self.root)

    def swap(self, parts: Sequence[str]) -> None:
        """Replace each DIVISION/SUBMITTER with its merged folder, or remove it if there is none."""
        self.expect_unchanged(parts)
        outgoing = [part for part in parts if (self.root / part).exists()]
        for part in parts:
            flush_tree(self.merged / part)
        stored.save(self._journal, {"parts": parts, "outgoing": outgoing})
        for part in parts:
            _move(self.root / part, self._old / part)
            _move(self.merged / part, self.root / part)
        for folder in filter(Path.is_dir, {self.root, *((self.root / p).parent for p in parts)}):
            flush(folder)
        self._journal.unlink()
        self._remove_empty_divisions(parts)

    def clear(self) -> None:
        self._undo_swap()
        for top in filter(Path.exists, (self.merged, self.folder)):
            for folder, _, _ in os.walk(top):
                os.chmod(folder, 0o700)  # the user's source may have read-only folders
            shutil.rmtree(top)

    def expect_unchanged(self, parts: Sequence[str]) -> None:
        """Stop if a file has changed since `begin`, because the swap would lose the change."""
        folders = tuple(f"{part}/" for part in parts)
        changed = {name for name, _ in self._seen.items() ^ _file_states(self.root).items()}
        if names := sorted(name for name in changed if name.startswith(folders)):
            raise MlperfError(
                f"`{self.root}` changed while the new tree was being made, so it is left as it is",
                details=first_few(names),
                hint="run this again",
            )

    def _undo_swap(self) -> None:
        """Put back the old folders, if a swap did not finish in this run or in a killed one."""
        if not self._journal.exists():
            return
        journal = read_versioned(self._journal)
        for part in journal["parts"]:
            if (self._old / part).exists() or part not in journal["outgoing"]:
                _move(self.root / part, self._undone / part)
                _move(self._old / part, self.root / part)
        self._journal.unlink()
        self._remove_empty_divisions(journal["parts"])

    def _remove_empty_divisions(self, parts: Sequence[str]) -> None:
        for part in parts:
            with suppress(OSError):
                (self.root / part).parent.rmdir()


@contextmanager
def open_staging(root: Path, note: Callable[[str], None]) -> Iterator[StagingArea]:
    """Lock the submission, so that two generators take turns, and yield a staging area."""
    root.mkdir(parents=True, exist_ok=True)
    with locked(root, lambda: note(f"waiting for another run that is writing {root}")):
        staging = StagingArea(root)
        staging.begin(note)
        try:
            yield staging
        finally:
            staging.clear()


def _file_states(root: Path) -> dict[str, tuple[int, int, int]]:
    found = {}
    for division in DIVISIONS:
        for name in files_under(root / division):
            status = os.lstat(f"{root}/{division}/{name}")
            found[f"{division}/{name}"] = (status.st_ino, status.st_size, status.st_mtime_ns)
    return found


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
