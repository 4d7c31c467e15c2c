"""What `benchmark,llm` is asked to do with a server: the loads, and the limits to mark."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mlc_mlperf import rounds
from mlc_mlperf.errors import MlperfError, RequestError

SERVER_FLAGS = ("concurrency", "rate", "duration", "benchmark", "round", "tokenizer", "html")
MAX_USERS, MAX_REQUESTS = 16_000, 1_000_000


class LatencyLimit(NamedTuple):
    """A scenario's limits on the 99th percentile of the token latencies."""

    benchmark: str
    scenario: str
    first_token_ms: float
    per_token_ms: float


def requested_loads(inputs: Mapping[str, Any]) -> tuple[str, list[float]]:
    """Return "concurrency" or "rate", and the sorted loads. No loads means automatic stepping."""
    if inputs["concurrency"] and inputs["rate"]:
        raise RequestError("`--concurrency` and `--rate` exclude each other", hint="keep one")
    if inputs["rate"]:
        maximum = MAX_REQUESTS / inputs["duration"]
        hint = f"give numbers above 0 that make at most {MAX_REQUESTS:,} requests in `--duration`"
        return "rate", _numbers("rate", inputs["rate"], float, maximum, hint)
    hint = f"give whole numbers from 1 to {MAX_USERS:,}, such as `--concurrency=1,4,16`"
    return "concurrency", _numbers("concurrency", inputs["concurrency"], int, MAX_USERS, hint)


def _numbers(
    flag: str, texts: list[str] | None, kind: type, maximum: float, hint: str
) -> list[float]:
    numbers = set()
    for text in texts or ():
        try:
            number = kind(text)
        except ValueError:
            number = math.nan
        if not 0 < number <= maximum:
            raise RequestError(f"`--{flag}` cannot be `{text}`", hint=hint)
        numbers.add(number)
    return sorted(numbers)


def latency_limits(inputs: Mapping[str, Any], model: str) -> list[LatencyLimit]:
    """Return the limits of `--benchmark`, or of the benchmark that the model's name contains."""
    name = inputs["benchmark"] or ""
    searched = [rounds.load_round(inputs["round"])] if inputs["round"] else rounds.all_rounds()
    limited = [
        (each, benchmark)
        for each in reversed(searched)
        for benchmark in each.benchmarks.values()
        if benchmark.token_latency_ns
    ]
    for each, benchmark in limited:
        if _matches(each, benchmark, name, model):
            return [
                LatencyLimit(benchmark.name, scenario, ns["ttft"] / 1e6, ns["tpot"] / 1e6)
                for scenario, ns in benchmark.token_latency_ns.items()
            ]
    if name:
        names = sorted({benchmark.name for _, benchmark in limited})
        raise RequestError(
            f"`{name}` is not a benchmark with limits on token latency",
            hint=f"`--benchmark` can be {', '.join(names)}",
        )
    return []


def _matches(
    its_round: rounds.Round, benchmark: rounds.BenchmarkRules, name: str, model: str
) -> bool:
    if not name:
        return _normalized(benchmark.name) in _normalized(model)
    try:
        return its_round.benchmark(name).name == benchmark.name
    except MlperfError:
        return _normalized(name) == _normalized(benchmark.name)


def _normalized(name: str) -> str:
    """Return a name in lower case, without punctuation or an accuracy tier."""
    return re.sub(r"-99(\.9)?$|[\W_]", "", name.lower())
