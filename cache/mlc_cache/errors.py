"""The failure that this package raises for anything a user can mend."""

from __future__ import annotations


class CacheError(Exception):
    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class Malformed(CacheError):
    exit_code = 2  # bad usage
