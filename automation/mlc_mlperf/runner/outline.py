"""A plan as the run script's dependencies take it, and as a user reads it."""

from __future__ import annotations

import shlex
from dataclasses import replace

from mlc_mlperf import rounds
from mlc_mlperf.benchmarks import sources
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.runner import layout, provenance, released
from mlc_mlperf.runner.plan import PERFORMANCE, RunPlan

# Flags that an official run of the same benchmark keeps.
_CARRIED = (
    *("implementation", "framework", "device", "scenario", "category"),
    *("hw_name", "results_dir", "python", "checkpoint", "tokenizer", "derived", "dataset"),
    *(*released.TUNING_FLAGS, "devices", "gpu_name", "gpu_memory", "mirror", "system_description"),
)


def exports(plan: RunPlan) -> dict[str, str]:
    family, pair, device = plan.benchmark.family, plan.pair, plan.device
    # The checker then only warns of what is sure to be too small or too short.
    rehearsal = plan.short or plan.is_shorter_than_rules or (plan.trial and not plan.dataset)
    gets_model = plan.fetches_model and plan.implementation.receives("model")
    conversion = pair.conversion if pair and gets_model else None
    stored_precision = pair and pair.official and pair.official.precision
    return {
        "MLC_MLPERF_PLAN": plan.to_json(),
        "MLC_MLPERF_RUNNER": plan.implementation.runner,
        "MLC_MLPERF_MODEL_FAMILY": family,
        "MLC_MLPERF_FAMILY_VARIATION": family if family in released.FAMILIES else "",
        "MLC_MLPERF_ROUND": plan.round,
        "MLC_MLPERF_LOADGEN_RELEASE": rounds.load_round(plan.round).loadgen,
        "MLC_MLPERF_FRAMEWORK": plan.framework,
        "MLC_MLPERF_MODEL_BACKEND": pair.backend.plugin.value if pair else "",
        "MLC_MLPERF_DEVICE": device.plugin.value,
        "MLC_MLPERF_DEVICE_BUILD": device.build,
        "MLC_MLPERF_CARD": (device.card or f"a card for `--device={device.plugin.value}`")
        if device.has_cards
        else "",
        "MLC_MLPERF_MODEL_PRECISION": plan.precision,
        "MLC_MLPERF_RUN_STYLE": plan.execution_mode,
        "MLC_MLPERF_SUBMISSION_SYSTEM_TYPE": plan.category,
        "MLC_MLPERF_LOADGEN_SCENARIOS": ",".join(name.lower() for name in plan.scenarios),
        "MLC_MLPERF_TRIAL": _yes(plan.trial),
        "MLC_MLPERF_SHORT": _yes(plan.short),
        "MLC_MLPERF_SUBMISSION": _yes(plan.submission),
        "MLC_MLPERF_REHEARSAL": _yes(rehearsal),
        "MLC_MLPERF_CHECKPOINT": plan.checkpoint,
        "MLC_MLPERF_CHECKPOINT_PRECISION": stored_precision or "",
        "MLC_MLPERF_FETCHES_MODEL": _yes(plan.fetches_model),
        "MLC_MLPERF_FETCHES_DATASET": _yes(plan.fetches_dataset),
        "MLC_MLPERF_NEEDS_PYTHON": _yes(plan.needs_python),
        "MLC_MLPERF_NEEDS_LOADGEN": _yes(plan.needs_loadgen),
        "MLC_MLPERF_CONVERTS": _yes(conversion is not None),
        **(conversion or Packages()).exports("MLC_MLPERF_CONVERTER"),
        "MLC_MLPERF_CONVERTER_PRECISION": plan.precision
        if pair and pair.backend.converts_to_precision
        else "",
        "MLC_MLPERF_SERVICE": pair.backend.service if pair else "",
        "MLC_MLPERF_TOKENS_NEEDED": str(plan.benchmark.context_length or ""),
        "MLC_MLPERF_COMPANION": plan.benchmark.companion
        if plan.implementation.is_reference and not plan.trial
        else "",
        "MLC_MLPERF_MEDIA": plan.benchmark.media,
        "MLC_MLPERF_DATA_SCENARIO": plan.scenarios[0]
        if plan.scenarios[0] in plan.benchmark.scenario_datasets and not plan.trial
        else "",
        "MLC_MLPERF_DEVICE_VARIABLE": device.variable,
        "MLC_HW_NAME": plan.hw_name,
        **_packages(plan).exports("MLC_MLPERF_PACKAGE"),
    }


def _packages(plan: RunPlan) -> Packages:
    implementation, benchmark, pair = plan.implementation, plan.benchmark, plan.pair
    found = Packages()
    if pair and (implementation.is_reference or implementation.backend):
        found = pair.packages(plan.device.name_in(pair.backend))
        found += plan.device.requirements.get(pair.backend.name, Packages())
    elif plan.is_scored_by_mlcrun:
        found = benchmark.scoring_requirements or benchmark.requirements
    return found + implementation.requirements


def settings(plan: RunPlan) -> dict[str, str]:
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
        "execution mode": plan.execution_mode + _length(plan),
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
    """`given` are the flags to keep. A plug-in's secret flags are not in the plan, so none is."""
    kept = {name: given[name] for name in _CARRIED if name in given}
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
    """By the flag that spares each. Empty unless mlcrun can fetch MLPerf's model and data."""
    dataset = plan.benchmark.dataset
    model = plan.pair and replace(plan.pair, trial=False, checkpoint="").official
    if plan.benchmark.is_custom or not (dataset and model) or provenance.unverified_files(plan):
        return {}
    data = sum(source.size for source in sources.dataset_files(dataset, short=False))
    return {"checkpoint": ("the checkpoint", model.origin.size), "dataset": (dataset.name, data)}


def _length(plan: RunPlan) -> str:
    if PERFORMANCE not in plan.modes:
        return ""
    count = f", {plan.query_count} queries" if plan.query_count else ""
    return count + (f", at least {plan.duration:g} s a run" if plan.duration else "")


def _yes(value: bool) -> str:
    return "yes" if value else "no"
