"""What a plan cannot know yet, because the steps that would provide it have not run."""

from __future__ import annotations

from mlc.resolve.values import matching_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable


class Pending:
    """`keys` are patterns of unknown variables, and `steps` the scripts that would set them.

    `exports` are the patterns that the script itself would export, or None if all are known.
    """

    __slots__ = ("exports", "keys", "steps")

    def __init__(self, keys: Iterable[str] = (), steps: Iterable[str] = ()) -> None:
        self.keys = list(keys)
        self.steps = list(steps)
        self.exports: list[str] | None = None

    def among(self, keys: Iterable[str], known: Container[str]) -> list[str]:
        """Return those of `keys` that only a step which has not run can provide."""
        if not self.keys:
            return []
        keys = list(keys)
        absent = [key for key in keys if key not in known]
        found = [key for key in keys if key in self.keys]
        return found + [key for pattern in self.keys for key in matching_keys(absent, pattern)]
