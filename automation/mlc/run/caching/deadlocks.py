"""Noticing that runs wait for each other in a ring, which no amount of waiting would end.

A waiter keeps rewriting a file with the lock that it wants and those that it holds meanwhile. A
file that has stopped changing is that of a wait which is over, or of a run that was killed.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import TYPE_CHECKING, NamedTuple

from mlc_cache.files import read_bytes, remove_file, write_atomic
from mlc_cache.store import END_OF_RUN

if TYPE_CHECKING:
    from collections.abc import Iterable

_SECONDS_BETWEEN_LOOKS = 0.25


class Waiter(NamedTuple):
    wants: str
    holds: list[str]
    beat: int


class Wait:
    def __init__(self, folder: str, wants: str, holds: Iterable[str]) -> None:
        self._folder = folder
        self._name = os.urandom(8).hex()
        self._waiter = Waiter(wants, list(holds), 0)
        self._seen: dict[str, Waiter] = {}
        self._looked_at = time.monotonic()

    def must_give_way(self) -> bool:
        """Whether this run must stop to end a deadlock. Call it throughout the wait."""
        if time.monotonic() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return False
        self._looked_at = time.monotonic()
        self._waiter = self._waiter._replace(beat=self._waiter.beat + 1)
        write_atomic(f"{self._folder}/{self._name}", json.dumps(self._waiter))
        before, self._seen = self._seen, self._read_all()
        # Those heard both before and after the last look were all waiting at that moment.
        waiting = {name: now for name, now in self._seen.items() if before.get(name, now) != now}
        return self._name in waiting and must_break_cycle(self._name, waiting)

    def end(self) -> None:
        remove_file(f"{self._folder}/{self._name}")

    def _read_all(self) -> dict[str, Waiter]:
        waiters = {}
        for name in os.listdir(self._folder):
            with contextlib.suppress(OSError, ValueError):
                waiters[name] = Waiter(*json.loads(read_bytes(f"{self._folder}/{name}")))
        return waiters


def must_break_cycle(name: str, waiting: dict[str, Waiter]) -> bool:
    """Whether a waiter is the one to stop in a cycle of waits. A renewal is stopped first."""

    def rank(other: str) -> tuple[bool, str]:
        return waiting[other].wants.startswith(END_OF_RUN), other

    lower = [waiting[other] for other in waiting if rank(other) < rank(name)]
    wanted = {waiting[name].wants}
    reached: set[str] = set()
    while more := {w.wants for w in lower if not wanted.isdisjoint(w.holds)} - reached:
        reached |= more
        wanted |= more
    return not reached.isdisjoint(waiting[name].holds)
