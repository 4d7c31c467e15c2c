"""Describes a plan to the user: its settings, and the official run that follows a trial."""

from __future__ import annotations

import shlex
from dataclasses import replace

from mlc_mlperf.benchmarks import sources
from mlc_mlperf.runner import layout, provenance, released
from mlc_mlperf.runner.plan import PERFORMANCE, RunPlan

# The flags of a trial that are repeated in the command for the official run.
_KEPT_FLAGS = (
    *("implementation", "framework", "device", "scenario", "category"),
    *("hw_name", "results_dir", "python", "checkpoint", "tokenizer", "derived", "dataset"),
    *(*released.TUNING_FLAGS, "devices", "gpu_name", "gpu_memory", "mirror", "system_description"),
)


def settings(plan: RunPlan) -> dict[str, str]:
    """Return the lines that a dry run shows under "Settings"."""
    limit = f", {plan.sample_limit_text}" if plan.sample_limit and plan.fetches_dataset else ""
    rules = f"round {plan.round}, {plan.division} {plan.category}"
    system = (plan.implementation.plugin.value, plan.framework, plan.device.plugin.value)
    outside = [f"{p.name} of {p.repo}" for p in plan.plugins.values() if not p.builtin]
    lines = {
        "benchmark": f"{plan.model}, {rules if plan.is_in_round else 'in no round'}",
        "kind": provenance.expected_notice(plan) or "official",
        "model": plan.checkpoint or _model(plan),
        "data set": (plan.dataset or _dataset(plan)) + limit,
        "system": ", ".join([*system, plan.precision]),
        "plug-ins": ", ".join(outside),
        "beam size": str(plan.beams) if plan.benchmark.beams else "",
        "threads": str(plan.threads or ""),
        "scenarios": ", ".join(plan.scenarios),
        "runs": ", ".join([*plan.modes, *plan.compliance, *["submission"] * plan.submission]),
        "repeats": str(plan.repeats or ""),
        "execution mode": plan.execution_mode + _describe_length(plan),
    }
    return {name: value for name, value in lines.items() if value}


def _model(plan: RunPlan) -> str:
    if plan.is_remote:
        return "the server's"
    if not (plan.fetches_model and plan.pair and plan.implementation.receives("model")):
        return "the implementation's own"
    if plan.trial and plan.benchmark.trial:
        return f"{plan.benchmark.trial.model.source} (stand-in)"
    return plan.pair.official.address if plan.pair.official else ""


def _dataset(plan: RunPlan) -> str:
    if not plan.fetches_dataset:
        return "the implementation's own"
    official = plan.benchmark.dataset
    return official.name if official and not plan.trial else "stand-in"


def official_command(plan: RunPlan, given: dict[str, object]) -> str:
    """Return the command for the official run, keeping the relevant flags of `given`.

    A plug-in's secret flags are not in the plan, so they never appear.
    """
    kept = {name: given[name] for name in _KEPT_FLAGS if name in given}
    for plugin in plan.plugins.values():
        own = (name for name in plugin.given if name in plugin.inputs and name != "model")
        kept |= {name: plugin.inputs[name] for name in own}
    flags = [
        f"--{name}" if value is True else f"--{name}={layout.as_text(value)}"
        for name, value in kept.items()
    ]
    tags = f"run-mlperf,inference,_full,_r{plan.round[1:]}"
    tags += ",_all-scenarios" if len(plan.scenarios) > 1 else ""
    return shlex.join(["mlcr", tags, f"--model={plan.model}", *flags, "--execution_mode=valid"])


def official_downloads(plan: RunPlan) -> dict[str, tuple[str, int]]:
    """Return the official run's downloads, each under the flag that makes it unnecessary.

    It is empty unless mlcrun can fetch both MLPerf's model and its data.
    """
    dataset = plan.benchmark.dataset
    model = plan.pair and replace(plan.pair, trial=False, checkpoint="").official
    if plan.benchmark.is_custom or not (dataset and model) or provenance.unverified_files(plan):
        return {}
    data = sum(source.size for source in sources.dataset_files(dataset, short=False))
    return {"checkpoint": ("the checkpoint", model.origin.size), "dataset": (dataset.name, data)}


def _describe_length(plan: RunPlan) -> str:
    if PERFORMANCE not in plan.modes:
        return ""
    count = f", {plan.query_count} queries" if plan.query_count else ""
    return count + (f", at least {plan.duration:g} s a run" if plan.duration else "")
