"""Comparing versions, and choosing one within bounds."""

from __future__ import annotations

from itertools import takewhile, zip_longest

VERSION_KEYS = {
    "version": "MLC_VERSION",
    "version_min": "MLC_VERSION_MIN",
    "version_max": "MLC_VERSION_MAX",
    "version_max_usable": "MLC_VERSION_MAX_USABLE",
}


def compare(left: str, right: str) -> int:
    """-1, 0 or 1. PEP 440 decides where both follow it; otherwise each part's leading digits."""
    # Plain numbers compare alike either way, and a cached run is spared the import.
    if (left + right).strip("0123456789."):
        from packaging.version import InvalidVersion, Version

        try:
            # A build label such as `+cpu` must not put `2.1+cpu` above a maximum of `2.1`.
            a, b = (Version(Version(text).public) for text in (left, right))
            return (a > b) - (a < b)
        except InvalidVersion:
            pass
    for x, y in zip_longest(_numbers(left), _numbers(right), fillvalue=0):
        if x != y:
            return 1 if x > y else -1
    return 0


def _numbers(version: str) -> list[int]:
    return [int("".join(takewhile(str.isdecimal, part)) or 0) for part in version.split(".")]


class Wanted:
    """A request's version, or its inclusive bounds. Empty text is no constraint."""

    def __init__(self, exact: str = "", low: str = "", high: str = "", usable: str = "") -> None:
        self.exact, self.low, self.high, self.usable = exact, low, high, usable

    def in_bounds(self, version: str) -> bool:
        if self.low and compare(version, self.low) < 0:
            return False
        return not (self.high and compare(version, self.high) > 0)

    def accepts_detected(self, version: str) -> bool:
        """`3.11` accepts a detected `3.11.7`, but `3.1` does not."""
        rest = version.removeprefix(self.exact)
        if self.exact and (rest == version or rest[:1].isdigit()):
            return False
        return self.in_bounds(version)

    def move_default(self, default: str) -> str:
        if self.low and compare(default, self.low) < 0:
            return self.low
        if self.high and compare(default, self.high) > 0:
            return self.usable or self.high
        return default

    def __str__(self) -> str:
        """The constraint as pip writes it."""
        if self.exact:
            return f"=={self.exact}"
        return ",".join(
            sign + bound for sign, bound in ((">=", self.low), ("<=", self.high)) if bound
        )
