"""Turns the run script's flags and variations into a plan. Each takes effect or is refused."""

from __future__ import annotations

import os
import platform
from dataclasses import replace
from typing import Any

from mlc_mlperf import benchmarks, rounds, trial_data
from mlc_mlperf.errors import RequestError
from mlc_mlperf.runner.conf import query_count
from mlc_mlperf.runner.implementations import COMMUNITY, with_nvidia, with_reference
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE, RunPlan
from mlc_mlperf.runner.request import Request, locate

TEST_QUERIES = 10
OFFICIAL_VARIATIONS = {"official", "full", "short", "find-performance", "submission"}
CONFIG_FLAGS = ("batch_size", "threads", "num_workers", "num_gpus", "beam_size", "precision")
SUBMISSION_FLAGS = (
    *("submission_dir", "summary_dir", "tar", "run_checker", "official_checker"),
    "preprocess_submission",
)
DESCRIPTION_FLAGS = {
    "submitter": "submitter",
    "status": "status",
    "hw_notes_extra": "hw_notes",
    "sw_notes_extra": "sw_notes",
    "num_gpus": "accelerators_per_node",
}
TARGET_FLAGS = {
    "Offline": ("offline_target_qps", "target_qps"),
    "Server": ("server_target_qps", "target_qps"),
    "SingleStream": ("singlestream_target_latency", "target_latency"),
    "MultiStream": ("multistream_target_latency", "target_latency"),
}


def make_plan(request: Request) -> RunPlan:
    flags = request.flags
    model = benchmarks.benchmark(flags.get("model", "resnet50")).name
    implementation = flags.get("implementation", "reference")
    plan = RunPlan(
        model=model,
        implementation=implementation,
        round=_round(request, model, implementation),
        framework="",
        division=flags.get("division", "open"),
        submission=request.has("submission"),
        find_performance=request.has("find-performance"),
        batch_size=flags.get("batch_size", 0),
        threads=flags.get("threads", 0),
        users_python="python" in flags,
        config=_config_name(flags),
        min_duration=flags.get("min_duration", 0.0),
        min_query_count=flags.get("min_query_count", 0),
        performance_sample_count=flags.get("performance_sample_count", 0),
        hw_name=flags.get("hw_name") or os.environ.get("MLC_HOST_NAME") or platform.node(),
        described=_described(flags),
        results_dir=flags.get("results_dir", ""),
        clean=flags.get("clean", False),
        rerun=flags.get("rerun", False) or flags.get("clean", False),
    )
    system = with_nvidia if implementation == "nvidia" else with_reference
    for choose in (_with_kind, system, _with_scenarios, _with_work, _with_counts, _with_targets):
        plan = choose(plan, request)
    _check_submission(plan, request)
    for scenario in plan.scenarios:
        if (count := query_count(plan, scenario)) != plan.query_count:
            request.notes.append(f"{scenario} gets {count} queries, the least for a submission")
    return plan


def _round(request: Request, model: str, implementation: str) -> str:
    if request.round_tag:
        chosen = rounds.load_round(request.round_tag)
        chosen.benchmark(model)  # refuses a model that the round lacks
        return chosen.name
    if implementation != "nvidia":
        return rounds.newest_round(model).name
    from mlc_mlperf.nvidia import releases

    family = benchmarks.benchmark(model).family
    if family not in releases.FAMILIES:
        raise RequestError(
            f"the built-in library has no NVIDIA implementation of `{model}`",
            hint=f"it has {', '.join(releases.FAMILIES)}; {COMMUNITY}",
        )
    return releases.default_round(family)


def _config_name(flags: dict[str, Any]) -> str:
    """Results that were tuned differently get folders of their own."""
    flags = _with_gpu_count(flags)
    tuned = [f"{name}_{flags[name]}" for name in CONFIG_FLAGS if name in flags]
    return "_".join(tuned) or "default_config"


def _described(flags: dict[str, Any]) -> dict[str, str]:
    flags = _with_gpu_count(flags)
    return {key: str(flags[name]) for name, key in DESCRIPTION_FLAGS.items() if name in flags}


