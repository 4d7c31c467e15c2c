"""Builds rules, in the form of a round's, for a user's benchmark that is in no round."""

from __future__ import annotations

from mlc_mlperf import rounds
from mlc_mlperf.logs import NS_PER_MS
from mlc_mlperf.plugins.benchmark import Benchmark

# Server's latency limits for a benchmark that sets none.
LATENCY_MS = 1000
FIRST_TOKEN_MS = 2000
PER_TOKEN_MS = 200


def custom_rules(benchmark: Benchmark) -> rounds.BenchmarkRules:
    declared = benchmark.rules
    edge: list[str] = [name for name in declared.scenarios if name not in rounds.SERVERS]
    datacenter: list[str] = [name for name in declared.scenarios if name not in rounds.STREAMS]
    by_token = benchmark.ability == "generate" and not declared.latency_ms
    token_limits = {
        "ttft": round((declared.first_token_ms or FIRST_TOKEN_MS) * NS_PER_MS),
        "tpot": round((declared.per_token_ms or PER_TOKEN_MS) * NS_PER_MS),
    }
    records = benchmark.dataset.records if benchmark.dataset else 0
    return rounds.BenchmarkRules(
        benchmark.checker_name,
        required={"edge": edge, "datacenter": datacenter},
        accuracy_min={},
        performance_samples=records,
        dataset_size=records,
        compliance=[],
        offline_samples=1,
        latency_ns=dict.fromkeys(
            rounds.SERVERS, round((declared.latency_ms or LATENCY_MS) * NS_PER_MS)
        ),
        token_latencies=by_token,
        token_latency_ns=dict.fromkeys(rounds.SERVERS, token_limits) if by_token else {},
        loadgen_key=benchmark.loadgen_name,
        in_mlperf_conf=False,
    )
