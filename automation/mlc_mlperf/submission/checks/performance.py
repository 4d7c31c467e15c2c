"""Rules for a performance run, whether the submitted one or a compliance test's, and its score."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from mlc_mlperf.logs import ACCURACY, DETAIL, NS_PER_MS, SUMMARY, DetailLog, LogError
from mlc_mlperf.rounds import SAMPLES_PER_QUERY, STREAMS, all_rounds, loadgen_scenario
from mlc_mlperf.submission.checks.system import is_true
from mlc_mlperf.submission.findings import Findings, quoted
from mlc_mlperf.submission.log_completeness import expect_whole_summary
from mlc_mlperf.submission.verdict import Result

# For each scenario that can be inferred, the scenarios that it can be inferred from, best first.
INFERRED_FROM = {"Offline": ("MultiStream", "SingleStream"), "MultiStream": ("SingleStream",)}
TOKEN_KEYS = {
    "ttft": "result_first_token_99.00_percentile_latency_ns",
    "tpot": "result_time_per_output_token_99.00_percentile_ns",
}
FIX_SETTING = "correct the setting in user.conf, or remove its line, and repeat the run"
RUN_LONGER = "repeat the run with --execution_mode=valid, or correct the setting in user.conf"
LOWER_RATE = "lower the target rate and repeat the run"


def check_performance(result: Result, folder: Path, findings: Findings) -> DetailLog | None:
    """Check the submitted run, record its score in `result`, and return its log if readable."""
    has_power = (folder.parent / "power").exists()
    log = check_run(result, folder, findings, result.place.round.seeds, has_power=has_power)
    if log is not None:
        with findings.unreadable_as("performance/log"):
            result.logged_scenario = log.scenario
            result.inferred = log.scenario != loadgen_scenario(result.scenario)
            if _fits_scenario(result, log):
                result.score = _score(result, log)
    return log


def check_run(
    result: Result,
    folder: Path,
    findings: Findings,
    seeds: Mapping[str, int],
    has_power: bool = False,
) -> DetailLog | None:
    required = (SUMMARY, DETAIL, "spl.txt") if has_power else (SUMMARY, DETAIL)
    present = findings.expect_files(folder, "performance/files", required, [ACCURACY])
    if SUMMARY in present:
        with findings.unreadable_as("performance/log"):
            expect_whole_summary(folder / SUMMARY)
    if DETAIL not in present:
        return None
    with findings.unreadable_as("performance/log"):
        log = findings.read_log(folder / DETAIL, "performance")
        if "result_validity" not in log.values:
            raise LogError(log.path, "no result", "the whole log of a finished performance run")
        for check in (_check_verdict, _check_scenario, _check_size, _check_latency, _check_modes):
            with findings.unreadable_as("performance/log"):
                check(result, log, findings)
        check_seeds(result, log.path, log.seeds(), seeds, findings)
        return log
    return None


def check_seeds(
    result: Result,
    path: str,
    used: Mapping[str, object],
    seeds: Mapping[str, int],
    findings: Findings,
) -> None:
    wrong = [name for name in used if used[name] != seeds[name]]
    if not wrong:
        return
    fix = f"repeat the run with mlcommons-loadgen {result.place.round.loadgen}"
    for other in all_rounds():
        if other.name != result.place.round.name and used.items() <= other.seeds.items():
            fix += f", or give --version={other.name}, whose seeds these are"
    shown, wanted = (", ".join(f"{n} = {quoted(each[n])}" for n in wrong) for each in (used, seeds))
    findings.add(path, "performance/seed", shown, wanted, fix)


def check_duration(result: Result, path: str, milliseconds: float, findings: Findings) -> None:
    least = result.benchmark.min_duration_ms
    if milliseconds < least:
        shown = f"min_duration = {milliseconds} ms"
        fix = "repeat the run with --execution_mode=valid"
        if result.place.is_open and not findings.short_run:
            fix += "; for a rehearsal, --short_run makes this a warning"
        findings.add(path, "performance/duration", shown, f"at least {least} ms", fix)


def check_token_latency(
    result: Result, path: str, name: str, p99: float, findings: Findings
) -> None:
    bound = result.benchmark.token_latency_ns[result.scenario][name]
    if p99 >= bound:
        shown = f"{name} = {p99} ns at the 99th percentile"
        findings.add(path, f"performance/{name}", shown, f"under {bound} ns", LOWER_RATE)


def _check_verdict(result: Result, log: DetailLog, findings: Findings) -> None:
    if not log.valid:
        reason = " ".join(str(log.get("result_invalid_reason", "")).split())
        fix = f"repeat the run. {reason or f'{SUMMARY} says why it is invalid'}"
        findings.add(log.path, "performance/valid", log["result_validity"], "VALID", fix)
    if log.scenario != "Offline" and not log.get("early_stopping_met"):
        wanted = "enough queries for the latency estimate"
        findings.add(log.path, "performance/early-stopping", "not met", wanted, "run for longer")


def _check_scenario(result: Result, log: DetailLog, findings: Findings) -> None:
    if not _fits_scenario(result, log):
        fix = "move the run to its own scenario's folder"
        findings.add(
            log.path, "performance/scenario", log.scenario, loadgen_scenario(result.scenario), fix
        )


def _check_size(result: Result, log: DetailLog, findings: Findings) -> None:
    benchmark, place = result.benchmark, result.place
    check_duration(result, log.path, log.number("effective_min_duration_ms"), findings)
    minimums = [("samples", "performance_sample_count", benchmark.performance_samples)]
    if log.scenario == "Offline":
        minimums.append(("offline-samples", "min_query_count", 1))
        if place.round.rules.offline_samples_in_open or not place.is_open:
            minimums.append(("offline-samples", "samples_per_query", benchmark.offline_samples))
    for rule, key, least in minimums:
        if (value := log.number(f"effective_{key}")) < least:
            shown = f"{key} = {value}"
            findings.add(log.path, f"performance/{rule}", shown, f"at least {least}", RUN_LONGER)


def _check_latency(result: Result, log: DetailLog, findings: Findings) -> None:
    bound = result.benchmark.latency_ns.get(log.scenario)
    if bound and (target := log.number("effective_target_latency_ns")) > bound:
        shown = f"target_latency = {target} ns"
        findings.add(log.path, "performance/latency", shown, f"at most {bound} ns", FIX_SETTING)
    if not result.benchmark.token_latencies:
        return
    if not log.get("requested_use_token_latencies"):
        findings.add(log.path, "performance/tokens", "use_token_latencies = 0", "1", FIX_SETTING)
        return
    for name in result.benchmark.token_latency_ns.get(result.scenario, ()):
        check_token_latency(result, log.path, name, log.number(TOKEN_KEYS[name]), findings)


def _check_modes(result: Result, log: DetailLog, findings: Findings) -> None:
    place = result.place
    is_required = place.round.rules.equal_issue_in_open or not place.is_open
    key = "sample_concatenate_permutation"
    if is_required and result.benchmark.equal_issue and not log.get(f"effective_{key}"):
        findings.add(log.path, "performance/equal-issue", f"{key} = 0", "1", FIX_SETTING)
    name = str(log.get("sut_name"))
    if is_true(result.system.description.get("is_network")) and "Network SUT" not in name:
        wanted, fix = 'a name with "Network SUT" in it', "rename the SUT and repeat the run"
        findings.add(log.path, "performance/network", quoted(name), wanted, fix)


def _fits_scenario(result: Result, log: DetailLog) -> bool:
    """Whether the log is of the result's scenario, or of one that it may be inferred from."""
    if log.scenario == loadgen_scenario(result.scenario):
        return True
    may_infer = (
        "edge" in result.system.category or not result.place.round.rules.inference_on_edge_only
    )
    return may_infer and log.scenario in INFERRED_FROM.get(result.scenario, ())


def _score(result: Result, log: DetailLog) -> float:
    if not result.inferred:
        keys = {**result.place.round.score_keys, **result.benchmark.score_keys}
        score = _positive(log, keys[log.scenario])
        return score / NS_PER_MS if log.scenario in STREAMS else score
    if result.scenario == "MultiStream":
        latency = _positive(log, "early_stopping_latency_ms")  # "ms" is multistream; this is in ns
        return latency * SAMPLES_PER_QUERY["MultiStream"] / NS_PER_MS
    if log.scenario == "SingleStream":
        return _positive(log, "result_qps_without_loadgen_overhead")
    mean_ms = _positive(log, "result_mean_query_latency_ns") / NS_PER_MS
    return _positive(log, "effective_samples_per_query") * 1000 / mean_ms


def _positive(log: DetailLog, key: str) -> float:
    if log.number(key) <= 0:
        raise LogError(log.path, f"`{key}` = {log[key]}", "more than 0, from a longer run")
    return float(log.number(key))
