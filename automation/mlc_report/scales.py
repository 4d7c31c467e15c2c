"""Where a value falls on a chart's axis."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: list[float]
    logarithmic: bool = False

    def percent(self, value: float) -> float:
        low, high = self.low, self.high
        if self.logarithmic:
            value, low, high = math.log(value), math.log(low), math.log(high)
        return round(100 * (value - low) / (high - low), 2)


def scale_from_zero(values: Iterable[float]) -> Scale:
    """Return a scale that includes zero, so that lengths can be compared."""
    ends = [0, *values]
    return round_scale(min(ends), max(ends))


def scale_of_steps(values: Iterable[float]) -> Scale:
    """Return a scale with ticks at the given values. It is logarithmic if they keep doubling."""
    steps = sorted(set(values))
    if len(steps) < 2:
        return scale_from_zero(steps)
    growing = steps[0] > 0 and all(b >= 1.9 * a for a, b in pairwise(steps))
    if growing or len(steps) <= 8:
        return Scale(steps[0], steps[-1], steps[:: len(steps) // 10 + 1], growing)
    return round_scale(steps[0], steps[-1])


def round_scale(low: float, high: float) -> Scale:
    """Return the narrowest scale around `low` and `high` that has a few round ticks."""
    rough = high / 5 - low / 5
    if rough < 1e-100:
        return Scale(low, low + 1, [low, low + 1])
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Scale(ticks[0], ticks[-1], ticks)


def tick_text(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M")):
        if size <= abs(value) < size * 1000:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
