"""Builds the settings that LoadGen reads: user.conf, and a compliance test's audit.config."""

from __future__ import annotations

import math
from collections.abc import Mapping

from mlc_mlperf.rounds import SERVERS, STREAMS, load_round
from mlc_mlperf.runner.plan import REQUIRED_DURATION, RunPlan

Settings = dict[str, float]

# With fewer queries, LoadGen cannot estimate the latency percentile, and the run is INVALID.
MIN_QUERIES = {**dict.fromkeys(SERVERS, 460), "SingleStream": 64, "MultiStream": 662}
AUDIT_SEED = 720381539243781796  # every submitter uses this one
PERFORMANCE_ONLY = 2


def missing_rules(plan: RunPlan, scenario: str) -> Settings:
    """Return the rules that the round's LoadGen lacks in its built-in mlperf.conf.

    It lacks a user's benchmark, and may lack a scenario that only another round has. LoadGen would
    then apply its default bound of 10 ms.
    """
    rules = plan.rules_of_server(scenario) if scenario in SERVERS else plan.rules
    is_rounds_own = rules is plan.rules and plan.benchmark.loadgen_name == rules.loadgen_key
    if is_rounds_own and rules.in_scenario(scenario).in_mlperf_conf:
        return {}
    settings: Settings = {"use_token_latencies": 1} if rules.token_latencies else {}
    if plan.is_in_round:
        settings["sample_concatenate_permutation"] = int(plan.issues_whole_passes)
        settings["performance_sample_count_override"] = plan.loaded_samples(scenario)
    if scenario == "Offline":
        settings["min_query_count"] = rules.offline_samples
    if scenario in SERVERS:  # LoadGen reads these as whole milliseconds
        bounds = rules.latency_bounds_ms(scenario)
        settings |= {key: max(1, int(ms)) for key, ms in bounds.items()}
    return settings


def performance_settings(plan: RunPlan, scenario: str, target: float) -> Settings:
    settings = target_settings(plan, scenario, target)
    if plan.execution_mode == "test":
        return {
            **fixed_count_settings(scenario, query_count(plan, scenario), plan.duration),
            **settings,
        }
    if scenario in SERVERS:
        settings["min_query_count"] = MIN_QUERIES[scenario]
    if scenario == "Offline" and plan.rules.offline_samples:  # mlperf.conf omits some models
        settings["min_query_count"] = _offline_samples(plan)
    if plan.duration != REQUIRED_DURATION:
        settings["min_duration"] = round(plan.duration * 1000)
    if plan.duration < REQUIRED_DURATION:
        share = plan.duration / REQUIRED_DURATION
        least = MIN_QUERIES.get(scenario) or math.ceil(plan.rules.offline_samples * share)
        settings["min_query_count"] = least
    if plan.min_query_count:
        settings["min_query_count"] = plan.min_query_count
    if plan.is_shorter_than_rules:
        settings["sample_concatenate_permutation"] = 0
    return settings


def _offline_samples(plan: RunPlan) -> int:
    """Return Offline's minimum number of samples.

    A trial needs only one, which can save hours, in rounds whose open division has no minimum.
    """
    counted_in_open = load_round(plan.round).rules.offline_samples_in_open
    is_exempt = plan.trial and not plan.dataset and not counted_in_open
    return 1 if is_exempt else plan.rules.offline_samples


def query_count(plan: RunPlan, scenario: str) -> int:
    """Return the number of queries in test mode.

    For a submission, a stream scenario gets at least enough to report its latency.
    """
    if plan.query_count and plan.submission and scenario in STREAMS:
        return max(plan.query_count, MIN_QUERIES[scenario])
    return plan.query_count


def fixed_count_settings(scenario: str, queries: int, seconds: float = 0.0) -> Settings:
    """Return settings for exactly `queries` queries (in Offline, samples).

    If `seconds` is given, the run also lasts at least that long.
    """
    if scenario != "Offline":
        queries = max(queries, 2)  # LoadGen works out rates from the gaps between queries
    settings: Settings = {
        "min_duration": round(seconds * 1000),
        "min_query_count": queries,
        # Otherwise LoadGen rounds the count up to whole passes over the data set.
        "sample_concatenate_permutation": 0,
    }
    if scenario in STREAMS and not seconds:  # in Server, reaching this limit is logged as an error
        settings["max_query_count"] = queries
    return settings


def target_settings(plan: RunPlan, scenario: str, target: float) -> Settings:
    settings: Settings = {"target_latency" if scenario in STREAMS else "target_qps": target}
    loaded = plan.performance_sample_count
    if not loaded and 0 < plan.sample_limit < plan.rules.performance_samples:
        loaded = plan.sample_limit
    if loaded:
        settings["performance_sample_count_override"] = loaded
    return settings


def audit_settings(plan: RunPlan, test: str, loaded: int) -> Settings:
    """Return a compliance test's audit.config. `loaded` is the number of samples in memory."""
    sampled = {"accuracy_log_rng_seed": AUDIT_SEED}
    if audit := plan.benchmark.audits.get(test):
        return {
            "mode": PERFORMANCE_ONLY,
            **sampled,
            # At least as many as are issued, so that every answer is logged.
            "accuracy_log_sampling_target": max(audit.samples, loaded),
            "min_query_count": min(audit.samples, loaded),
            "min_duration": 0,
            "performance_issue_unique": 1,
            "sample_concatenate_permutation": 0,
        }
    queries = max(plan.query_count, 2) if plan.execution_mode == "test" else 100
    by_test: dict[str, Settings] = {
        "TEST01": {**sampled, "accuracy_log_sampling_target": 4096},
        "TEST04": {  # LoadGen does not check that the repeated sample is loaded
            "performance_issue_unique": 0,
            "performance_issue_same": 1,
            "performance_issue_same_index": min(3, loaded - 1),
        },
        "TEST05": {"test05": 1},
        "TEST06": {
            **sampled,
            "accuracy_log_sampling_target": 100,
            "min_query_count": queries,
            "min_duration": 0,
            "sample_concatenate_permutation": 0,
        },
    }
    return {"mode": PERFORMANCE_ONLY, **by_test[test]}


def conf_text(model: str, scenario: str, settings: Mapping[str, float], comment: str = "") -> str:
    """Format settings for LoadGen, which silently ignores a line without spaces around `=`."""
    lines = [f"# {line}" for line in comment.splitlines()]
    lines += [
        f"{model}.{scenario}.{key} = {format_number(value)}" for key, value in settings.items()
    ]
    return "\n".join(lines) + "\n"


def format_number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6f}".rstrip("0").rstrip(".")
