"""Whether a run's model and data are MLPerf's own, and the words that say so."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.benchmarks.origins import STAND_IN, Asset
from mlc_mlperf.plugins.implementation import PROGRAM
from mlc_mlperf.runner.plan import RunPlan

NOT_MLPERF = "not an MLPerf result"


def unofficial_parts(plan: RunPlan, model: Asset | None, dataset: Asset | None) -> list[str]:
    """`model` and `dataset` are those that mlcrun fetched."""
    unseen = unverified_files(plan)
    assets = {"model": model, "data set": dataset}
    checked = {kind: asset for kind, asset in assets.items() if asset and kind not in unseen}
    parts = [f"{a.origin} {kind} {a.name}" for kind, a in checked.items() if not a.official]
    official_model = "model" not in checked or checked["model"].official
    beams = _other_beams(plan) if official_model else []
    return _own_benchmark(plan) + parts + _no_companion(plan) + unverified_parts(plan) + beams


def unverified_files(plan: RunPlan) -> list[str]:
    """Which of the model and the data set are measured without mlcrun having seen them."""
    implementation = plan.implementation
    if implementation.is_reference:
        return ["model"] if plan.is_remote else []
    if implementation.runner != PROGRAM:
        return []
    fetched = {
        "model": plan.fetches_model and implementation.receives("model"),
        "data set": plan.fetches_dataset and implementation.receives("dataset"),
    }
    return [kind for kind, seen in fetched.items() if not seen]


def unverified_parts(plan: RunPlan) -> list[str]:
    vouched = plan.derived or (plan.implementation.official_files and not plan.checkpoint)
    if not (kinds := unverified_files(plan)) or (vouched and not plan.trial):
        return []
    owner = "the server" if plan.is_remote else plan.implementation.plugin.value
    return [f"unverified {' and '.join(kinds)} of {owner}"]


def _own_benchmark(plan: RunPlan) -> list[str]:
    return [f"{plan.model} is not one of MLPerf's benchmarks"] if plan.benchmark.is_custom else []


def _no_companion(plan: RunPlan) -> list[str]:
    lacks = plan.trial and plan.benchmark.companion and plan.implementation.is_reference
    return [f"{STAND_IN} for what `{plan.benchmark.companion}` fetches"] if lacks else []


def _other_beams(plan: RunPlan) -> list[str]:
    ruled = plan.benchmark.beams
    return [] if ruled in (0, plan.beams) else [f"beam size {plan.beams} in place of {ruled}"]


def notice(plan: RunPlan, parts: list[str]) -> str:
    """The line that marks a run as unofficial; empty for one that is official and whole."""
    if parts:
        return f"{'Trial' if plan.trial else 'Unofficial'} run, {NOT_MLPERF}: {'; '.join(parts)}"
    if plan.short:
        return f"Short run, {NOT_MLPERF}: a subset of the official data set"
    return ""


def expected_notice(plan: RunPlan) -> str:
    """The verdict as far as it is known before any file has been looked at."""
    trial, unseen = plan.benchmark.trial, unverified_files(plan)
    parts, given = _own_benchmark(plan), []
    if "model" in unseen:
        pass
    elif plan.checkpoint:
        given.append(f"model {Path(plan.checkpoint).name}")
    elif plan.trial and trial:
        parts.append(f"{STAND_IN} model {trial.model.source}")
    else:
        parts += _other_beams(plan)
    if plan.dataset and "data set" not in unseen:
        given.append(f"data set {Path(plan.dataset).name}")
    elif plan.trial and "data set" not in unseen:
        parts.append(f"{STAND_IN} data set")
    parts += _no_companion(plan) + unverified_parts(plan)
    if parts or (plan.short and not given):
        return notice(plan, parts + [f"given {part}" for part in given])
    if given:
        return f"Unofficial unless found to match MLPerf's files: given {'; given '.join(given)}"
    return ""
