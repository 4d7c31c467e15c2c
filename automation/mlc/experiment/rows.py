"""A point's trials, summed up as one row."""

from __future__ import annotations

import os
import statistics
from collections import Counter
from dataclasses import dataclass, replace

from mlc.experiment.axes import Config
from mlc.experiment.store import Environment, Experiment, Metric, Trial
from mlc.home import Home
from mlc.run.caching.misses import a_few

OUTDATED = "outdated"
NOTICE = "notice"  # the metric by which a script says what no reader may miss
UNOFFICIAL = "Trial or unofficial run: the script reported `official: no`"
MOST_NUMBERS = 12


@dataclass(frozen=True)
class Spread:
    min: float
    max: float
    stdev: float
    count: int


@dataclass(frozen=True)
class Row:
    """One point's results. Status, signal, cause and log are those of the first failed trial."""

    config: Config
    status: str  # a trial's status, `missing` or `outdated`
    signal: str
    exit_status: int | None
    cause: str
    hint: str
    log: str
    seconds: float | None
    metrics: dict[str, Metric]  # medians over the trials that succeeded
    spread: dict[str, Spread]
    environment: Environment
    trials: list[Trial]

    @property
    def failed(self) -> bool:
        return self.status not in ("done", "missing", OUTDATED)


def load_rows(home: Home, experiment: Experiment, points: list[Config]) -> list[Row]:
    return [
        _current_row({name: point[name] for name in experiment.axes}, trials, experiment, home)
        for point, trials in zip(points, experiment.trials_of(points), strict=True)
    ]


def _current_row(
    config: Config, slots: list[Trial | None], experiment: Experiment, home: Home
) -> Row:
    """Make a point's row. Trials whose input files changed mark it `outdated` and are left out."""
    old = [trial for trial in slots if trial and trial.changed_since(experiment.inputs)]
    if not old:
        return make_row(config, slots, home)
    current: list[Trial | None] = [trial for trial in slots if trial and trial not in old]
    row = make_row(config, current or [t for t in old if t.inputs == old[-1].inputs], home)
    cause = f"the {a_few(old[-1].changed_since(experiment.inputs))} changed after it was measured"
    hint = "run the sweep again"
    return row if row.failed else replace(row, status=OUTDATED, cause=cause, hint=hint)


def make_row(config: Config, slots: list[Trial | None], home: Home) -> Row:
    trials = [trial for trial in slots if trial]
    for trial in trials:
        trial.log = trial.log and os.path.join(home.root, trial.log)
        trial.run = trial.run and os.path.join(home.root, trial.run)
    good = [trial for trial in trials if trial.status == "done"]
    bad = [trial for trial in trials if trial.status != "done"]
    shown = next(iter(bad + good), Trial("missing"))
    samples = _samples(good)
    seconds = [trial.seconds for trial in good or bad if trial.seconds is not None]
    return Row(
        config=config,
        status=shown.status if bad or len(good) == len(slots) else "missing",
        signal=shown.signal,
        exit_status=shown.exit_status,
        cause=shown.cause,
        hint=shown.hint,
        log=shown.log,
        seconds=statistics.median(seconds) if seconds else None,
        metrics={name: _middle(values) for name, values in samples.items()},
        spread={name: spread for name, values in samples.items() if (spread := _spread(values))},
        environment=shown.environment,
        trials=trials,
    )


def _samples(trials: list[Trial]) -> dict[str, list[Metric]]:
    samples: dict[str, list[Metric]] = {}
    for trial in trials:
        for name, value in trial.metrics.items():
            samples.setdefault(name, []).append(value)
    return samples


def _numbers(values: list[Metric]) -> list[float]:
    return [value for value in values if not isinstance(value, str)]


def _middle(values: list[Metric]) -> Metric:
    """The median of numbers. Texts that differ are all listed, so VALID cannot hide INVALID."""
    if len(set(values)) == 1:
        return values[0]
    if len(_numbers(values)) == len(values):
        return statistics.median(_numbers(values))
    return " | ".join(dict.fromkeys(map(str, values)))


def _spread(values: list[Metric]) -> Spread | None:
    numbers = _numbers(values)
    if len(values) < 2 or len(numbers) < len(values):
        return None
    return Spread(min(numbers), max(numbers), statistics.stdev(numbers), len(numbers))


def metric_names(rows: list[Row]) -> list[str]:
    """List the metrics in order of appearance, except those that only repeat an axis."""
    names = dict.fromkeys(name for row in rows for name in row.metrics)
    return [
        name
        for name in names
        if any(str(r.metrics[name]) != r.config.get(name) for r in rows if name in r.metrics)
    ]


def shared_texts(rows: list[Row]) -> dict[str, str]:
    """Text metrics that several rows have and all agree on. They need no column."""
    measured = [row for row in rows if row.metrics]
    first = measured[0].metrics if len(measured) > 1 else {}
    return {
        name: value
        for name, value in first.items()
        if isinstance(value, str) and all(row.metrics.get(name) == value for row in measured)
        if name != NOTICE
    }


def notices(rows: list[Row]) -> list[str]:
    """List each notice once, with its row numbers unless every measured row has it."""
    numbers: dict[str, list[int]] = {}
    for number, row in enumerate(rows, 1):
        fallback = UNOFFICIAL if row.metrics.get("official") == "no" else ""
        if text := row.metrics.get(NOTICE, fallback):
            numbers.setdefault(str(text), []).append(number)
    measured = sum(bool(row.metrics) for row in rows)
    return [
        text if len(each) == measured else f"{row_numbers(each)}: {text}"
        for text, each in numbers.items()
    ]


def row_numbers(numbers: list[int]) -> str:
    more = f" and {len(numbers) - MOST_NUMBERS} more" if numbers[MOST_NUMBERS:] else ""
    return ", ".join(f"#{number}" for number in numbers[:MOST_NUMBERS]) + more


def columns(rows: list[Row]) -> dict[str, bool]:
    """The metrics that get a column in a table, and whether each holds numbers."""
    shared = shared_texts(rows)
    return {
        name: any(not isinstance(row.metrics.get(name, ""), str) for row in rows)
        for name in metric_names(rows)
        if name not in shared and name != NOTICE
    }


def counts(rows: list[Row]) -> dict[str, int]:
    found = Counter("failed" if row.failed else row.status for row in rows)
    return {"done": 0, "failed": 0, "missing": 0, **found}


def tally(rows: list[Row]) -> str:
    """Count the rows by status, as in `4 done, 2 failed`."""
    return ", ".join(f"{number:,} {status}" for status, number in counts(rows).items() if number)


def format_metric(value: Metric | None) -> str:
    """Format a whole number in full, and another to five digits. Exports keep every digit."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return f"{value:.0f}" if 1e5 <= abs(value) + 0.5 < 1e15 else f"{value:.5g}"


def format_with_spread(row: Row, name: str) -> str:
    text = format_metric(row.metrics.get(name))
    if name not in row.spread:
        return text
    return f"{text} ±{format_metric(float(f'{row.spread[name].stdev:.2g}'))}"
