"""Computing one load's figures from the times of its requests, and choosing the next load."""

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
FLAT_STEPS = 2  # a single flat step may be noise


@dataclass
class RequestTiming:
    """When a request was sent, got its first token and ended, in seconds."""

    sent: float
    first: float = 0.0
    ended: float = 0.0
    tokens: int = 0

    @property
    def streaming(self) -> float:
        return self.ended - self.first

    def tokens_at(self, moment: float, min_streaming: float = 0.0) -> float:
        """Estimate how many tokens had arrived at `moment`, assuming an even pace."""
        if moment >= self.ended:
            return self.tokens
        if moment <= self.first or not self.tokens:
            return 0
        return 1 + (self.tokens - 1) * (moment - self.first) / max(self.streaming, min_streaming)


def at_concurrency(timings: Sequence[RequestTiming], untimed: int, timed: int) -> Figures:
    """Measure at full load: from the end of `untimed` answers to the end of `timed` more.

    A request that crosses either moment counts in part. `timings` are in the order of sending,
    and latencies are taken in that order: the first answers to end would omit a stalled request.
    """
    by_end = sorted(timings, key=lambda each: each.ended)
    answered = by_end[untimed : untimed + timed]
    start = by_end[untimed - 1].ended if untimed else min(each.sent for each in timings)
    end = answered[-1].ended
    # The last requests finish under a falling load, so they stream faster than at full load.
    usual = statistics.median(each.streaming for each in answered)
    tokens = sum(each.tokens_at(end, usual) - each.tokens_at(start) for each in timings)
    return _figures(timings[untimed : untimed + timed], tokens, end - start)


def at_rate(timings: Sequence[RequestTiming], rate: float) -> Figures:
    """Measure from the first request to the last answer, or over the time that the rate implies.

    A few random arrivals can fall close together. Their own span would then show more throughput
    than the rate offers.
    """
    span = max(each.ended for each in timings) - min(each.sent for each in timings)
    seconds = max(span, len(timings) / rate)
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
    """Return the nearest-rank percentile, which is always one of the values."""
    return sorted(values)[math.ceil(rank * len(values) / 100) - 1]


def double_until_flat(measure: Callable[[int], Figures], max_users: int) -> Iterator[Figures]:
    """Double the concurrency until throughput stops growing, or up to `max_users`."""
    concurrency, best, flat = 1, 0.0, 0
    while True:
        figures = measure(concurrency)
        flat = 0 if figures[THROUGHPUT] > best * MIN_GROWTH else flat + 1
        best = max(best, figures[THROUGHPUT])
        if concurrency == max_users and not flat:
            note = f"throughput was still growing at {max_users:,} users, the highest load tried"
            figures["notes"] = [*figures.get("notes", ()), note]
        yield figures
        if flat == FLAT_STEPS or concurrency == max_users:
            return
        concurrency = min(2 * concurrency, max_users)
