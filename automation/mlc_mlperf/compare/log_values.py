"""Reading a performance run from a detailed log, a summary or an endpoint report.

The values always have the keys of LoadGen's detailed log.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from mlc_mlperf.logs import MARKER, LogError, is_number, read_detail
from mlc_mlperf.rounds import SAMPLES_PER_QUERY, STREAMS
from mlc_mlperf.submission.checks.endpoints import PERFORMANCE_REPORT, EndpointDocument
from mlc_mlperf.submission.files import BadFile, read_object, read_text

Values = dict[str, Any]
SAMPLE_COUNT = "qsl_reported_total_count"  # the size of the data set
REPEATS_ONE_SAMPLE = "effective_performance_issue_same"  # as TEST04 does
PERCENTILES = (50, 90, 99)
# For each kind of latency: the key of a percentile in the detailed log, and its name in a summary.
LATENCIES = {
    "Latency": ("result_{}.00_percentile_latency_ns", "latency"),
    "First token": ("result_first_token_{}.00_percentile_latency_ns", "first token latency"),
    "Per token": ("result_time_per_output_token_{}.00_percentile_ns", "time to output token"),
}
_PER_QUERY = "result_{}.00_percentile_per_query_latency_ns"  # what MultiStream is judged by
_SUMMARY_KEYS = {
    "Scenario": "effective_scenario",
    "Mode": "effective_test_mode",
    "Result is": "result_validity",
    "Samples per second": "result_samples_per_second",
    "Tokens per second": "result_tokens_per_second",
    "Tokens per second (inferred)": "result_inferred_tokens_per_second",
    "Completed samples per second": "result_completed_samples_per_sec",
    "Completed tokens per second": "result_completed_tokens_per_second",
    "Completed tokens per second (inferred)": "result_inferred_completed_tokens_per_second",
    "QPS w/o loadgen overhead": "result_qps_without_loadgen_overhead",
    "Mean latency (ns)": "result_mean_latency_ns",
    "samples_per_query": "effective_samples_per_query",
    "target_qps": "effective_target_qps",
    "target_latency (ns)": "effective_target_latency_ns",
    "performance_issue_same": REPEATS_ONE_SAMPLE,
    "min_duration (ms)": "effective_min_duration_ms",
    "min_query_count": "effective_min_query_count",
    "performance_sample_count": "effective_performance_sample_count",
    "qsl_rng_seed": "effective_qsl_rng_seed",
    **{
        f"{percent}.00 percentile {words} (ns)": key.format(percent)
        for key, words in LATENCIES.values()
        for percent in PERCENTILES
    },
}
_ESTIMATE = re.compile(r"Early stopping [\d.]+th percentile estimate: (\d+)")


def read_values(path: Path) -> Values:
    """Return a performance run's values, or {} for the log of an accuracy run."""
    if path.name == Path(PERFORMANCE_REPORT).name:
        return _endpoint_values(path)
    values = _detail_values(path) if _is_detailed(path) else _summary_values(path)
    if "accuracy" in str(values.get("effective_test_mode")).lower():
        return {}
    if not (values.get("result_validity") and values.get("effective_scenario")):
        raise LogError(path, "no result", "the whole log of a finished performance run")
    return values


def positive(values: Values, key: str) -> float:
    """Return the value under `key`, or 0 if it is missing or not a positive number."""
    value = values.get(key)
    return float(value) if is_number(value) and value > 0 else 0.0


def as_scenario(values: Values, scenario: str) -> Values:
    """Convert a stream's values to those of `scenario`, which the rules allow to be inferred."""
    logged = values["effective_scenario"]
    if logged not in STREAMS or logged == scenario:
        return values
    inferred = {key: value for key, value in values.items() if "latency_ns" not in key}
    size = SAMPLES_PER_QUERY["MultiStream"]
    if scenario == "MultiStream":
        inferred["early_stopping_latency_ms"] = size * positive(values, "early_stopping_latency_ms")
    elif logged == "SingleStream":
        inferred["result_samples_per_second"] = values.get("result_qps_without_loadgen_overhead")
    elif mean := positive(values, "result_mean_latency_ns"):
        inferred["result_samples_per_second"] = size * 1e9 / mean
    return inferred


def _is_detailed(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return MARKER.encode() in file.read(1 << 16) or "detail" in path.name.lower()
    except OSError as error:
        raise BadFile(path, f"an unreadable file ({error.strerror})", "LoadGen's log") from None


def _detail_values(path: Path) -> Values:
    log = read_detail(path)
    values = {key: value for key, value in log.values.items() if not isinstance(value, list | dict)}
    if values.get("effective_scenario") == "MultiStream":
        for percent in PERCENTILES:
            key = LATENCIES["Latency"][0].format(percent)
            values[key] = values.get(_PER_QUERY.format(percent))
        values["result_mean_latency_ns"] = values.get("result_mean_query_latency_ns")
    return values


def _summary_values(path: Path) -> Values:
    text = read_text(path)
    values: Values = {}
    for line in text.splitlines():
        name, _, word = (part.strip() for part in line.partition(":"))
        if name in _SUMMARY_KEYS:
            values.setdefault(_SUMMARY_KEYS[name], _number_or_text(word))
    if not values and "encountered during test" in text:  # all that an accuracy run writes here
        return {"effective_test_mode": "AccuracyOnly"}
    scenario = str(values.get("effective_scenario", "")).replace(" ", "")
    values["effective_scenario"] = scenario
    if scenario in STREAMS:
        keys = ["early_stopping_latency_ss"] if scenario == "SingleStream" else []
        estimates = map(int, _ESTIMATE.findall(text))
        values.update(zip([*keys, "early_stopping_latency_ms"], estimates, strict=False))
    return values


def _number_or_text(word: str) -> float | str:
    if re.fullmatch(r"[0-9]{1,20}", word):
        return int(word)  # Seeds are too large for a float.
    try:
        return float(word)
    except ValueError:
        return word


def _endpoint_values(path: Path) -> Values:
    report = EndpointDocument(path, read_object(path))
    rate = report.number("n_samples_issued") * 1e9 / max(report.number("duration_ns"), 1)
    is_whole = report.get("complete") is not False and not report.get("n_samples_failed")
    values = {
        "effective_scenario": "",
        "result_validity": "VALID" if is_whole else "INVALID",
        "result_samples_per_second": rate,
        "result_completed_samples_per_sec": report.get("qps"),
        "result_tokens_per_second": report.get("tps"),
        "result_completed_tokens_per_second": report.get("tps"),
        "result_mean_latency_ns": report.get("latency", "avg"),
    }
    for (key, _), name in zip(LATENCIES.values(), ("latency", "ttft", "tpot"), strict=True):
        for percent in PERCENTILES:
            values[key.format(percent)] = report.get(name, "percentiles", f"{percent}.0")
    return values
