"""Experiments on disk: `local/experiment/ALIAS_UID8/{meta.json,points/KEY-N/trial.json}`.

A trial is one run of one point. Each has a file to itself, renamed into place, so the tasks of a
job array write side by side and an interrupted sweep loses only the trial in progress.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mlc.errors import Error
from mlc.experiment.axes import Axes, Config
from mlc.home import Home
from mlc_cache.files import write_atomic
from mlc_cache.locks import FileLock

FORMAT = 1

Metric = float | int | str


@dataclass
class Trial:
    status: str  # done, failed, timeout, cancelled or lost
    seconds: float | None = None
    started: float | None = None
    exit_status: int | None = None
    signal: str = ""
    cause: str = ""
    hint: str = ""
    log: str = ""  # this and `run` are relative to the home, which may move
    run: str = ""
    metrics: dict[str, Metric] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        write_atomic(folder / "trial.json", json.dumps({"format": FORMAT, **vars(self)}))

    @classmethod
    def load(cls, folder: Path) -> Trial | None:
        """None for a trial that is missing or damaged: either way, it has to be run."""
        stored = read_record(folder / "trial.json")
        names = [item.name for item in fields(cls) if item.name in stored]
        return cls(**{name: stored[name] for name in names}) if "status" in stored else None


@dataclass
class Experiment:
    folder: Path
    uid: str
    alias: str  # the script's
    tags: list[str]
    request: list[str] = field(default_factory=list)  # the flags that every point has
    axes: Axes = field(default_factory=dict)
    points: list[Config] = field(default_factory=list)
    repeat: int = 1
    labels: list[str] = field(default_factory=list)  # those of the tags that the user chose
    updated: float = 0

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def path(self) -> str:
        return str(self.folder)

    @property
    def meta(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "folder"}

    @classmethod
    def load(cls, folder: Path) -> Experiment | None:
        """Also reads the folders that mlcflow made, which have tags but no points."""
        stored = read_record(folder / "meta.json")
        if "uid" not in stored:
            return None
        known = {item.name: stored[item.name] for item in fields(cls) if stored.get(item.name)}
        defaults = {"alias": "", "tags": [], "updated": (folder / "meta.json").stat().st_mtime}
        return cls(**{**defaults, **known, "folder": folder})

    def save(self) -> None:
        write_atomic(self.folder / "meta.json", json.dumps({"format": FORMAT, **self.meta}))

    def include(self, axes: Axes, points: list[Config]) -> None:
        """Add to the points of earlier sweeps, keeping all in the order of the axes."""
        self.axes = {
            name: list(dict.fromkeys([*self.axes.get(name, []), *values]))
            for name, values in axes.items()
        }
        ranks = {name: {v: n for n, v in enumerate(values)} for name, values in self.axes.items()}
        ranked = {tuple(ranks[name][p[name]] for name in ranks): p for p in self.points + points}
        self.points = [ranked[rank] for rank in sorted(ranked)]

    def trial_folder(self, config: Config, number: int) -> Path:
        return self.folder / "points" / f"{digest(config)[:12]}-{number}"

    def trials(self, config: Config) -> list[Trial | None]:
        return [Trial.load(self.trial_folder(config, n + 1)) for n in range(self.repeat)]


def experiments_folder(home: Home) -> Path:
    return Path(home.local, "experiment")


def load_experiments(home: Home) -> list[Experiment]:
    """Every experiment in the home, the most recently run last."""
    found = map(Experiment.load, sorted(experiments_folder(home).glob("*/")))
    return sorted(filter(None, found), key=lambda experiment: experiment.updated)


def search(home: Home, text: str) -> list[Experiment]:
    """Those that have every word of `text` as a tag, name or uid, and none marked with `-`."""

    def matches(experiment: Experiment) -> bool:
        own = {*experiment.tags, experiment.name, experiment.alias, experiment.uid}
        own |= {experiment.uid[:8], experiment.path}
        words = [word.strip().rstrip("/") for word in text.split(",") if word.strip()]
        return all(w[1:] not in own if w.startswith("-") else w in own for w in words)

    return list(filter(matches, load_experiments(home)))


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other sweeps, and `rm`, away from an experiment."""

    def refuse(holder: str) -> None:
        raise Error(
            f"the experiment `{folder.name}` is being run by {holder or 'another process'}",
            hint=f"wait for it or stop it; `mlc show experiment {folder.name}` has its rows",
        )

    with FileLock(str(folder / ".lock")).acquire(refuse) as lock:
        lock.describe(f"process {os.getpid()} on {os.uname().nodename}")
        yield


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def read_record(path: Path) -> dict[str, Any]:
    """One of our JSON files, or nothing if it is missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(stored, dict):
        return {}
    if stored.get("format", FORMAT) != FORMAT:
        raise Error(
            f"{path} has format {stored['format']}, and this mlcrun reads format {FORMAT}",
            hint="upgrade mlcrun",
        )
    return stored
