"""Whether a run's model and data are MLPerf's own, and the words that say so."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from mlc_mlperf.runner.plan import Plan

DOWNLOADED = "official download"
CHECKSUM = "checksums match the official files"
COUNT = "sample count matches the official data set"
DERIVED = "declared to be derived from the official files"
STAND_IN = "stand-in"
UNOFFICIAL = "unofficial"

NOT_MLPERF = "not an MLPerf result"


@dataclass(frozen=True)
class Asset:
    """A model or a data set on disk."""

    path: str
    name: str
    origin: str
    identity: str  # changes when the content does, wherever it is kept
    tokenizer: str = ""
    records: int = 0

    @property
    def official(self) -> bool:
        return self.origin not in (STAND_IN, UNOFFICIAL)

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Asset:
        return cls(**json.loads(text))


def unofficial_parts(plan: Plan, model: Asset, dataset: Asset) -> list[str]:
    assets = {"model": model, "data set": dataset}
    parts = [f"{a.origin} {kind} {a.name}" for kind, a in assets.items() if not a.official]
    if model.official and plan.benchmark.beams not in (0, plan.beams):
        parts.append(f"beam size {plan.beams} in place of {plan.benchmark.beams}")
    return parts


def verdict(plan: Plan, parts: list[str]) -> str:
    """The line that marks a run as unofficial; empty for one that is official and whole."""
    if parts:
        return f"{'Trial' if plan.trial else 'Unofficial'} run, {NOT_MLPERF}: {'; '.join(parts)}"
    if plan.short:
        return f"Short run, {NOT_MLPERF}: a subset of the official data set"
    return ""


def forecast(plan: Plan) -> str:
    """The verdict as far as it is known before any file has been looked at."""
    row = plan.benchmark
    parts, given = [], []
    if plan.checkpoint:
        given.append(f"model {Path(plan.checkpoint).name}")
    elif plan.trial:
        parts.append(f"{STAND_IN} model {row.trial_model.source}")
    if plan.dataset:
        given.append(f"data set {Path(plan.dataset).name}")
    elif plan.trial:
        parts.append(f"{STAND_IN} data set")
    if parts or (plan.short and not given):
        return verdict(plan, parts + [f"given {part}" for part in given])
    if given:
        return f"Unofficial unless found to match MLPerf's files: given {'; given '.join(given)}"
    return ""


def stamp(path: Path) -> str:
    """Tells one state of a user's file or folder from the next, without reading it."""
    if not path.is_dir():
        status = path.stat()
        return f"{path.name} {status.st_size} {status.st_mtime_ns}"
    files = [entry.stat() for entry in os.scandir(path) if entry.is_file()]
    newest = max((status.st_mtime_ns for status in files), default=0)
    return f"{path.name} {len(files)} {sum(status.st_size for status in files)} {newest}"
