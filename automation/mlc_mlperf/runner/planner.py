"""Turns the run script's flags and variations into a plan, refusing any that have no effect."""

from __future__ import annotations

import os
import platform
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.errors import RequestError
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.implementation import PROGRAM
from mlc_mlperf.runner import compliance, layout, provenance, released
from mlc_mlperf.runner.conf import MIN_QUERIES, query_count
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE, RunPlan
from mlc_mlperf.runner.plugin_choice import PluginChoice, choose_plugins
from mlc_mlperf.runner.request import RunRequest, absolute_if_local
from mlc_mlperf.runner.scenario_choice import closed_scenarios, with_scenarios
from mlc_mlperf.runner.system_flags import with_system
from mlc_mlperf.submission.files import BadFile, read_fields

TEST_QUERIES = 10
OFFICIAL_VARIATIONS = {"official", "full", "short", "find-performance", "submission"}
SUBMISSION_FLAGS = (
    *("submission_dir", "summary_dir", "tar", "run_checker", "official_checker"),
    *("preprocess_submission", "both_tiers"),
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
    "Interactive": ("interactive_target_qps", "target_qps", "server_target_qps"),
    "SingleStream": ("singlestream_target_latency", "target_latency"),
    "MultiStream": ("multistream_target_latency", "target_latency"),
}


def make_plan(request: RunRequest) -> RunPlan:
    flags = request.flags
    choice = choose_plugins(request)
    kinds = ("benchmark", "implementation", "device", "backend")
    plugins = {kind: part.plugin for kind in kinds if (part := getattr(choice, kind))}
    plan = RunPlan(
        plugins=plugins,
        round=_round(request, choice),
        framework=choice.framework,
        division=flags.get("division", "open"),
        submission=request.has("submission"),
        find_performance=request.has("find-performance"),
        batch_size=flags.get("batch_size", 0),
        threads=flags.get("threads", 0),
        users_python="python" in flags,
        config=_config_name(flags, plugins.values()),
        min_duration=flags.get("min_duration", 0.0),
        min_query_count=flags.get("min_query_count", 0),
        performance_sample_count=flags.get("performance_sample_count", 0),
        repeats=flags.get("repeats", 0),
        hw_name=flags.get("hw_name") or _default_hw_name(choice),
        description_fields=_description_fields(flags),
        results_dir=flags.get("results_dir", ""),
        clean=flags.get("clean", False),
        rerun=flags.get("rerun", False) or flags.get("clean", False),
    )
    for choose in (
        _with_model_and_data,
        with_system,
        with_scenarios,
        _with_modes,
        _with_counts,
        _with_targets,
    ):
        plan = choose(plan, request)
    _check_submission(plan, request)
    if plan.is_remote and not plan.submission:  # the server may have changed since the last run
        plan = replace(plan, rerun=True)
    for scenario in plan.scenarios:
        if (count := query_count(plan, scenario)) != plan.query_count:
            request.notes.append(f"{scenario} gets {count} queries, the minimum for a submission")
        loaded, required = plan.loaded_samples(scenario), plan.rules.performance_samples
        if loaded < required and not plan.trial:
            request.notes.append(
                f"{scenario} has only {loaded:,} samples, and the submission checker requires "
                f"{required:,} in a LoadGen run, so it will reject this result"
            )
        if 0 < plan.min_query_count < MIN_QUERIES.get(scenario, 0):
            request.notes.append(
                f"{scenario} is INVALID with fewer than {MIN_QUERIES[scenario]} queries, and "
                f"`--min_query_count` asks for only {plan.min_query_count}"
            )
    return plan


def _round(request: RunRequest, choice: PluginChoice) -> str:
    benchmark = choice.benchmark
    asked = request.round_tag or choice.implementation.defaults(benchmark).round
    if benchmark.is_custom and not any(
        each.has(benchmark.checker_name) for each in rounds.all_rounds()
    ):
        # The round then only selects LoadGen's version.
        return (rounds.load_round(asked) if asked else rounds.newest_round()).name
    chosen = rounds.load_round(asked) if asked else rounds.newest_round(benchmark.checker_name)
    chosen.benchmark(benchmark.checker_name)  # raises if the round lacks the model
    return chosen.name


def _config_name(flags: dict[str, Any], plugins: Iterable[Plugin]) -> str:
    """Name the tuning flags that were given, so that each tuning has its own results folder."""
    flags = _with_gpu_count(flags)
    tuned = {name: flags[name] for name in released.TUNING_FLAGS if name in flags}
    own = {name: value for plugin in plugins for name, value in plugin.tuning.items()}
    tuned |= {name: own[name] for name in sorted(own) if name not in tuned}
    parts = [f"{name}_{layout.short_name(value)}" for name, value in tuned.items()]
    return "_".join(parts) or "default_config"