def _with_gpu_count(flags: dict[str, Any]) -> dict[str, Any]:
    """A run on some of the GPUs is a smaller system, however they were chosen."""
    return {"num_gpus": len(flags["devices"].split(",")), **flags} if "devices" in flags else flags


def _with_kind(plan: RunPlan, request: Request) -> RunPlan:
    """Trial or official, on how much data, and for how long."""
    flags = request.flags
    brief = not plan.submission or request.has("short") or "test_query_count" in flags
    mode = flags.get("execution_mode", "test" if brief else "valid")
    asked = OFFICIAL_VARIATIONS & set(request.variations)
    official = bool(asked) or mode != "test" or plan.implementation != "reference"
    trial = request.has("trial") or not official
    if trial and plan.implementation != "reference":
        raise RequestError(
            f"`--implementation={plan.implementation}` runs only MLPerf's own model and data",
            hint="remove `_trial`, or the `--implementation` flag",
        )
    subset = plan.find_performance and not request.has("full") and not trial
    if "checkpoint" not in flags:
        request.refuse(("derived", "tokenizer"), "describes a checkpoint", "add `--checkpoint`")
    if trial and not {"checkpoint", "dataset"} & set(flags):
        request.refuse(("mirror",), "serves the official files", "add `_official`")
    if plan.benchmark.task == "imagenet":
        request.refuse(("tokenizer",), f"does not apply to {plan.model}", "choose a text model")
    return replace(
        plan,
        execution_mode=mode,
        trial=trial,
        short=request.has("short") or subset,
        checkpoint=locate(flags.get("checkpoint", ""), request.user_dir),
        dataset=flags.get("dataset", ""),
    )


def _with_scenarios(plan: RunPlan, request: Request) -> RunPlan:
    scenario = request.flags.get("scenario")
    if request.has("all-scenarios"):
        request.refuse(("scenario",), "contradicts `_all-scenarios`", "remove the variation")
    now = _scenarios_by_category(plan.rules)
    ever: dict[str, list[str]] = {}
    for each in rounds.all_rounds():
        if each.has(plan.model):
            ever.update(_scenarios_by_category(each.benchmark(plan.model)))
    offered = {**now, **{name: listed for name, listed in ever.items() if name not in now}}
    fitting = [name for name, listed in offered.items() if scenario in (None, *listed)]
    if not fitting:
        known = sorted({name for listed in offered.values() for name in listed})
        raise RequestError(
            f"{plan.model} has no {scenario} scenario", hint=f"it has {', '.join(known)}"
        )
    category = request.flags.get("category", fitting[0])
    if category not in offered:
        raise RequestError(
            f"{plan.model} is not in the {category} category",
            hint=f"write `--category={fitting[0]}`",
        )
    every = request.has("all-scenarios") or (plan.submission and not scenario)
    scenarios = offered[category] if every else [scenario or "Offline"]
    if category not in now or not set(scenarios) <= set(now[category]):
        what = f"{category} {scenario or 'category'}"
        problem = f"round {plan.round} has no {what} for {plan.model}"
        if plan.submission and plan.division == "closed":
            raise RequestError(problem, hint="choose another round, or `--division=open`")
        request.notes.append(f"{problem}, so this result cannot enter the closed division")
    if scenarios == ["SingleStream"] and plan.implementation == "reference":
        _check_one_at_a_time(request)
    return replace(plan, category=category, scenarios=scenarios)


def _check_one_at_a_time(request: Request) -> None:
    names = tuple(name for name in ("batch_size", "num_workers") if request.flags.get(name, 1) > 1)
    reason = "above 1 changes nothing in SingleStream, which sends one sample at a time"
    request.refuse(names, reason, "choose another `--scenario`")


def _scenarios_by_category(rules: rounds.Benchmark) -> dict[str, list[str]]:
    found = {}
    for category in ("edge", "datacenter"):
        # Where Server and Interactive are both optional, a submission needs one of the two.
        server = [name for name in rules.optional_scenarios(category) if name == "Server"]
        if required := rules.required_scenarios(category):
            found[category] = required + [name for name in server if name not in required]
    if len(found) == 2:
        found["datacenter,edge"] = list(dict.fromkeys(found["datacenter"] + found["edge"]))
    return found


