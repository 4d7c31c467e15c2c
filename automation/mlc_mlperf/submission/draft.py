"""A whole new submission tree, which either takes the old one's place or is set aside."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf.submission.backups import backup_folder, move_backups
from mlc_mlperf.submission.staging import StagingArea
from mlc_mlperf.submission.tree import scenario_folders_in


@dataclass
class Draft:
    staging: StagingArea
    note: Callable[[str], None]
    changes: list[str]  # by preprocessing
    parts: list[str] = field(default_factory=list)  # each DIVISION/SUBMITTER that changes
    notes_once_installed: list[str] = field(default_factory=list)  # true only once it is installed

    @property
    def root(self) -> Path:
        return self.staging.merged

    def install_or_set_aside(self, accepted: bool) -> Path:
        """Give the tree a lasting place, and return it. A rejected tree displaces no result."""
        if accepted or not any(scenario_folders_in(self.staging.root)):
            self.install()
            return self.staging.root
        aside = backup_folder(self.staging.root) / f"rejected-{self.staging.stamp}"
        # A copy, since the draft shares files with the old tree and an edit would change both.
        shutil.copytree(self.root, aside, symlinks=True)
        return aside

    def install(self) -> None:
        # Before the backups move, or a refused tree's logs would take the names of the old one's.
        self.staging.expect_unchanged(self.parts)
        move_backups(self.staging.backups, backup_folder(self.staging.root))
        self.staging.swap(self.parts)
        for line in self.notes_once_installed:
            self.note(line)