def _default_hw_name(choice: PluginChoice) -> str:
    return "server" if choice.device.remote else os.environ.get("MLC_HOST_NAME") or platform.node()


def _description_fields(flags: dict[str, Any]) -> dict[str, str]:
    flags = _with_gpu_count(flags)
    given = {key: str(flags[name]) for name, key in DESCRIPTION_FLAGS.items() if name in flags}
    if "system_description" not in flags:
        return given
    path = Path(flags["system_description"])
    if not path.exists():
        raise RequestError(
            f"`--system_description`: there is no file `{path}`", hint="check the path"
        )
    try:
        fields = read_fields(path)
    except BadFile as error:
        hint = 'save it as UTF-8 JSON that holds one object, such as {"cooling": "air"}'
        problem = f"`--system_description`: `{path}` is {error.found}"
        raise RequestError(problem, hint=hint) from None
    _refuse_misspelt_keys(fields, path)
    # An empty value, as a blank template has, keeps what was detected.
    filled = {key: value for key, value in fields.items() if value not in (None, "")}
    return {key: layout.as_text(value) for key, value in filled.items()} | given


def _refuse_misspelt_keys(keys: Collection[str], path: Path) -> None:
    """A description may have any key, unless it looks like a typo of a known one that is absent."""
    from difflib import get_close_matches

    groups = (group for each in rounds.all_rounds() for group in each.system_fields.values())
    known = {key for group in groups for key in group}
    for key in sorted(set(keys) - known):
        if near := get_close_matches(key, known - set(keys), 1, cutoff=0.9):
            raise RequestError(
                f"`--system_description`: `{path}` has the unknown key `{key}`",
                hint=f"did you mean `{near[0]}`? To keep your key, add that one too",
            )


def _with_gpu_count(flags: dict[str, Any]) -> dict[str, Any]:
    """Derive `num_gpus` from `--devices`, so that both flags name the system the same way."""
    return {"num_gpus": len(flags["devices"].split(",")), **flags} if "devices" in flags else flags


def _with_model_and_data(plan: RunPlan, request: RunRequest) -> RunPlan:
    """Choose the execution mode, trial or official files, and the whole data set or a subset."""
    flags = request.flags
    brief = not plan.submission or request.has("short") or "test_query_count" in flags
    mode = flags.get("execution_mode", "test" if brief else "valid")
    asked = OFFICIAL_VARIATIONS & set(request.variations)
    implementation, benchmark = plan.implementation, plan.benchmark
    only_official = implementation.official_files and not implementation.receives("model")
    no_stand_in = bool(benchmark.ability) and not benchmark.trial
    trial = request.has("trial") or not (asked or mode != "test" or only_official or no_stand_in)
    if trial and only_official:
        raise RequestError(
            f"`--implementation={implementation.plugin.value}` runs only MLPerf's own model "
            "and data",
            hint="remove `_trial`, or the `--implementation` flag",
        )
    subset = plan.find_performance and not request.has("full") and not trial
    if "checkpoint" not in flags and not provenance.unverified_files(plan):
        request.refuse(
            ("derived", "tokenizer"),
            "applies only to a checkpoint that you give",
            "add `--checkpoint`",
        )
    if trial and not {"checkpoint", "dataset"} & set(flags):
        request.refuse(("mirror",), "applies only to the official files", "add `_official`")
    if benchmark.ability and not benchmark.uses_tokenizer:
        request.refuse(("tokenizer",), f"does not apply to {plan.model}", "choose a text model")
    # For a remote server, mlcrun fetches only the model's tokenizer.
    checkpoint = flags.get("checkpoint") or (flags.get("tokenizer") if plan.is_remote else "")
    return replace(
        plan,
        execution_mode=mode,
        trial=trial,
        short=request.has("short") or subset,
        checkpoint=absolute_if_local(checkpoint or "", request.user_dir),
        dataset=flags.get("dataset", ""),
        derived=flags.get("derived", False),
    )


def _with_modes(plan: RunPlan, request: RunRequest) -> RunPlan:
    """Choose which runs to make: performance, accuracy and compliance tests."""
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
    compliance.check_can_judge(plan, tests)
    needed = {PERFORMANCE, ACCURACY} if "TEST01" in tests else {PERFORMANCE}
    if tests and not needed <= set(modes):
        raise RequestError(
            f"{tests[0]} is judged against the {' and '.join(sorted(needed))} runs",
            hint="remove the `_…-only` or `_find-performance` variation; finished runs are reused",
        )
    if ACCURACY in modes and not plan.trial and not plan.grades_every_sample:
        flag = plan.benchmark.scoring.whole_with
        request.notes.append(f"without `--{flag}`, some samples will not be graded")
    return replace(plan, modes=modes, compliance=tests)


def _with_counts(plan: RunPlan, request: RunRequest) -> RunPlan:
    plan = _with_limits(plan, request)
    if plan.implementation.runner == PROGRAM and not plan.implementation.receives("sample_limit"):
        return replace(plan, sample_limit=0)
    return plan


