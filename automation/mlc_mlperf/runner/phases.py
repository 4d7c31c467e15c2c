"""Stores a scenario's phases (performance, accuracy, TESTnn), replacing each atomically.

A phase is measured in the work folder, and then renamed into place together with its record. A run
that fails or is killed therefore leaves the earlier result as it was.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

from mlc_mlperf import files, stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import layout
from mlc_mlperf.runner.system_under_test import Reporter

RECORD = "mlcrun-phase.json"
_RESUMABLE = "resumable"  # has an empty file for each finished phase of an unfinished submission


def read_record(folder: Path, phase: str) -> dict[str, Any]:
    return stored.load(folder / phase / RECORD)


class PhaseStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.work = layout.work_folder(folder)

    @contextmanager
    def locked(self, reporter: Reporter) -> Iterator[None]:
        with ExitStack() as stack:
            waiting = partial(
                reporter.note, f"waiting for another run that writes to {self.folder}"
            )
            try:
                self.work.mkdir(parents=True, exist_ok=True)
                stack.enter_context(files.locked(self.work / "lock", waiting))
            except OSError as error:
                raise MlperfError(
                    f"cannot write results under `{self.folder.parents[3]}`: {error.strerror}",
                    hint="give `--results_dir` a folder that you can write to",
                ) from None
            self._finish_swaps()
            yield

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"*/{RECORD}"))

    def record(self, phase: str) -> dict[str, Any]:
        return read_record(self.folder, phase)

    def attempt(self, name: str) -> Path:
        """Return an empty folder in which to measure a phase."""
        folder = self.work / "attempt" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def commit(self, phase: str, attempt: Path, record: dict[str, Any]) -> None:
        """Save the record in `attempt`, and make that folder the phase's result."""
        finished = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        stored.save(attempt / RECORD, {**record, "finished": finished})
        files.flush_tree(attempt)
        (self.work / "whole").mkdir(exist_ok=True)
        attempt.rename(self.work / "whole" / phase)
        self._finish_swaps()

    def mark_resumable(self, phase: str) -> None:
        (self.work / _RESUMABLE).mkdir(exist_ok=True)
        (self.work / _RESUMABLE / phase).touch()

    def is_resumable(self, phase: str) -> bool:
        return (self.work / _RESUMABLE / phase).exists()

    def clear_resumable(self) -> None:
        shutil.rmtree(self.work / _RESUMABLE, ignore_errors=True)

    def retire(self, phase: str) -> None:
        """Move a phase to the work folder, which keeps one earlier run in case of a mistake."""
        if (self.folder / phase).exists():
            previous = self.work / "previous" / phase
            shutil.rmtree(previous, ignore_errors=True)
            previous.parent.mkdir(exist_ok=True)
            shutil.move(self.folder / phase, previous)

    def clean(self) -> None:
        for name in ("attempt", "previous"):
            shutil.rmtree(self.work / name, ignore_errors=True)

    def _finish_swaps(self) -> None:
        """Move finished phases into place, including any that a killed run left behind."""
        for whole in sorted(self.work.glob("whole/*")):
            self.retire(whole.name)
            self.folder.mkdir(parents=True, exist_ok=True)
            shutil.move(whole, self.folder / whole.name)
            files.flush(self.folder)
