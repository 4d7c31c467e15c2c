"""The report that lists measured results, system by system."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from mlc_mlperf import messaging
from mlc_mlperf.compare import cells
from mlc_mlperf.compare.measurement import Measurement, labels_for, unofficial_notices
from mlc_mlperf.compare.report import PageReport
from mlc_report.page import Block, Card, Page, Section, Text
from mlc_report.text import figure, plural


def listing_report(measurements: Sequence[Measurement]) -> PageReport:
    systems: dict[Path, list[Measurement]] = {}
    for each in sorted(measurements, key=lambda each: each.order):
        above = (path for path in (each.path, *each.path.parents) if path.name == each.system)
        systems.setdefault(next(above, each.path), []).append(each)
    cards = [
        Card(
            str(folder), [cells.make_table([_row(m, folder) for m in systems[folder]], ["Figure"])]
        )
        for folder in sorted(systems)
    ]
    count = f"{plural(len(measurements), 'result')} on {plural(len(systems), 'system')}"
    advice = "Give any of these folders, or one inside it, as `--baseline` and `--results`."
    blocks: list[Block] = [Section("", cards), Text(f"{count}. {advice}")]
    footnotes = [messaging.NOT_VERIFIED, messaging.TRADEMARK]
    notices = unofficial_notices(measurements)
    page = Page("Measured results, unverified", blocks, notices, footnotes, "system or benchmark")
    rows = [
        cells.make_record(each, label, next(iter(each.metrics), None))
        for each, label in zip(measurements, labels_for(measurements), strict=True)
    ]
    return PageReport(page, rows, {"results": len(rows)}, Page(page.title, blocks, notices))


def _row(measurement: Measurement, system: Path) -> cells.Cells:
    metric = next(iter(measurement.metrics), None)
    measured = measurement.figure(metric) if metric else None
    return {
        "Benchmark": measurement.benchmark_label or measurement.benchmark,
        "Model": measurement.model,
        "Scenario": measurement.scenario,
        "Figure": figure(measured.median) if measured else "",
        "Unit": metric.unit if metric else "",
        "Range": cells.range_text(measured) if measured else "",
        "Result": cells.validity_cell(measurement),
        "Accuracy": cells.scores_text(measurement),
        "Target": cells.target_cell(measurement) if measurement.meets_target is not None else "",
        "Measured (UTC)": measurement.measured_at[:16].replace("T", " "),
        "Folder": str(measurement.path.relative_to(system)),
    }
