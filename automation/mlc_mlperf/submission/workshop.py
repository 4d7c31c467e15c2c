"""The folders beside a submission where a new one is built, and the swap that installs it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from mlc_mlperf import stored
from mlc_mlperf.files import locked
from mlc_mlperf.submission.files import read_versioned


class Workshop:
    def __init__(self, root: Path) -> None:
        self.root = root
        # A rename cannot leave a file system, as it would if the submission is a mounted folder.
        beside = root.stat().st_dev == root.parent.stat().st_dev and os.access(root.parent, os.W_OK)
        self.folder = (root.parent if beside else root) / f".{root.name}.mlcrun-parts"
        # At the submission's own depth, so that the user's relative links hold in it too.
        self.merged = self.folder.with_name(f".{root.name}.mlcrun-draft")
        self.built = self.folder / "built"
        self.backups = self.folder / "backups"
        self.stamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"
        self._old = self.folder / "old"
        self._journal = self.folder / "swap.json"

    def swap(self, parts: Sequence[str]) -> None:
        """Replace each DIVISION/SUBMITTER by its merged folder, or by nothing if it has none."""
        incoming = [part for part in parts if (self.merged / part).exists()]
        stored.save(self._journal, {"parts": parts, "incoming": incoming})
        for part in parts:
            _move(self.root / part, self._old / part)
            _move(self.merged / part, self.root / part)
        self._journal.unlink()
        self._remove_empty_divisions(parts)

    def clear(self) -> None:
        """Undo a swap that did not finish, in this run or in one that was killed."""
        if self._journal.exists():
            journal = read_versioned(self._journal)
            for part in journal["parts"]:
                if part in journal["incoming"] and not (self.merged / part).exists():
                    _move(self.root / part, self.merged / part)
                _move(self._old / part, self.root / part)
            self._journal.unlink()
            self._remove_empty_divisions(journal["parts"])
        for top in filter(Path.exists, (self.merged, self.folder)):
            for folder, _, _ in os.walk(top):
                os.chmod(folder, 0o700)  # the user's source may have read-only folders
            shutil.rmtree(top)

    def _remove_empty_divisions(self, parts: Sequence[str]) -> None:
        for part in parts:
            with suppress(OSError):
                (self.root / part).parent.rmdir()


@contextmanager
def open_workshop(root: Path, note: Callable[[str], None]) -> Iterator[Workshop]:
    """Holds the submission's lock, so that two generators take turns."""
    root.mkdir(parents=True, exist_ok=True)
    with locked(root, lambda: note(f"waiting for another run that is writing {root}")):
        workshop = Workshop(root)
        workshop.clear()
        try:
            yield workshop
        finally:
            workshop.clear()


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
