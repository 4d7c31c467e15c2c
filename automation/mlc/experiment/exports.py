"""An experiment's rows as JSON and CSV."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from mlc.experiment.axes import flatten
from mlc.experiment.rows import Row, counts, metric_names
from mlc.experiment.store import Experiment
from mlc_report.exports import csv_text

_OUTCOME = ("status", "signal", "exit_status", "cause", "log", "seconds")


def summary(experiment: Experiment, rows: list[Row]) -> dict[str, Any]:
    """An experiment in the JSON of every command."""
    facts = {**experiment.meta, "points": counts(rows)}
    return {"path": experiment.path, "name": experiment.name, **facts}


def to_json(experiment: Experiment, rows: list[Row]) -> dict[str, Any]:
    return {**summary(experiment, rows), "rows": [asdict(row) for row in rows]}


def to_csv(experiment: Experiment, rows: list[Row]) -> str:
    """One line a point: its axes, outcome, metrics with their spread, then its environment."""
    metrics = metric_names(rows)
    repeated = {name for row in rows for name in row.spread}
    columns = [(name, [row.config[name] for row in rows]) for name in experiment.axes]
    table: dict[str, list[Any]] = dict(columns)

    def add(group: str, name: str, cells: list[Any]) -> None:
        table[f"{group}.{name}" if name in table else name] = cells

    for name in _OUTCOME:
        add("point", name, [getattr(row, name) for row in rows])
    for name in metrics:
        add("metrics", name, [row.metrics.get(name) for row in rows])
        for part in ("min", "max", "stdev", "count") if name in repeated else ():
            cells = [getattr(row.spread.get(name), part, None) for row in rows]
            add("spread", f"{name}.{part}", cells)
    environments = [flatten(row.environment) for row in rows]
    for name in dict.fromkeys(name for environment in environments for name in environment):
        add("environment", name, [environment.get(name) for environment in environments])

    return csv_text(table, zip(*table.values(), strict=True))
