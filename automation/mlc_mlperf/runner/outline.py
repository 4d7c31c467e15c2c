"""A plan as the run script's dependencies take it, and as a user reads it."""

from __future__ import annotations

import shlex

from mlc_mlperf import rounds
from mlc_mlperf.benchmarks import sources
from mlc_mlperf.harness import job
from mlc_mlperf.runner import provenance, targets
from mlc_mlperf.runner.plan import PERFORMANCE, RunPlan

# Flags that an official run of the same benchmark keeps.
_CARRIED = ("framework", "device", "scenario", "category", "hw_name", "results_dir", "python")


def exports(plan: RunPlan) -> dict[str, str]:
    row = plan.benchmark
    # The checker then only warns of what is sure to be too small or too short.
    rehearsal = plan.short or plan.abridged or (plan.trial and not plan.dataset)
    found = {
        "MLC_MLPERF_PLAN": plan.to_json(),
        "MLC_MLPERF_MODEL_FAMILY": row.family,
        "MLC_MLPERF_ROUND": plan.round,
        "MLC_MLPERF_LOADGEN_RELEASE": rounds.load_round(plan.round).loadgen,
        "MLC_MLPERF_BACKEND": plan.framework,
        "MLC_MLPERF_DEVICE": plan.device,
        "MLC_MLPERF_MODEL_PRECISION": plan.precision,
        "MLC_MLPERF_RUN_STYLE": plan.execution_mode,
        "MLC_MLPERF_SUBMISSION_SYSTEM_TYPE": plan.category,
        "MLC_MLPERF_LOADGEN_SCENARIOS": ",".join(name.lower() for name in plan.scenarios),
        "MLC_MLPERF_TRIAL": _yes(plan.trial),
        "MLC_MLPERF_SHORT": _yes(plan.short),
        "MLC_MLPERF_SUBMISSION": _yes(plan.submission),
        "MLC_MLPERF_REHEARSAL": _yes(rehearsal),
        "MLC_MLPERF_CHECKPOINT": plan.checkpoint,
        "MLC_HW_NAME": plan.hw_name,
    }
    if plan.implementation != "reference":
        return found
    official = row.checkpoint(plan.framework, plan.precision).address
    source = plan.checkpoint or (row.trial_model.source if plan.trial else official)
    converts = job.needs_conversion(plan.framework, source)
    exporter = "" if source.lower().endswith(".onnx") else "pytorch,text,export,"
    return {
        **found,
        "MLC_MLPERF_PACKAGE_SETS": package_sets(row.task, plan.framework),
        "MLC_MLPERF_CHECKPOINT_PRECISION": "int8" if plan.precision == "int8" else "",
        "MLC_MLPERF_CONVERTS": _yes(converts),
        "MLC_MLPERF_CONVERTER_SETS": exporter + plan.framework,
    }


def package_sets(task: str, framework: str) -> str:
    return f"{framework},{'image' if task == 'imagenet' else 'text'}"


def settings(plan: RunPlan) -> dict[str, str]:
    row = plan.benchmark
    ours = plan.implementation == "reference"
    model = row.checkpoint(plan.framework, plan.precision).address if ours else "NVIDIA's download"
    stand_in = f"{row.trial_model.source} (stand-in)"
    limit = f", {plan.first_samples}" if plan.sample_limit and ours else ""
    lines = {
        "benchmark": f"{plan.model}, round {plan.round}, {plan.division} {plan.category}",
        "kind": provenance.forecast(plan) or "official",
        "model": plan.checkpoint or (stand_in if plan.trial else model),
        "data set": (plan.dataset or ("stand-in" if plan.trial else row.dataset.name)) + limit,
        "system": f"{plan.implementation}, {plan.framework}, {plan.device}, {plan.precision}",
        "beam size": str(plan.beams) if row.beams else "",
        "threads": str(plan.threads or ""),
        "scenarios": ", ".join(plan.scenarios),
        "runs": ", ".join([*plan.modes, *plan.compliance, *["submission"] * plan.submission]),
        "execution mode": plan.execution_mode + _length(plan),
    }
    if PERFORMANCE in plan.modes and (plan.duration or plan.find_performance or plan.targets):
        for scenario in plan.scenarios:
            given = plan.targets.get(scenario)
            told = targets.describe(scenario, given) if given else "stored, or else found"
            lines[f"{scenario} target"] = told
    return {name: value for name, value in lines.items() if value}


def official_command(plan: RunPlan, given: dict[str, object]) -> str:
    flags = [f"--{name}={given[name]}" for name in _CARRIED if name in given]
    tags = f"run-mlperf,inference,_full,_r{plan.round[1:]}"
    tags += ",_all-scenarios" if len(plan.scenarios) > 1 else ""
    return shlex.join(["mlcr", tags, f"--model={plan.model}", *flags, "--execution_mode=valid"])


def official_downloads(plan: RunPlan) -> list[tuple[str, int]]:
    row = plan.benchmark
    data = sum(source.size for source in sources.dataset_files(row.dataset, short=False))
    model = row.checkpoint(plan.framework, plan.precision).origin
    return [("the checkpoint", model.size), (row.dataset.name, data)]


def _length(plan: RunPlan) -> str:
    if PERFORMANCE not in plan.modes:
        return ""
    count = f", {plan.query_count} queries" if plan.query_count else ""
    return count + (f", at least {plan.duration:g} s a run" if plan.duration else "")


def _yes(value: bool) -> str:
    return "yes" if value else "no"
