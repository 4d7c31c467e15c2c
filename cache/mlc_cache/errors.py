"""The errors that this package raises for problems that a user can fix."""

from __future__ import annotations


class CacheError(Exception):
    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class MalformedInput(CacheError):
    """A URL or a checksum is written wrongly."""

    exit_code = 2  # bad usage
