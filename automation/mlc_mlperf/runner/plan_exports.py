"""Turns a plan into the variables that the run script's dependencies are given."""

from __future__ import annotations

from mlc_mlperf import rounds
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.runner import released
from mlc_mlperf.runner.plan import RunPlan


def plan_exports(plan: RunPlan) -> dict[str, str]:
    family, pair, device = plan.benchmark.family, plan.pair, plan.device
    # For such a run, the checker only warns that it is too small or too short.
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
        "MLC_MLPERF_BORROWED_CONVERTER": _borrowed_converter(pair.backend) if pair else "",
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


def _borrowed_converter(backend: Backend) -> str:
    """Return the built-in backend whose converter this one uses unchanged, or ""."""
    package, _, name = backend.converter.rpartition(".")
    return name if package == "mlc_mlperf.frameworks" and not backend.options else ""


def _packages(plan: RunPlan) -> Packages:
    implementation, benchmark, pair = plan.implementation, plan.benchmark, plan.pair
    found = Packages()
    if pair and (implementation.is_reference or implementation.backend):
        found = pair.packages(plan.device.name_in(pair.backend))
        found += plan.device.requirements.get(pair.backend.name, Packages())
    elif plan.is_scored_by_mlcrun:
        found = benchmark.scoring_requirements or benchmark.requirements
    return found + implementation.requirements


def _yes(value: bool) -> str:
    return "yes" if value else "no"
