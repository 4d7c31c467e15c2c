"""Rules for a run against an inference endpoint, which has JSON reports in place of logs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mlc_mlperf.logs import NS_PER_MS, is_number
from mlc_mlperf.submission.checks.accuracy import DECIMAL, check_dataset_size, check_target
from mlc_mlperf.submission.checks.performance import (
    LOWER_RATE,
    check_duration,
    check_seeds,
    check_token_latency,
)
from mlc_mlperf.submission.files import BadFile, read_yaml
from mlc_mlperf.submission.findings import Findings, quoted
from mlc_mlperf.submission.verdict import Result

PERFORMANCE_REPORT = "performance/result_summary.json"
ACCURACY_REPORT = "accuracy/accuracy_results.json"
SEED_KEYS = {
    "sample_index_rng_seed": "dataloader_random_seed",
    "schedule_rng_seed": "scheduler_random_seed",
}
AUDITS = {
    "TEST01": "accuracy_in_performance_test",
    "TEST04": "output_caching_test",
    "TEST06": "consistency_output_test",
    "TEST07": "accuracy_in_performance_full_test",
    "TEST08": "accuracy_in_performance_dlrmv3_test",
}
REQUIRED_AUDITS = ("TEST04",)
AGAIN = "repeat the run"


class EndpointDocument:
    """A JSON or YAML file of an endpoint run, with lookups whose errors name the file."""

    def __init__(self, path: Path, data: Any) -> None:
        self.path = path
        self.data = data

    def get(self, *keys: str | int) -> Any:
        value = self.data
        try:
            for key in keys:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def number(self, *keys: str | int) -> float:
        value = self.get(*keys)
        if is_number(value):
            return value
        shown = f"`{'.'.join(map(str, keys))}` = {quoted(value)}"
        raise BadFile(self.path, shown, "a number", AGAIN)


def check_endpoint_run(result: Result, config: Path, findings: Findings) -> None:
    place = result.place
    if result.benchmark.endpoints is None:
        names = [name for name, each in place.round.benchmarks.items() if each.endpoints]
        wanted = f"a model with endpoint runs in {place.round.name}: {', '.join(names) or 'none'}"
        shown = f"an endpoint run of {result.benchmark.name}"
        findings.add(config, "coverage/endpoint", shown, wanted, "run it under LoadGen")
        return
    with findings.unreadable_as("performance/log"):
        _check_settings(result, EndpointDocument(config, read_yaml(config)), findings)
    with findings.unreadable_as("performance/log"):
        path = place.results / PERFORMANCE_REPORT
        summary = EndpointDocument(path, findings.read_object(path, "performance"))
        _check_performance(result, summary, findings)
        _check_output_length(result, summary, findings)
    with findings.unreadable_as("accuracy/files"):
        path = place.results / ACCURACY_REPORT
        _check_accuracy(
            result, EndpointDocument(path, findings.read_object(path, "accuracy")), findings
        )
    for test in () if place.is_open else result.benchmark.compliance:
        with findings.unreadable_as("compliance/files"):
            _check_audit(result, test, findings)


def _check_settings(result: Result, config: EndpointDocument, findings: Findings) -> None:
    path = str(config.path)
    result.logged_scenario = str(config.get("type"))
    wanted = "offline" if result.scenario == "Offline" else "online"
    if result.logged_scenario.lower() not in (wanted, result.scenario.lower()):
        fix = "move the run to its own scenario's folder"
        findings.add(
            path, "performance/scenario", f"type {quoted(config.get('type'))}", wanted, fix
        )
    used = {name: config.get("settings", "runtime", key) for name, key in SEED_KEYS.items()}
    check_seeds(result, path, used, result.place.round.seeds, findings)
    check_duration(result, path, config.number("settings", "runtime", "min_duration_ms"), findings)


def _check_performance(result: Result, summary: EndpointDocument, findings: Findings) -> None:
    path = str(summary.path)
    if failed := summary.get("n_samples_failed"):
        findings.add(path, "performance/valid", f"{failed} failed samples", "none", AGAIN)
    if summary.get("complete") is False:
        findings.add(path, "performance/valid", "an unfinished run", "a complete one", AGAIN)
    if result.is_stream:
        result.score = summary.number("latency", "avg") / NS_PER_MS
    elif result.scenario == "Offline":
        seconds = max(summary.number("duration_ns"), 1) / 1e9
        result.score = summary.number("n_samples_issued") / seconds
    else:
        result.score = float(summary.number("qps"))
    if result.score <= 0:
        findings.add(path, "performance/valid", f"a score of {result.score}", "more than 0", AGAIN)
    for name in result.benchmark.token_latency_ns.get(result.scenario, ()):
        p99 = summary.number(name, "early_stopping_percentiles", "99.0")
        check_token_latency(result, path, name, p99, findings)
    bound = result.benchmark.latency_ns.get(result.scenario)
    if bound and not result.benchmark.token_latencies:
        p99 = summary.number("latency", "early_stopping_percentiles", "99.0")
        if p99 > bound:
            findings.add(
                path, "performance/latency", f"{p99} ns", f"at most {bound} ns", LOWER_RATE
            )


def _check_output_length(result: Result, summary: EndpointDocument, findings: Findings) -> None:
    limits = (result.benchmark.endpoints or {}).get("mean_output_tokens")
    if not limits or result.place.is_open:
        return
    mean = summary.number("output_sequence_lengths", "avg")
    result.tests["TEST09"] = "passed" if limits[0] <= mean <= limits[1] else "failed"
    if result.tests["TEST09"] == "failed":
        shown, wanted = f"{mean} tokens per answer", f"{limits[0]} to {limits[1]}"
        findings.add(summary.path, "compliance/output-length", shown, wanted, AGAIN)


def _check_accuracy(result: Result, report: EndpointDocument, findings: Findings) -> None:
    score = report.get("accuracy_scores", 0, "score")
    if score is None:
        raise BadFile(report.path, "no score", "`accuracy_scores` with a `score`", AGAIN)
    scores = score if isinstance(score, dict) else {"": score}
    result.accuracy = {name: str(value) for name, value in scores.items()}
    entries = [EndpointDocument(report.path, entry) for entry in report.get("accuracy_scores")]
    count = sum(
        _sample_count(entry) for entry in entries if entry.get("dataset_type") in (None, "accuracy")
    )
    check_dataset_size(result, report.path, count, findings)
    if not result.place.is_open:
        _check_targets(result, report.path, findings)


def _sample_count(entry: EndpointDocument) -> float:
    if entry.get("total_samples") is None:
        return entry.number("response_counts", "issued")
    return entry.number("total_samples")


def _check_targets(result: Result, path: Path, findings: Findings) -> None:
    """Check the accuracy targets. A miss is a warning where MLCommons' checker ignores it."""
    is_enforced = bool((result.benchmark.endpoints or {}).get("accuracy_binds"))
    values = {name.lower(): value for name, value in result.accuracy.items()}
    for index, metric in enumerate(result.benchmark.accuracy_min):
        keys = [metric.lower(), *(("", "f1", "score", "accuracy") if index == 0 else ())]
        value = next((values[key] for key in keys if key in values), "")
        if DECIMAL.fullmatch(value):
            check_target(result, path, metric, value, findings, is_enforced)
        elif is_enforced:
            findings.add(path, "accuracy/metric", f"no {metric}", "a number", "score the run again")


def _check_audit(result: Result, test: str, findings: Findings) -> None:
    if test not in AUDITS:
        return
    path = result.place.compliance / "audit" / f"audit_{AUDITS[test]}.json"
    if not path.exists() and test not in REQUIRED_AUDITS:
        return
    result.tests[test] = "failed" if path.exists() else "missing"
    audit = findings.read_object(path, "compliance")
    if audit.get("test") == AUDITS[test] and audit.get("passed"):
        result.tests[test] = "passed"
    else:
        shown = quoted({key: audit.get(key) for key in ("test", "passed")})
        findings.add(
            path, "compliance/verdict", shown, f"a pass of {AUDITS[test]}", "repeat the test"
        )
