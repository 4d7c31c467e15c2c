"""Decides whether a run's model and data are MLPerf's, and words the notice if they are not."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.benchmarks.origins import STAND_IN, Asset
from mlc_mlperf.plugins.implementation import PROGRAM
from mlc_mlperf.runner.plan import RunPlan

NOT_MLPERF = "not an MLPerf result"


def unofficial_parts(plan: RunPlan, model: Asset | None, dataset: Asset | None) -> list[str]:
    """List what makes a run unofficial. `model` and `dataset` are those that mlcrun fetched."""
    unseen = _unchecked_files(plan)
    assets = {"model": model, "data set": dataset}
    checked = {kind: asset for kind, asset in assets.items() if asset and kind not in unseen}
    parts = [f"{a.origin} {kind} {a.name}" for kind, a in checked.items() if not a.official]
    official_model = "model" not in checked or checked["model"].official
    beams = _other_beams(plan) if official_model else []
    return (
        _custom_benchmark(plan) + parts + _missing_companion(plan) + unverified_parts(plan) + beams
    )


def unverified_files(plan: RunPlan) -> list[str]:
    """Return which of "model" and "data set" are measured without mlcrun seeing their files."""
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
    """Describe the unverified files, unless the user or the plug-in declares them official."""
    # The plug-in vouches only for the files that it brings.
    is_given = plan.checkpoint or (plan.dataset and not plan.fetches_dataset)
    is_declared = plan.derived or (plan.implementation.official_files and not is_given)
    if not (kinds := unverified_files(plan)) or (is_declared and not plan.trial):
        return []
    owner = "the server" if plan.is_remote else plan.implementation.plugin.value
    return [f"mlcrun cannot verify the {' and '.join(kinds)} of {owner}"]


def _unchecked_files(plan: RunPlan) -> set[str]:
    """Return the unverified files, less a `--dataset` that mlcrun scores the answers against."""
    is_scored_on_given = plan.dataset and plan.fetches_dataset
    return set(unverified_files(plan)) - ({"data set"} if is_scored_on_given else set())


def _custom_benchmark(plan: RunPlan) -> list[str]:
    return [f"{plan.model} is not one of MLPerf's benchmarks"] if plan.benchmark.is_custom else []


def _missing_companion(plan: RunPlan) -> list[str]:
    lacks = plan.trial and plan.benchmark.companion and plan.implementation.is_reference
    return [f"{STAND_IN} for what `{plan.benchmark.companion}` fetches"] if lacks else []


def _other_beams(plan: RunPlan) -> list[str]:
    required = plan.benchmark.beams
    return [] if required in (0, plan.beams) else [f"beam size {plan.beams} in place of {required}"]


def notice(plan: RunPlan, parts: list[str]) -> str:
    """Return the line that marks an unofficial or short run; empty for an official one."""
    if parts:
        return f"{'Trial' if plan.trial else 'Unofficial'} run, {NOT_MLPERF}: {'; '.join(parts)}"
    if plan.short:
        return f"Short run, {NOT_MLPERF}: a subset of the official data set"
    return ""


def expected_notice(plan: RunPlan) -> str:
    """Return the notice as far as it can be known before any file is fetched or checked."""
    trial, unseen = plan.benchmark.trial, _unchecked_files(plan)
    parts, given = _custom_benchmark(plan), []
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
    parts += _missing_companion(plan) + unverified_parts(plan)
    if parts or (plan.short and not given):
        return notice(plan, parts + [f"given {part}" for part in given])
    if given:
        return f"Unofficial unless found to match MLPerf's files: given {'; given '.join(given)}"
    return ""
