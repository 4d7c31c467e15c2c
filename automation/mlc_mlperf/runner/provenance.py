"""Whether a run's model and data are MLPerf's own, and the words that say so."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.benchmarks.origins import STAND_IN, Asset
from mlc_mlperf.runner.plan import RunPlan

NOT_MLPERF = "not an MLPerf result"


def unofficial_parts(plan: RunPlan, model: Asset, dataset: Asset) -> list[str]:
    assets = {"model": model, "data set": dataset}
    parts = [f"{a.origin} {kind} {a.name}" for kind, a in assets.items() if not a.official]
    return parts + _other_beams(plan) if model.official else parts


def _other_beams(plan: RunPlan) -> list[str]:
    ruled = plan.benchmark.beams
    return [] if ruled in (0, plan.beams) else [f"beam size {plan.beams} in place of {ruled}"]


def verdict(plan: RunPlan, parts: list[str]) -> str:
    """The line that marks a run as unofficial; empty for one that is official and whole."""
    if parts:
        return f"{'Trial' if plan.trial else 'Unofficial'} run, {NOT_MLPERF}: {'; '.join(parts)}"
    if plan.short:
        return f"Short run, {NOT_MLPERF}: a subset of the official data set"
    return ""


def forecast(plan: RunPlan) -> str:
    """The verdict as far as it is known before any file has been looked at."""
    row = plan.benchmark
    parts, given = [], []
    if plan.checkpoint:
        given.append(f"model {Path(plan.checkpoint).name}")
    elif plan.trial:
        parts.append(f"{STAND_IN} model {row.trial_model.source}")
    else:
        parts += _other_beams(plan)
    if plan.dataset:
        given.append(f"data set {Path(plan.dataset).name}")
    elif plan.trial:
        parts.append(f"{STAND_IN} data set")
    if parts or (plan.short and not given):
        return verdict(plan, parts + [f"given {part}" for part in given])
    if given:
        return f"Unofficial unless found to match MLPerf's files: given {'; given '.join(given)}"
    return ""
