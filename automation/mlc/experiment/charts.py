"""The geometry of the report's charts: one for each numeric metric. The template draws them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

from mlc.experiment.axes import Axes, label
from mlc.experiment.rows import Row, format_metric, format_with_spread, metric_names

COLOURS = 8
MOST_BARS = 40
FEWEST_FOR_A_LINE = 5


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


@dataclass(frozen=True)
class Mark:
    """One row in one chart. `low` and `high` span its repeats."""

    label: str
    text: str
    value: float
    low: float
    high: float
    colour: int
    x: float = 0


@dataclass(frozen=True)
class Chart:
    metric: str
    axes: list[str]  # those that a mark's label gives the values of
    scale: Scale
    marks: list[Mark]
    legend: list[str]  # by colour
    note: str = ""
    x_name: str = ""  # set for a line chart
    x_scale: Scale | None = None


def make_charts(axes: Axes, rows: list[Row]) -> list[Chart]:
    varied = {name: values for name, values in axes.items() if len(values) > 1} or axes
    charts = []
    for metric in metric_names(rows):
        if measured := [r for r in rows if not isinstance(r.metrics.get(metric, ""), str)]:
            charts.append(_chart(metric, varied, measured))
    # What differs between the points comes first.
    return sorted(charts, key=lambda chart: len({mark.value for mark in chart.marks}) == 1)


def _chart(metric: str, axes: Axes, rows: list[Row]) -> Chart:
    numeric = [name for name, values in axes.items() if _runs_along_a_line(values)]
    if x_name := max(numeric, key=lambda name: len(axes[name]), default=""):
        series = [label({n: r.config[n] for n in axes if n != x_name}) for r in rows]
        if len(set(series)) <= COLOURS:
            return _lines(metric, axes, rows, x_name, series)
    return _bars(metric, axes, rows)


def _runs_along_a_line(values: list[str]) -> bool:
    try:
        numbers = {float(value) for value in values}
    except ValueError:
        return False
    return len(numbers) >= FEWEST_FOR_A_LINE and all(abs(number) < 1e100 for number in numbers)


def _lines(metric: str, axes: Axes, rows: list[Row], x_name: str, series: list[str]) -> Chart:
    legend = list(dict.fromkeys(series))
    marks = [
        _mark(row, metric, axes, legend.index(name), float(row.config[x_name]))
        for row, name in zip(rows, series, strict=True)
    ]
    return Chart(
        metric,
        list(axes),
        _scale_for(marks),
        sorted(marks, key=lambda mark: mark.x),
        legend,
        x_name=x_name,
        x_scale=_x_scale(sorted({float(value) for value in axes[x_name]})),
    )


def _bars(metric: str, axes: Axes, rows: list[Row]) -> Chart:
    note = ""
    if len(rows) > MOST_BARS:
        half = MOST_BARS // 2
        note = f"The {half} highest and {half} lowest of {len(rows):,} points."
        rows = sorted(rows, key=lambda row: float(row.metrics[metric]), reverse=True)
        rows = rows[:half] + rows[-half:]
    first = next(iter(axes), "")
    groups = axes[first] if len(axes) > 1 and len(axes[first]) <= COLOURS else []
    marks = [_mark(r, metric, axes, groups.index(r.config[first]) if groups else 0) for r in rows]
    legend = [f"{first}={value}" for value in groups]
    return Chart(metric, list(axes), _scale_for(marks), marks, legend, note)


def _mark(row: Row, metric: str, axes: Axes, colour: int, x: float = 0) -> Mark:
    value, spread = float(row.metrics[metric]), row.spread.get(metric)
    low, high = (spread.min, spread.max) if spread else (value, value)
    name = " · ".join(row.config[name] for name in axes)
    return Mark(name, format_with_spread(row, metric), value, low, high, colour, x)


def _scale_for(marks: list[Mark]) -> Scale:
    """Zero is always in view, so that lengths compare fairly."""
    return round_scale(min(0, *(m.low for m in marks)), max(0, *(m.high for m in marks)))


def _x_scale(values: list[float]) -> Scale:
    """Values that keep doubling, as batch sizes do, are spaced evenly."""
    growing = values[0] > 0 and all(b >= 1.9 * a for a, b in pairwise(values))
    if growing or len(values) <= 8:
        return Scale(values[0], values[-1], values[:: len(values) // 10 + 1], growing)
    return round_scale(values[0], values[-1])


def round_scale(low: float, high: float) -> Scale:
    """The narrowest scale around `low` and `high` that has a few round ticks."""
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
    return format_metric(float(value))
