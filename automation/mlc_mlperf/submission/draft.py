"""A newly built submission tree, which either replaces the old one or is set aside."""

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
    changes: list[str]  # what preprocessing changed
    parts: list[str] = field(default_factory=list)  # each DIVISION/SUBMITTER that changes
    notes_once_installed: list[str] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.staging.merged

    def install_or_set_aside(self, accepted: bool) -> Path:
        """Move the tree to its final place, and return that path.

        A rejected tree is set aside among the backups, unless the submission has no results yet.
        """
        if accepted or not any(scenario_folders_in(self.staging.root)):
            self.install()
            return self.staging.root
        aside = backup_folder(self.staging.root) / f"rejected-{self.staging.stamp}"
        # Copy it: the draft has hard links to the old tree, so an edit would change both.
        shutil.copytree(self.root, aside, symlinks=True)
        return aside

    def install(self) -> None:
        # Check first: if the swap is refused, the old tree's backups must keep their names.
        self.staging.expect_unchanged(self.parts)
        move_backups(self.staging.backups, backup_folder(self.staging.root))
        self.staging.swap(self.parts)
        for line in self.notes_once_installed:
            self.note(line)
