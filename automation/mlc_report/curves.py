"""A curve: the figures of a run that stepped through a setting, and how to draw them.

A script reports one as JSON, and the curves of several runs share their charts.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

from mlc_report.charts import Better, Limit, LineChart, Point, Series, pareto_front
from mlc_report.page import Table, Text
from mlc_report.text import SEPARATOR, figure

Step = Mapping[str, Any]  # numbers by column, and perhaps `hollow`, `note` and `error`
_FRONTS = list(product(get_args(Better), repeat=2))


@dataclass(frozen=True)
class Plot:
    """A chart of one of a curve's columns against another."""

    title: str
    x: str
    y: str
    also: Sequence[str] = ()  # more columns for y, drawn when the curve has the chart to itself
    y_name: str = ""  # the name of the y axis when `also` is drawn
    front: tuple[Better, Better] | None = None
    limits: Sequence[Limit] = ()
    note: str = ""


@dataclass(frozen=True)
class Curve:
    stepped: str  # the column that holds the stepped setting
    columns: Mapping[str, str]  # each one's heading
    steps: Sequence[Step]
    plots: Sequence[Plot]
    notice: str = ""  # a warning to show with the curve, even if the run then failed

    @classmethod
    def from_json(cls, data: Any) -> Curve | None:
        """Rebuild a curve from the output of `asdict`, or return None if `data` is malformed."""
        try:
            plots = [
                Plot(**{**plot, "limits": [Limit(**each) for each in plot.get("limits", ())]})
                for plot in data["plots"]
            ]
            curve = cls(**{**data, "plots": plots})
            named = [curve.stepped, *(name for p in plots for name in (p.x, p.y, *p.also))]
            numbers = [step[name] for step in curve.steps for name in curve.columns if name in step]
            numbers += [step[curve.stepped] for step in curve.steps]
            numbers += [limit.value for plot in plots for limit in plot.limits]
            texts = [
                curve.notice,
                *(curve.columns[name] for name in named),
                *curve.columns.values(),
            ]
            texts += [text for plot in plots for text in (plot.title, plot.y_name, plot.note)]
            texts += [limit.label for plot in plots for limit in plot.limits]
            texts += [step.get(name, "") for step in curve.steps for name in ("note", "error")]
            fronts = all(plot.front is None or tuple(plot.front) in _FRONTS for plot in plots)
            is_valid = all(map(math.isfinite, numbers)) and all(isinstance(t, str) for t in texts)
            return curve if is_valid and fronts else None
        except (TypeError, KeyError, AttributeError, OverflowError):
            return None


def curve_charts(curves: Mapping[str, Curve]) -> list[LineChart]:
    """Return a chart for each plot that any curve has. `curves` maps a label to its curve."""
    sharing: dict[tuple[str, str, str], list[tuple[str, Curve, Plot]]] = {}
    for label, curve in curves.items():
        for plot in curve.plots:
            sharing.setdefault((plot.title, plot.x, plot.y), []).append((label, curve, plot))
    return [chart for chart in map(_chart, sharing.values()) if chart.points]


def _chart(members: list[tuple[str, Curve, Plot]]) -> LineChart:
    _, curve, plot = members[0]
    y_name = curve.columns[plot.y]
    series = [Series(label, _points(label, each, plot)) for label, each, _ in members]
    if len(members) == 1 and plot.also:
        y_name = plot.y_name or y_name
        series = [
            Series(curve.columns[y], [replace(p, tag="") for p in _points("", curve, plot, y)])
            for y in plot.also
        ] + [replace(series[0], label=curve.columns[plot.y])]
    return LineChart(
        plot.title,
        curve.columns[plot.x],
        y_name,
        series,
        list(dict.fromkeys(limit for _, _, each in members for limit in each.limits)),
        plot.front if len(members) > 1 else None,
        note=" ".join(dict.fromkeys(each.note for _, _, each in members)),
    )


def _points(label: str, curve: Curve, plot: Plot, y: str = "") -> list[Point]:
    steps = [step for step in curve.steps if plot.x in step and (y or plot.y) in step]
    return [_point(label, curve, step, plot.x, y or plot.y) for step in steps]


def _point(label: str, curve: Curve, step: Step, x: str, y: str) -> Point:
    values = [
        f"{head}: {figure(step[name])}" for name, head in curve.columns.items() if name in step
    ]
    text = SEPARATOR.join(filter(None, [label, *values]))
    tag, hollow = figure(step[curve.stepped]), bool(step.get("hollow"))
    return Point(step[x], step[y], text, tag=tag, hollow=hollow)


def curve_table(curves: Mapping[str, Curve]) -> Table:
    """Return a table of every step, including failed ones. Several curves get a Pareto front."""
    columns = {name: head for curve in curves.values() for name, head in curve.columns.items()}
    steps = [(label, curve, step) for label, curve in curves.items() for step in curve.steps]
    front = _on_front([(curve, step) for _, curve, step in steps]) if len(curves) > 1 else set()
    labelled = ["Configuration"] if len(curves) > 1 else []
    rows: list[list[str | Text]] = []
    for index, (label, _, step) in enumerate(steps):
        notes = ["Pareto front" if index in front else "", step.get("note", "")]
        outcome = Text("; ".join(filter(None, notes)))
        rows.append(
            [
                *([Text(label, "strong")] if labelled else []),
                *(figure(step[name]) if name in step else "" for name in columns),
                Text(f"failed: {step['error']}", "bad") if step.get("error") else outcome,
            ]
        )
    numeric = range(len(labelled), len(labelled) + len(columns))
    return Table([*labelled, *columns.values(), "Notes"], rows, numeric, front, "steps")


def _on_front(steps: list[tuple[Curve, Step]]) -> set[int]:
    plot = next((plot for curve, _ in steps for plot in curve.plots if plot.front), None)
    if not (plot and plot.front):
        return set()
    points = {
        index: Point(step[plot.x], step[plot.y])
        for index, (_, step) in enumerate(steps)
        if plot.x in step and plot.y in step
    }
    front = pareto_front(list(points.values()), *plot.front)
    return {index for index, point in points.items() if point in front}
