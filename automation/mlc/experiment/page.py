"""An experiment as one HTML page that loads nothing and runs no script."""

from __future__ import annotations

import shlex
import time
from dataclasses import replace

import mlc
from mlc.experiment.axes import label
from mlc.experiment.charts import make_charts
from mlc.experiment.curves import curves_of
from mlc.experiment.rows import (
    OUTDATED,
    Row,
    columns,
    format_with_spread,
    notices,
    row_numbers,
    shared_texts,
    tally,
)
from mlc.experiment.store import Environment, Experiment
from mlc_report.curves import curve_charts, curve_table
from mlc_report.page import Block, Card, Facts, Page, Section, Table, Text


def render_page(experiment: Experiment, rows: list[Row]) -> str:
    current = [row for row in rows if row.status != OUTDATED]
    charts = make_charts(experiment.axes, current) or make_charts(experiment.axes, _timed(rows))
    failures = [_failure(number, row) for number, row in enumerate(rows, 1) if row.failed]
    curves = curves_of(experiment.axes, current)
    blocks = [
        *_introduction(experiment, rows),
        Section("Results", [_table(experiment, rows)]),
        Section("Curves", curve_charts(curves), side_by_side=True, id="curves"),
        Section("Steps of the curves", [curve_table(curves)] if curves else []),
        Section("Charts", charts, side_by_side=True),
        Section("Failures", failures, side_by_side=True),
        Section("Environment", _environments(rows), side_by_side=True),
    ]
    title = experiment.alias + (f" by {', '.join(experiment.axes)}" if experiment.axes else "")
    said = notices(rows)
    unsaid = [c.notice for c in curves.values() if c.notice not in "".join(said)]
    return Page(
        title, blocks, [*said, *dict.fromkeys(unsaid)], [f"Written by mlcrun {mlc.__version__}."]
    ).render()


def _introduction(experiment: Experiment, rows: list[Row]) -> list[Block]:
    updated = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(experiment.updated))
    blocks: list[Block] = [
        Text(shlex.join(experiment.request), "code"),
        Text(f"{tally(rows)} · {experiment.name} · {updated}"),
    ]
    if experiment.repeat > 1:
        median = f"Each figure is the median of {experiment.repeat} runs ± their standard deviation"
        blocks.append(Text(f"{median}. Whiskers span the lowest and the highest.", "soft"))
    return [*blocks, Facts(shared_texts(rows))]


def _table(experiment: Experiment, rows: list[Row]) -> Table:
    metrics = columns(rows)
    headers = ["#", *experiment.axes, "status", *metrics, "seconds"]
    numeric = [True, *(False for _ in experiment.axes), False, *metrics.values(), True]
    cells: list[list[str | Text]] = [
        [
            Text(str(number), "soft"),
            *(Text(value, "strong") for value in row.config.values()),
            _status(number, row),
            *(format_with_spread(row, name) for name in metrics),
            Text("" if row.seconds is None else f"{row.seconds:.2f}", "soft"),
        ]
        for number, row in enumerate(rows, 1)
    ]
    return Table(
        headers, cells, {index for index, is_so in enumerate(numeric) if is_so}, id="results"
    )


def _status(number: int, row: Row) -> Text:
    if row.failed:
        return Text(f"{row.status} {row.signal}", "bad", link=f"point-{number}")
    words = f"{row.status}: {row.cause}" if row.cause else row.status
    return Text(words, "good" if row.status == "done" else "soft")


def _failure(number: int, row: Row) -> Card:
    facts = {"signal": row.signal, "cause": row.cause, "hint": row.hint, "log": row.log}
    known = Facts({name: text for name, text in facts.items() if text})
    return Card(f"#{number} {label(row.config)}", [known], "bad", f"point-{number}")


def _timed(rows: list[Row]) -> list[Row]:
    """For a script that reports no number, the time that each point took."""
    timed = [row for row in rows if row.status == "done"]
    return [replace(row, metrics={"seconds": row.seconds or 0}, spread={}) for row in timed]


def _environments(rows: list[Row]) -> list[Card]:
    """Each different environment, under the numbers of the rows that ran in it."""
    groups: dict[str, tuple[Environment, list[int]]] = {}
    for number, row in enumerate(rows, 1):
        if row.environment:
            groups.setdefault(repr(row.environment), (row.environment, []))[1].append(number)
    cards = []
    for environment, numbers in groups.values():
        facts = {name: "none" if value == "" else value for name, value in environment.items()}
        packages = facts.pop("packages", None)
        versions = packages if isinstance(packages, dict) else {}
        title = "Every point" if len(numbers) == len(rows) else row_numbers(numbers)
        blocks = [Facts(facts), Facts(versions, f"Package versions ({len(versions)})")]
        cards.append(Card(title, blocks))
    return cards
