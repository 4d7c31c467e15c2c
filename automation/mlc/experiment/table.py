"""An experiment's rows for the terminal."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from tabulate import tabulate

from mlc.experiment.axes import label
from mlc.experiment.rows import (
    OUTDATED,
    Row,
    columns,
    format_with_spread,
    notices,
    shared_texts,
    tally,
)
from mlc.experiment.store import Experiment
from mlc_report.text import printable

CELL_WIDTH = 48
MOST_FAILURES = 20


def render_table(experiment: Experiment, rows: list[Row]) -> str:
    metrics = columns(rows)
    headers = [*experiment.axes, "status", *metrics, "seconds"]
    alignment = ["left"] * (len(experiment.axes) + 1)
    alignment += ["right" if numeric else "left" for numeric in metrics.values()] + ["right"]
    table = tabulate(
        [[_cell(text) for text in _cells(row, metrics, experiment.repeat)] for row in rows],
        [_cell(text) for text in headers],
        tablefmt="plain",
        colalign=alignment if rows else None,
        disable_numparse=True,
    )
    notes = [f"{name}: {value}" for name, value in shared_texts(rows).items()]
    if any(row.spread for row in rows):
        notes.append(f"median of {experiment.repeat} runs ± standard deviation")
    title = f"{experiment.name}: {shlex.join(experiment.request)}"
    footer = [*notes, *_failures(rows), *notices(rows), tally(rows)]
    return "\n".join([printable(title), "", table, "", *map(printable, footer)])


def _cells(row: Row, metrics: Iterable[str], repeat: int) -> list[str]:
    in_part = row.status == "missing" and row.trials
    detail = f"{repeat - len(row.trials)} of {repeat}" if in_part else row.signal
    return [
        *row.config.values(),
        f"{row.status} {detail}".strip(),
        *(format_with_spread(row, name) for name in metrics),
        "" if row.seconds is None else f"{row.seconds:.2f}",
    ]


def _failures(rows: list[Row]) -> list[str]:
    failed = [row for row in rows if row.failed or row.status == OUTDATED]
    lines = []
    for row in failed[:MOST_FAILURES]:
        lines.append(f"{label(row.config)}: {row.cause}")
        lines += [
            f"  {name}: {text}" for name, text in (("log", row.log), ("hint", row.hint)) if text
        ]
    if len(failed) > MOST_FAILURES:
        lines.append(f"and {len(failed) - MOST_FAILURES:,} more, which every export lists")
    return lines


def _cell(text: str) -> str:
    text = printable(text)
    half = CELL_WIDTH // 2
    return text if len(text) <= CELL_WIDTH else f"{text[:half]}…{text[1 - half :]}"
