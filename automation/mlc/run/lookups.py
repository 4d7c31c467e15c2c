"""Answers about files and cache entries, which hold only until a step may have changed them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")


class Lookups:
    __slots__ = ("_answers", "has_step_run")

    def __init__(self) -> None:
        self._answers: dict[Hashable, list[Any]] = {}
        self.has_step_run = False

    def memoize(self, key: Hashable, compute: Callable[[], Answer]) -> Answer:
        """Return `compute()`, cached until the next step runs. Planning and running share this."""
        # The slot is made first, so that a step which runs during `compute` discards it too.
        slot = self._answers.setdefault(key, [])
        if not slot:
            slot.append(compute())
        answer: Answer = slot[0]
        return answer

    def clear(self) -> None:
        """Call this when a step has run."""
        self.has_step_run = True
        self._answers.clear()
