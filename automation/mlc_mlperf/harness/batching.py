"""Decides which waiting samples go into the next batch."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence

# Padding may be this share of a batch on a CPU, where a padded token costs as much as a real one.
CPU_PADDING = 0.08
_NEARLY_FREE = 1.1

Batch = tuple[list[int], list[int]]  # LoadGen's response ids, and the samples' indices


class CostModel:
    """Seconds for a batch, as a line fitted to the batches so far. Work is size times length."""

    def __init__(self) -> None:
        self._count = 0
        self._mean_work = self._mean_seconds = self._variance = self._covariance = 0.0

    def observe(self, work: int, seconds: float) -> None:
        self._count += 1
        offset = work - self._mean_work
        self._mean_work += offset / self._count
        self._mean_seconds += (seconds - self._mean_seconds) / self._count
        self._variance += offset * (work - self._mean_work)
        self._covariance += offset * (seconds - self._mean_seconds)

    def estimate(self, work: int) -> float:
        if not self._count:
            return math.inf
        proportional = self._mean_seconds / self._mean_work
        slope = self._covariance / self._variance if self._variance else proportional
        # Noise can tilt the line to a negative slope or a negative fixed cost.
        slope = min(max(slope, 0.0), proportional)
        return self._mean_seconds + slope * (work - self._mean_work)


def size_within_padding(lengths: Sequence[int], padding: float) -> int:
    """How many of these, longest first, share a batch in which `padding` at most is wasted."""
    real = 0
    for size, length in enumerate(lengths):
        real += length
        if real < (1 - padding) * lengths[0] * (size + 1):
            return size
    return len(lengths)


def size_within_latency(lengths: Sequence[int], costs: CostModel, bound: float) -> int:
    """How many of these, oldest first, share a batch under a latency bound.

    A query may sit out one batch and then run in the next, so a batch gets half the bound. A sample
    also stays out if it would run sooner alone than with the padding that it causes.
    """
    longest = lengths[0]
    seconds = costs.estimate(longest)
    budget = max(bound / 2, seconds * _NEARLY_FREE)
    for size, length in enumerate(lengths[1:], 1):
        longest = max(longest, length)
        grown = costs.estimate(longest * (size + 1))
        if grown == math.inf or grown > min(budget, seconds + costs.estimate(length)):
            return size
        seconds = grown
    return len(lengths)


class Backlog:
    """The samples that no worker has taken yet. No batch ever waits to be filled.

    With a `latency_bound` they keep their order of arrival; otherwise each query is sorted, longest
    first, so that batches need little padding and a lack of memory shows at once.
    """

    def __init__(
        self, batch_size: int, workers: int, *, padding: float = 1.0, latency_bound: float = 0.0
    ) -> None:
        self.lengths: dict[int, int] = {}
        self._batch_size = self._share = batch_size
        self._workers = workers
        self._padding = padding
        self._latency_bound = latency_bound
        self._costs = CostModel()
        self._ids: list[int] = []
        self._indices: list[int] = []
        self._next = 0
        self._closed = False
        self._changed = threading.Condition()

    def put(self, ids: list[int], indices: list[int]) -> None:
        if self.lengths and len(ids) > 1 and not self._latency_bound:
            order = sorted(range(len(ids)), key=lambda at: -self.lengths[indices[at]])
            ids, indices = [ids[at] for at in order], [indices[at] for at in order]
        with self._changed:
            del self._ids[: self._next], self._indices[: self._next]
            self._next = 0
            self._ids += ids
            self._indices += indices
            self._share = min(self._batch_size, math.ceil(len(self._ids) / self._workers))
            self._changed.notify(len(ids))

    def take(self, wait: bool) -> Batch | None:
        """The next batch; None if there is none and, when waiting, will be none."""
        with self._changed:
            while self._next == len(self._ids):
                if self._closed or not wait:
                    return None
                self._changed.wait()
            return self.take_up_to(self._next_size())

    def take_up_to(self, count: int) -> Batch:
        with self._changed:
            start, self._next = self._next, min(self._next + count, len(self._ids))
            return self._ids[start : self._next], self._indices[start : self._next]

    def observe(self, indices: list[int], seconds: float) -> None:
        if self._latency_bound:
            with self._changed:
                self._costs.observe(len(indices) * max(self._lengths_of(indices)), seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _next_size(self) -> int:
        if self._share == 1 or not (self.lengths or self._latency_bound):
            return self._share
        lengths = self._lengths_of(self._indices[self._next : self._next + self._share])
        if self._latency_bound:
            return size_within_latency(lengths, self._costs, self._latency_bound)
        return size_within_padding(lengths, self._padding)

    def _lengths_of(self, indices: list[int]) -> list[int]:
        return [self.lengths.get(index, 1) for index in indices]