def _with_work(plan: RunPlan, request: Request) -> RunPlan:
    modes = [PERFORMANCE, ACCURACY]
    if plan.find_performance or request.has("performance-only"):
        modes = [PERFORMANCE]
    elif request.has("accuracy-only"):
        modes = [ACCURACY]
    if request.has("compliance") and request.flags.get("compliance") is False:
        request.refuse(("compliance",), "contradicts `_compliance`", "remove the variation")
    usual = request.has("compliance") or (plan.submission and plan.division == "closed")
    tests = list(plan.rules.compliance) if request.flags.get("compliance", usual) else []
    if not tests and request.flags.get("compliance", request.has("compliance")):
        request.notes.append(f"{plan.model} has no compliance test in round {plan.round}")
    needed = {PERFORMANCE, ACCURACY} if "TEST01" in tests else {PERFORMANCE}
    if tests and not needed <= set(modes):
        raise RequestError(
            f"{tests[0]} is judged against the {' and '.join(sorted(needed))} runs",
            hint="remove the `_…-only` or `_find-performance` variation; finished runs are reused",
        )
    return replace(plan, modes=modes, compliance=tests)


def _with_counts(plan: RunPlan, request: Request) -> RunPlan:
    subset = plan.benchmark.dataset.short_samples if plan.short else 0
    if PERFORMANCE not in plan.modes:
        timed = ("min_duration", "min_query_count", "performance_sample_count")
        request.refuse(timed, "shapes a performance run", "remove `_accuracy-only`")
    if plan.execution_mode != "test":
        request.refuse(("test_query_count",), "is for test mode", "write `--execution_mode=test`")
        return replace(plan, sample_limit=subset)
    request.refuse(("min_query_count",), "is not for test mode", "write `--test_query_count`")
    own_data = plan.trial and not plan.dataset
    generates = plan.benchmark.generates
    usual = trial_data.DEFAULT_ARTICLES if own_data and generates else TEST_QUERIES
    count = request.flags.get("test_query_count", usual)
    whole = plan.find_performance or (own_data and not generates)
    if whole and (plan.find_performance or "test_query_count" not in request.flags):
        return replace(plan, query_count=count, sample_limit=subset)
    return replace(plan, query_count=count, sample_limit=min(count, subset or count))


def _with_targets(plan: RunPlan, request: Request) -> RunPlan:
    every = tuple(name for names in TARGET_FLAGS.values() for name in names)
    if plan.find_performance:
        request.refuse(every, "gives what `_find-performance` finds", "remove the variation")
    targets, used = {}, set()
    for scenario in plan.scenarios:
        name = next((name for name in TARGET_FLAGS[scenario] if name in request.flags), None)
        if name:
            targets[scenario] = request.flags[name]
            used.add(name)
    unused = tuple(name for name in every if name not in used)
    reason = f"is not a target of {' or '.join(plan.scenarios)}"
    request.refuse(unused, reason, f"write `--{TARGET_FLAGS[plan.scenarios[0]][0]}`")
    if PERFORMANCE not in plan.modes and "Server" not in targets:
        request.refuse(every, "shapes a performance run", "remove `_accuracy-only`")
    return replace(plan, targets=targets)


def _check_submission(plan: RunPlan, request: Request) -> None:
    if not plan.submission:
        request.refuse(SUBMISSION_FLAGS, "is for a submission", "add `_submission`")
    if not plan.submission or plan.division != "closed":
        return
    required = _scenarios_by_category(plan.rules)[plan.category]
    barriers = {
        "a trial": plan.trial and not (plan.checkpoint and plan.dataset),
        "a `_short` run": plan.short,
        f"a run in {plan.execution_mode} mode": plan.execution_mode != "valid",
        "a run that is shorter than the rules allow": plan.abridged,
        f"beam size {plan.beams}": plan.benchmark.beams not in (0, plan.beams),
        "a run without compliance tests": bool(plan.rules.compliance) and not plan.compliance,
        f"a result without all of {', '.join(required)}": plan.scenarios != required,
    }
    for what, applies in barriers.items():
        if applies:
            raise RequestError(
                f"{what} cannot enter a closed submission", hint="write `--division=open`"
            )
