"""Formatting a measurement as table cells, and as a row of the CSV and JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mlc_mlperf.compare.measurement import AccuracyScore, Measurement, Metric, MetricValues
from mlc_mlperf.compare.report import Record
from mlc_report.page import Table, Text
from mlc_report.text import figure

Cells = Mapping[str, str | Text]


def make_table(
    rows: Sequence[Cells], numeric: Sequence[str] = (), marked: Sequence[int] = ()
) -> Table:
    """Build a table from rows of named cells, leaving out the columns that are empty."""
    filled = {name for row in rows for name, cell in row.items() if cell}
    headers = [name for name in dict.fromkeys(n for row in rows for n in row) if name in filled]
    cells = [[row.get(name, "") for name in headers] for row in rows]
    return Table(headers, cells, {headers.index(n) for n in numeric if n in filled}, marked)


def range_text(measured: MetricValues) -> str:
    if not measured.span:
        return ""
    return (
        f"{figure(measured.span[0])} to {figure(measured.span[1])} in {len(measured.values)} runs"
    )


def validity_cell(measurement: Measurement) -> Text | str:
    text = measurement.validity
    if measurement.inferred_from:
        text += f", inferred from {measurement.inferred_from}"
    return text and Text(text, "" if measurement.validity == "VALID" else "bad")


def scores_text(measurement: Measurement) -> str:
    return ", ".join(f"{score.name} {_digits(score.value)}" for score in measurement.scores)


def target_cell(measurement: Measurement) -> Text | str:
    if measurement.meets_target:
        return Text("met", "good")
    if measurement.meets_target is False:
        missed = [score.name for score in measurement.scores if score.meets_target is False]
        return Text(f"missed: {', '.join(missed)}", "bad")
    if not targets_text(measurement):
        return ""
    if measurement.is_trial:
        return Text("none for a trial", "soft")
    if measurement.is_partly_scored:
        return Text("too few samples", "soft")
    return Text(f"not scored: {', '.join(measurement.missing_scores)}", "soft")


def targets_text(measurement: Measurement) -> str:
    judged = [score for score in measurement.scores if score.meets_target is not None]
    return ", ".join(f"{score.name} {_bounds(score)}" for score in judged)


def _bounds(score: AccuracyScore) -> str:
    if score.maximum is None:
        return f"at least {_digits(score.minimum or 0)}"
    if score.minimum is None:
        return f"at most {_digits(score.maximum)}"
    return f"from {_digits(score.minimum)} to {_digits(score.maximum)}"


def _digits(value: float) -> str:
    return f"{value:.0f}" if value >= 1e5 else f"{value:.6g}"


def make_record(measurement: Measurement, label: str, metric: Metric | None) -> Record:
    measured = measurement.figure(metric) if metric else None
    record: Record = {
        "benchmark": measurement.benchmark,
        "scenario": measurement.scenario,
        "label": label,
        "value": measured and measured.median,
        "unit": metric and metric.unit,
        "validity": measurement.validity,
        "repeats": len(measurement.runs),
        "lowest": measured and min(measured.values),
        "highest": measured and max(measured.values),
        "meets_accuracy_target": measurement.meets_target,
        "unofficial": measurement.unofficial,
        "measured_at": measurement.measured_at,
        "path": str(measurement.path),
    }
    for score in measurement.scores:
        bounds = {"": score.value, ".min": score.minimum, ".max": score.maximum}
        record |= {f"accuracy.{score.name}{k}": v for k, v in bounds.items() if v is not None}
    for name, value in measurement.percentiles.items():
        record[f"{name.lower().replace(' ', '_')}_ms"] = value
    return record
