"""The charts of an experiment's page: one for each numeric metric."""

from __future__ import annotations

from mlc.experiment.axes import Axes, label
from mlc.experiment.rows import Row, format_with_spread, metric_names
from mlc_report.charts import COLOURS, Bar, BarChart, LineChart, Point, Series
from mlc_report.text import SEPARATOR

MOST_BARS = 40
FEWEST_FOR_A_LINE = 5


def make_charts(axes: Axes, rows: list[Row]) -> list[BarChart | LineChart]:
    varied = {name: values for name, values in axes.items() if len(values) > 1} or axes
    measured = {
        metric: [row for row in rows if not isinstance(row.metrics.get(metric, ""), str)]
        for metric in metric_names(rows)
    }
    # What differs between the points comes first.
    order = sorted(measured, key=lambda name: len({r.metrics[name] for r in measured[name]}) == 1)
    return [_chart(metric, varied, measured[metric]) for metric in order if measured[metric]]


def _chart(metric: str, axes: Axes, rows: list[Row]) -> BarChart | LineChart:
    numeric = [name for name, values in axes.items() if _runs_along_a_line(values)]
    if x_name := max(numeric, key=lambda name: len(axes[name]), default=""):
        lines = _lines(metric, axes, rows, x_name)
        if len(lines.series) <= COLOURS:
            return lines
    return _bars(metric, axes, rows)


def _runs_along_a_line(values: list[str]) -> bool:
    try:
        numbers = {float(value) for value in values}
    except ValueError:
        return False
    return len(numbers) >= FEWEST_FOR_A_LINE and all(abs(number) < 1e100 for number in numbers)


def _lines(metric: str, axes: Axes, rows: list[Row], x_name: str) -> LineChart:
    points: dict[str, list[Point]] = {}
    for row in rows:
        bar = _bar(row, metric, axes)
        point = Point(float(row.config[x_name]), bar.value, f"{bar.label}: {bar.text}", bar.span)
        others = {name: row.config[name] for name in axes if name != x_name}
        points.setdefault(label(others) if others else "", []).append(point)
    series = [Series(name, sorted(each, key=lambda p: p.x)) for name, each in points.items()]
    return LineChart(metric, x_name, metric, series, x_is_stepped=True)


def _bars(metric: str, axes: Axes, rows: list[Row]) -> BarChart:
    note = ""
    if len(rows) > MOST_BARS:
        half = MOST_BARS // 2
        note = f"The {half} highest and {half} lowest of {len(rows):,} points."
        rows = sorted(rows, key=lambda row: float(row.metrics[metric]), reverse=True)
        rows = rows[:half] + rows[-half:]
    first = next(iter(axes), "")
    groups = axes[first] if len(axes) > 1 and len(axes[first]) <= COLOURS else []
    bars = [_bar(r, metric, axes, groups.index(r.config[first]) if groups else 0) for r in rows]
    legend = [f"{first}={value}" for value in groups]
    return BarChart(metric, bars, SEPARATOR.join(axes), legend, note)


def _bar(row: Row, metric: str, axes: Axes, colour: int = 0) -> Bar:
    spread = row.spread.get(metric)
    span = (spread.min, spread.max) if spread and spread.min != spread.max else None
    name = SEPARATOR.join(row.config[name] for name in axes)
    return Bar(name, float(row.metrics[metric]), format_with_spread(row, metric), span, colour)
