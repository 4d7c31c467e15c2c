"""Reading pins, and refusing one that was edited in its lock."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlc.errors import Error

if TYPE_CHECKING:
    from collections.abc import Callable

    import mlc


def checked_pin(step: mlc.Step, name: str, basis: str, is_valid: Callable[[Any], bool]) -> Any:
    """Return the stored pin, or None. Raise an error if `is_valid` rejects it or fails on it."""
    answer = step.known_pin(name, basis)
    try:
        if answer is None or is_valid(answer):
            return answer
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    raise Error(
        f"the pin `{name}` was edited, and cannot be used",
        hint="undo the edit, or delete that pin from the lock to have it chosen afresh",
    )


def are_strings(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)
