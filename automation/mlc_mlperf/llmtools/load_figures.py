"""The figures of one load, from the times of its requests, and the choice of the next load."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Figures = dict[str, Any]

THROUGHPUT = "tokens_per_second"
PER_USER = "tokens_per_second_per_user"
MIN_GROWTH = 1.05
FLAT_STEPS = 2  # one alone may be noise


@dataclass
class RequestTiming:
    """One request. Times are in seconds."""

    sent: float
    first: float = 0.0
    ended: float = 0.0
    tokens: int = 0

    @property
    def streaming(self) -> float:
        return self.ended - self.first

    def tokens_at(self, moment: float, least_streaming: float = 0.0) -> float:
        """The tokens after the first are taken to have come at an even pace."""
        if moment >= self.ended:
            return self.tokens
        if moment <= self.first or not self.tokens:
            return 0
        return 1 + (self.tokens - 1) * (moment - self.first) / max(self.streaming, least_streaming)


def at_concurrency(timings: Sequence[RequestTiming], untimed: int, timed: int) -> Figures:
    """Measure from the end of `untimed` answers to that of `timed` more, while the load is whole.

    A request that crosses either moment counts in part.
    """
    by_end = sorted(timings, key=lambda each: each.ended)
    measured = by_end[untimed : untimed + timed]
    start = by_end[untimed - 1].ended if untimed else min(each.sent for each in timings)
    end = measured[-1].ended
    # The last requests end under a falling load, faster than they ran while it was whole.
    usual = statistics.median(each.streaming for each in measured)
    tokens = sum(each.tokens_at(end, usual) - each.tokens_at(start) for each in timings)
    return _figures(measured, tokens, end - start)


def at_rate(timings: Sequence[RequestTiming]) -> Figures:
    seconds = max(each.ended for each in timings) - min(each.sent for each in timings)
    return _figures(timings, sum(each.tokens for each in timings), seconds)


def _figures(timings: Sequence[RequestTiming], tokens: float, seconds: float) -> Figures:
    first = [1e3 * (each.first - each.sent) for each in timings]
    later = [1e3 * each.streaming / (each.tokens - 1) for each in timings if each.tokens > 1]
    figures = {
        THROUGHPUT: tokens / max(seconds, 1e-9),
        **{f"first_token_p{rank}_ms": percentile(first, rank) for rank in (50, 90, 99)},
    }
    if later and (usual := statistics.median(later)):
        figures |= {PER_USER: 1e3 / usual, "per_token_p99_ms": percentile(later, 99)}
    figures["answer_tokens"] = statistics.mean(each.tokens for each in timings)
    return {name: round(value, 3) for name, value in figures.items()} | {"requests": len(timings)}


def percentile(values: Sequence[float], rank: int) -> float:
    """By nearest rank, so it is a value that was measured."""
    return sorted(values)[math.ceil(rank * len(values) / 100) - 1]


def double_until_flat(measure: Callable[[int], Figures], most: int) -> Iterator[Figures]:
    """Double the concurrency until throughput stops growing, or up to `most`."""
    concurrency, best, flat = 1, 0.0, 0
    while True:
        figures = measure(concurrency)
        flat = 0 if figures[THROUGHPUT] > best * MIN_GROWTH else flat + 1
        best = max(best, figures[THROUGHPUT])
        if concurrency == most and not flat:
            note = f"throughput was still growing at {most:,} users, the most that are tried"
            figures["notes"] = [*figures.get("notes", ()), note]
        yield figures
        if flat == FLAT_STEPS or concurrency == most:
            return
        concurrency = min(2 * concurrency, most)
