"""The curves that an experiment's points reported, one for each configuration."""

from __future__ import annotations

import statistics
from dataclasses import replace

from mlc.experiment.axes import Axes, label
from mlc.experiment.rows import Row
from mlc_report.curves import Curve, Step


def curves_of(axes: Axes, rows: list[Row]) -> dict[str, Curve]:
    """Group rows into curves by label. Repeats merge, as do rows that differ only along a curve."""
    varied = [name for name, values in axes.items() if len(values) > 1] or list(axes)
    groups: dict[str, list[Curve]] = {}
    for row in rows:
        for curve in filter(None, (Curve.from_json(trial.curve) for trial in row.trials)):
            others = {name: row.config[name] for name in varied if name != curve.stepped}
            groups.setdefault(label(others) if others else "", []).append(curve)
    return {name: _joined(curves) for name, curves in groups.items()}


def _joined(curves: list[Curve]) -> Curve:
    first = curves[0]
    alike = [each for each in curves if each.stepped == first.stepped]
    by_value: dict[tuple[float, str], list[Step]] = {}
    for step in (step for curve in alike for step in curve.steps):
        by_value.setdefault((step[first.stepped], step.get("error", "")), []).append(step)
    columns = {name: head for curve in alike for name, head in curve.columns.items()}
    steps = [_median(by_value[value], list(columns)) for value in sorted(by_value)]
    return replace(first, columns=columns, steps=steps)


def _median(repeats: list[Step], columns: list[str]) -> Step:
    numbers = {name: [step[name] for step in repeats if name in step] for name in columns}
    notes = dict.fromkeys(step.get("note", "") for step in repeats)
    return {
        **{name: statistics.median(values) for name, values in numbers.items() if values},
        "hollow": any(step.get("hollow") for step in repeats),
        "note": " | ".join(filter(None, notes)),
        "error": repeats[0].get("error", ""),
    }
