"""Failures that carry their facts. `mlc.cli.render.failure` renders them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


class Error(Exception):
    """A failure with a cause that the user can act on."""

    exit_code = 1
    api_code = 1

    def __init__(self, message: str, *, hint: str = "", details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.hint = hint
        self.details = list(details)
        self.chain: list[str] = []
        self.log = ""
        self.run = ""
        self.mask: Callable[[Any], Any] | None = None  # also for the traceback of its cause

    def hide_secrets(self, mask: Callable[[Any], Any]) -> None:
        self.mask = mask
        self.args = (mask(str(self)),)
        self.hint, self.details, self.chain = mask([self.hint, self.details, self.chain])


class UsageError(Error):
    """The command line itself is wrong."""

    exit_code = 2


class Unsupported(UsageError):
    """A script lacks a value or variation that another script might have. `what` names it."""

    def __init__(self, message: str, what: str = "", *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.what = what


class NotFound(Error):
    """No script, entry or file answers the request."""

    api_code = 16


class StepFailed(Error):
    """A step's process ended badly. A negative status is a signal's number."""

    api_code = 2

    def __init__(self, message: str, status: int, *, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.status = status
        self.output_hidden = False


class ContainerRequired(Error):
    """The request has a step that must run in its container."""


class ScriptExecutionError(Error):
    """What `mlc.access` raises for a failed run. Its `__cause__` is the failure itself."""


class Interrupted(KeyboardInterrupt):
    """SIGINT, SIGTERM or SIGHUP reached the engine."""

    def __init__(self, signal_number: int) -> None:
        super().__init__()
        self.signal_number = signal_number


def nearest(word: str, known: Iterable[str], limit: int = 3) -> list[str]:
    """The few known names that `word` most resembles, best first."""
    from difflib import SequenceMatcher, get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), by_lower_case, limit)
    matches = (
        matches or [n for n in by_lower_case if word[3:] and n.startswith(word.lower())][:limit]
    )
    scores = [SequenceMatcher(None, match, word.lower()).ratio() for match in matches]
    # A name that is much further off than the best only distracts.
    return [by_lower_case[m] for m, s in zip(matches, scores, strict=True) if s > scores[0] - 0.1]


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A hint that offers the nearest names, or nothing when none is near."""
    names = [f"`{prefix}{name}`" for name in nearest(word, known)]
    return f"did you mean {' or '.join(names)}?" if names else ""
