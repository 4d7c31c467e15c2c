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
from typing import Any, TypedDict

from mlc.errors import Error
from mlc.experiment.axes import Axes, Config
from mlc.home import Home
from mlc_cache.files import write_atomic
from mlc_cache.locks import FileLock

FORMAT = 1

Metric = float | int | str


class Environment(TypedDict, total=False):
    """The machine and the software that a trial ran on."""

    host: str
    os: str
    cpu: str
    cpus: int | None
    memory_gib: float
    gpu: str
    gpus: int
    gpu_memory_gib: float | None
    gpu_driver: str
    python: str
    packages: dict[str, str]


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
    environment: Environment = field(default_factory=lambda: Environment())
    inputs: dict[str, str] = field(default_factory=dict)  # each file's fingerprint at the start
    changed: list[str] = field(default_factory=list)  # those of the files that changed meanwhile
    curve: dict[str, Any] | None = None  # see `mlc_report.curves`

    def changed_since(self, present: dict[str, str]) -> list[str]:
        """The files that it was measured on, and that have another fingerprint in `present`."""
        return [name for name, then in self.inputs.items() if present.get(name, then) != then]

    def save(self, folder: Path) -> None:
        write_atomic(folder / "trial.json", json.dumps({"format": FORMAT, **vars(self)}))

    @classmethod
    def load(cls, folder: Path) -> Trial | None:
        """Read a trial, or return None if it is missing or damaged and so has to be run."""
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
    inputs: dict[str, str] = field(default_factory=dict)  # fingerprints, as last seen

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def path(self) -> str:
        return str(self.folder)

    @property
    def meta(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("folder", "inputs")
        }

    @classmethod
    def load(cls, folder: Path) -> Experiment | None:
        """Read an experiment's record. Those that mlcflow made have tags but no points."""
        stored = read_record(folder / "meta.json")
        if "uid" not in stored:
            return None
        known = {item.name: stored[item.name] for item in fields(cls) if stored.get(item.name)}
        defaults = {"alias": "", "tags": [], "updated": (folder / "meta.json").stat().st_mtime}
        return cls(**{**defaults, **known, "folder": folder})

    def save(self) -> None:
        content = {"format": FORMAT, **self.meta, "inputs": self.inputs}
        write_atomic(self.folder / "meta.json", json.dumps(content))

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
        return self.folder / "points" / _trial_name(config, number)

    def trials_of(self, points: list[Config]) -> list[list[Trial | None]]:
        """For each point, the stored trial of each of its repeats, or None."""
        folder = self.folder / "points"
        stored = set(os.listdir(folder)) if folder.is_dir() else set()

        def load(point: Config, number: int) -> Trial | None:
            name = _trial_name(point, number) if stored else ""
            return Trial.load(folder / name) if name in stored else None

        return [[load(point, n + 1) for n in range(self.repeat)] for point in points]


def _trial_name(config: Config, number: int) -> str:
    return f"{digest(config)[:12]}-{number}"


def experiments_folder(home: Home) -> Path:
    return Path(home.local, "experiment")


def load_experiments(home: Home) -> list[Experiment]:
    """Every experiment in the home, the most recently run last."""
    found = map(Experiment.load, sorted(experiments_folder(home).glob("*/")))
    return sorted(filter(None, found), key=lambda experiment: experiment.updated)


def search(home: Home, text: str) -> list[Experiment]:
    """Find the experiments with every word of `text` as a tag, name or uid. `-word` excludes."""

    def matches(experiment: Experiment) -> bool:
        own = {*experiment.tags, experiment.name, experiment.alias, experiment.uid}
        own |= {experiment.uid[:8], experiment.path}
        words = [word.strip().rstrip("/") for word in text.split(",") if word.strip()]
        return all(w[1:] not in own if w.startswith("-") else w in own for w in words)

    return list(filter(matches, load_experiments(home)))


@contextmanager
def lock_experiment(folder: Path) -> Iterator[None]:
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
