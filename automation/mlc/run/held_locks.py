"""The locks that a script and its callers hold."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# How a child `mlc` learns which run it is part of, and which locks that run holds for it.
SLOT_VARIABLE = "MLCRUN_SLOT"
HELD_VARIABLE = "MLCRUN_HELD"


class HeldLocks:
    """Steps inherit the `descriptors`, and a child `mlc` re-enters the locks by their `names`.

    Locks that are added inside a `with` block are dropped from both when it ends.
    """

    __slots__ = ("_before", "descriptors", "names", "slot")

    def __init__(
        self, slot: int, names: tuple[str, ...], descriptors: tuple[int, ...] = ()
    ) -> None:
        self.slot = slot
        self.names = names
        self.descriptors = descriptors
        self._before: list[tuple[tuple[str, ...], tuple[int, ...]]] = []

    def copy(self) -> HeldLocks:
        return HeldLocks(self.slot, self.names, self.descriptors)

    def add(self, name: str, descriptors: Iterable[int] = ()) -> None:
        self.names += (name,)
        self.descriptors += tuple(descriptors)

    def variables(self) -> dict[str, str]:
        """The environment that lets a child `mlc` re-enter these locks."""
        return {SLOT_VARIABLE: str(self.slot), HELD_VARIABLE: " ".join(self.names)}

    def __enter__(self) -> None:
        self._before.append((self.names, self.descriptors))

    def __exit__(self, *failure: object) -> None:
        self.names, self.descriptors = self._before.pop()
