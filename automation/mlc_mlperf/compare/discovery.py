"""Finding the runs at or under a path, at any level of a results folder or submission tree."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlc_mlperf.errors import RequestError
from mlc_mlperf.submission.checks.endpoints import ACCURACY_REPORT, PERFORMANCE_REPORT
from mlc_mlperf.submission.files import files_in, folders_in
from mlc_mlperf.submission.names import SCORES
from mlc_mlperf.submission.results_folder import style_of

MAX_LEVELS = 12
# LoadGen can put a prefix, the date and a suffix in a log's name.
_LOG = re.compile(r"(.*mlperf_log_.*)(detail|summary)(.*)\.txt", re.IGNORECASE)
_RUN = re.compile(r"run_(\d+)")
_NOT_RESULTS = re.compile(r"\..*|TEST\d+|compliance|ranging")
_BESIDE_RESULTS = re.compile(r"work|targets|(\w+_)?submission")  # replaced runs and copies


@dataclass(frozen=True)
class RunFiles:
    """The folder and performance logs of one scenario of one model."""

    folder: Path
    logs: tuple[Path, ...]  # one for each performance run
    is_bare: bool = False  # whether the logs are outside a scenario's folder


def find_runs(path: Path) -> list[RunFiles]:
    if not path.exists():
        raise RequestError(
            f"there is no `{path}`", hint="`mlcr compare,mlperf` lists this home's results"
        )
    folder = path if path.is_dir() else path.parent
    if path.is_file() and _LOG.fullmatch(path.name) is None:
        return [RunFiles(folder, (path,), is_bare=True)]  # a log that was renamed
    logs = _logs_in(folder)
    if path.is_file():
        logs = [log for log in logs if _test_of(log.name) == _test_of(path.name)]
    if _RUN.fullmatch(folder.name) and folder.parent.name == "performance":
        return [RunFiles(folder.parents[1], tuple(logs))] if logs else []
    if folder.name in ("performance", "accuracy") and (run := _scenario_run(folder.parent)):
        return [run]
    if path.is_file():
        return [RunFiles(folder, tuple(logs), is_bare=True)]
    return list(_walk(folder, ()))


def _walk(folder: Path, above: tuple[str, ...]) -> Iterator[RunFiles]:
    """Yield the runs under `folder`. It follows links, except those that lead in a circle."""
    real = os.path.realpath(folder)
    if real in above or len(above) == MAX_LEVELS or not os.access(real, os.R_OK):
        return
    if run := _scenario_run(folder):
        yield run
        return
    yield from (RunFiles(folder, (log,), is_bare=True) for log in _logs_in(folder))
    if repeats := _repeats(folder):
        yield RunFiles(folder, repeats, is_bare=True)
    names = folders_in(folder)
    has_styles = any(style_of(folder / name) for name in names)
    for name in names:
        skipped = _NOT_RESULTS.fullmatch(name) or (has_styles and _BESIDE_RESULTS.fullmatch(name))
        if not (skipped or (repeats and _RUN.fullmatch(name))):
            yield from _walk(folder / name, (*above, real))


def _scenario_run(folder: Path) -> RunFiles | None:
    performance = folder / "performance"
    logs = _repeats(performance) or tuple(_logs_in(performance))
    if not logs and (folder / PERFORMANCE_REPORT).is_file():
        logs = (folder / PERFORMANCE_REPORT,)
    scored = (folder / "accuracy" / SCORES).is_file() or (folder / ACCURACY_REPORT).is_file()
    return RunFiles(folder, logs) if logs or scored else None


def _repeats(folder: Path) -> tuple[Path, ...]:
    runs = sorted((int(m[1]), m[0]) for name in folders_in(folder) if (m := _RUN.fullmatch(name)))
    return tuple(log for _, name in runs for log in _logs_in(folder / name))


def _logs_in(folder: Path) -> list[Path]:
    """Return each test's detailed log, or its summary if it has no detailed log."""
    logs: dict[str, Path] = {}
    for name in sorted(files_in(folder), key=str.lower):  # `detail` comes before `summary`
        if _LOG.fullmatch(name):
            logs.setdefault(_test_of(name), folder / name)
    return list(logs.values())


def _test_of(name: str) -> str:
    return _LOG.sub(r"\1\3", name).lower()