def _with_limits(plan: RunPlan, request: RunRequest) -> RunPlan:
    """Choose the number of queries in test mode, and how many samples of the data are used."""
    dataset, trial = plan.benchmark.dataset, plan.benchmark.trial
    subset = dataset.short_samples if dataset and plan.short else 0
    if PERFORMANCE not in plan.modes:
        timed = ("min_duration", "min_query_count", "performance_sample_count", "repeats")
        request.refuse(timed, "applies only to a performance run", "remove `_accuracy-only`")
    if plan.execution_mode != "test":
        request.refuse(
            ("test_query_count",), "applies only in test mode", "write `--execution_mode=test`"
        )
        return replace(plan, sample_limit=subset)
    request.refuse(
        ("min_query_count",), "does not apply in test mode", "write `--test_query_count`"
    )
    stand_in = trial if plan.trial and not plan.dataset else None
    count = request.flags.get("test_query_count", (stand_in and stand_in.samples) or TEST_QUERIES)
    whole = plan.find_performance or (stand_in is not None and not stand_in.samples)
    if whole and (plan.find_performance or "test_query_count" not in request.flags):
        return replace(plan, query_count=count, sample_limit=subset)
    return replace(plan, query_count=count, sample_limit=min(count, subset or count))


def _with_targets(plan: RunPlan, request: RunRequest) -> RunPlan:
    every = tuple(name for names in TARGET_FLAGS.values() for name in names)
    if plan.find_performance:
        request.refuse(
            every, "sets the target that `_find-performance` would measure", "remove the variation"
        )
    targets, used = {}, set()
    for scenario in plan.scenarios:
        names = TARGET_FLAGS[scenario]
        if scenario == "Interactive" and "Server" in plan.scenarios:
            names = names[:-1]  # `--server_target_qps` then applies to Server alone
        name = next((name for name in names if name in request.flags), None)
        if name:
            targets[scenario] = request.flags[name]
            used.add(name)
    unused = tuple(name for name in every if name not in used)
    reason = f"is not a target of {' or '.join(plan.scenarios)}"
    request.refuse(unused, reason, f"write `--{TARGET_FLAGS[plan.scenarios[0]][0]}`")
    if PERFORMANCE not in plan.modes and targets.keys().isdisjoint(rounds.SERVERS):
        request.refuse(every, "applies only to a performance run", "remove `_accuracy-only`")
    return replace(plan, targets=targets)


def _check_submission(plan: RunPlan, request: RunRequest) -> None:
    if not plan.submission:
        request.refuse(SUBMISSION_FLAGS, "applies only to a submission", "add `_submission`")
        return
    if not plan.is_in_round:
        raise RequestError(
            f"{plan.model} is not an MLPerf benchmark, so it cannot enter a submission",
            hint="remove `_submission`; a variant of one of MLPerf's can enter the open division "
            "if its facts name that one as `checker_name`",
        )
    round = rounds.load_round(plan.round)
    if request.flags.get("both_tiers") and not round.other_tiers(plan.rules.name):
        reason = f"has no effect: {plan.model} has one accuracy tier in round {plan.round}"
        request.refuse(("both_tiers",), reason, "choose another round")
    # A user's own data may have no sample that needs the flag, so the open division allows it.
    if not plan.grades_every_sample and (plan.division == "closed" or not plan.dataset):
        flag = f"`--{plan.benchmark.scoring.whole_with}`"
        raise RequestError(
            f"a submission needs the overall score, which {plan.model} has only with {flag}",
            hint=f"add {flag}",
        )
    if plan.division != "closed":
        return
    required = closed_scenarios(plan.rules, plan.category, "Interactive" in plan.scenarios)
    disqualifiers = {
        "a benchmark of your own": plan.benchmark.is_custom,
        "a run on files that mlcrun cannot check, without `--derived`,": bool(
            provenance.unverified_parts(plan)
        ),
        "a trial": plan.trial and not (plan.checkpoint and plan.dataset),
        "a `_short` run": plan.short,
        f"a run in {plan.execution_mode} mode": plan.execution_mode != "valid",
        "a run that is shorter than the rules allow": plan.is_shorter_than_rules,
        f"a run on fewer than {plan.rules.performance_samples} different samples": (
            0 < plan.performance_sample_count < plan.rules.performance_samples
        ),
        f"beam size {plan.beams}": plan.benchmark.beams not in (0, plan.beams),
        "a run without compliance tests": bool(plan.rules.compliance) and not plan.compliance,
        f"a result without all of {', '.join(required)}": not set(required) <= set(plan.scenarios),
    }
    for what, applies in disqualifiers.items():
        if applies:
            raise RequestError(
                f"{what} cannot enter a closed submission", hint="write `--division=open`"
            )
