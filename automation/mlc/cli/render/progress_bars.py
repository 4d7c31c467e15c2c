"""Progress bars at a terminal."""

from __future__ import annotations

from collections.abc import Hashable

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.text import Text


class ProgressBars:
    """The progress bars that are on the screen."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, TaskID] = {}
        self._progress = Progress(
            TextColumn("        {task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[amounts]}", markup=False),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            # A bar must not take processor time from a measurement.
            refresh_per_second=3,
        )
        self._progress.start()

    def update(
        self, key: Hashable, label: str, done: float, total: float | None, amounts: str
    ) -> None:
        if key not in self._tasks:
            self._tasks[key] = self._progress.add_task(label, total=total, amounts=amounts)
        self._progress.update(self._tasks[key], completed=done, total=total, amounts=amounts)

    def remove(self, key: Hashable) -> int:
        """Take a bar away, and return how many are left."""
        if key in self._tasks:
            self._progress.remove_task(self._tasks.pop(key))
        return len(self._tasks)

    def print_above(self, text: str) -> None:
        self._progress.console.print(Text.from_ansi(text), soft_wrap=True)

    def close(self) -> None:
        self._progress.stop()
