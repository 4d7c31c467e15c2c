"""An experiment as one HTML page that loads nothing and runs no script."""

from __future__ import annotations

import shlex
import time
from dataclasses import replace

import jinja2

import mlc
from mlc.experiment.axes import label
from mlc.experiment.charts import make_charts, tick_text
from mlc.experiment.rows import OUTDATED, Row, columns, format_with_spread, shared_texts, tally
from mlc.experiment.store import Environment, Experiment


def render_page(experiment: Experiment, rows: list[Row]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mlc.experiment"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(label=label, tick=tick_text, metric=format_with_spread)
    current = [row for row in rows if row.status != OUTDATED]
    return templates.get_template("page.html").render(
        experiment=experiment,
        request=shlex.join(experiment.request),
        updated=time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(experiment.updated)),
        rows=rows,
        tally=tally(rows),
        shared=shared_texts(rows),
        metrics=columns(rows),
        charts=make_charts(experiment.axes, current) or make_charts(experiment.axes, _timed(rows)),
        environments=_environments(rows),
        version=mlc.__version__,
    )


def _timed(rows: list[Row]) -> list[Row]:
    """For a script that reports no number, the time that each point took."""
    timed = [row for row in rows if row.status == "done"]
    return [replace(row, metrics={"seconds": row.seconds or 0}, spread={}) for row in timed]


def _environments(rows: list[Row]) -> list[tuple[Environment, list[int]]]:
    """Each different environment, with the numbers of the rows that ran in it."""
    groups: dict[str, tuple[Environment, list[int]]] = {}
    for number, row in enumerate(rows, 1):
        if row.environment:
            groups.setdefault(repr(row.environment), (row.environment, []))[1].append(number)
    return list(groups.values())
