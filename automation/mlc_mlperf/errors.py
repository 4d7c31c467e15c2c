"""The failure that this package raises for anything a user can mend."""

from __future__ import annotations

from collections.abc import Iterable


class MlperfError(Exception):
    def __init__(self, message: str, *, hint: str = "", details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.hint = hint
        self.details = list(details)


class RequestError(MlperfError):
    exit_code = 2  # bad usage
