"""Decides which waiting samples go into the next batch."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence

# The largest share of a batch that may be padding on a CPU, where it costs as much as real tokens.
CPU_PADDING = 0.08
_NEARLY_FREE = 1.1  # a batch that takes at most this many times as long as one sample

Batch = tuple[list[int], list[int]]  # LoadGen's response ids, and the samples' indices


class CostModel:
    """Predicts a batch's seconds from its work (size times length), by linear regression."""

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
    """Return how many of these lengths, longest first, fit a batch with at most `padding` waste."""
    real = 0
    for size, length in enumerate(lengths):
        real += length
        if real < (1 - padding) * lengths[0] * (size + 1):
            return size
    return len(lengths)


def size_within_latency(lengths: Sequence[int], costs: CostModel, bound: float) -> int:
    """Return how many of these lengths, oldest first, fit a batch under a latency bound.

    A query may wait for one batch and run in the next, so a batch gets half the bound. A sample is
    also left out if its padding would cost more than running it alone.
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
    """The queue of samples that no worker has taken yet. A batch never waits to be filled.

    With a `latency_bound`, samples keep their order of arrival. Otherwise each query is sorted,
    longest first, so that batches need little padding and a lack of memory shows at once.
    """

    def __init__(
        self, batch_size: int, workers: int, *, padding: float = 1.0, latency_bound: float = 0.0
    ) -> None:
        self.lengths: dict[int, int] = {}
        self._batch_size = self._size_limit = batch_size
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
            self._size_limit = min(self._batch_size, math.ceil(len(self._ids) / self._workers))
            self._changed.notify(len(ids))

    def take(self, wait: bool) -> Batch | None:
        """Return the next batch, or None if there is none. With `wait`, block until closed."""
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
        """Record how long a batch took, to size later batches under the latency bound."""
        if self._latency_bound:
            with self._changed:
                self._costs.observe(len(indices) * max(self._lengths_of(indices)), seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _next_size(self) -> int:
        if self._size_limit == 1 or not (self.lengths or self._latency_bound):
            return self._size_limit
        lengths = self._lengths_of(self._indices[self._next : self._next + self._size_limit])
        if self._latency_bound:
            return size_within_latency(lengths, self._costs, self._latency_bound)
        return size_within_padding(lengths, self._padding)

    def _lengths_of(self, indices: list[int]) -> list[int]:
        return [self.lengths.get(index, 1) for index in indices]
