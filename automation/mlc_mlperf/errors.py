"""The errors that this package raises for problems that a user can fix."""

from __future__ import annotations

from collections.abc import Iterable


class MlperfError(Exception):
    def __init__(self, message: str, *, hint: str = "", details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.hint = hint
        self.details = list(details)


class RequestError(MlperfError):
    """The flags or variations of a request are wrong."""

    exit_code = 2
