"""Reads a performance run's log: its figures, and why it is INVALID if it is."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mlc_mlperf import logs
from mlc_mlperf.rounds import SAMPLES_PER_QUERY, STREAMS
from mlc_mlperf.runner.conf import MIN_QUERIES

_NS_PER_MS = 1e6
# LoadGen's error for a stream whose target latency was too high. A lower target fixes it.
_RAN_OUT = "Ran out of generated queries"
_CLOCKS_DIFFER = "PerfClock and system_clock differ"
_RATE_KEYS = {
    "Offline": "result_samples_per_second",
    "Server": "result_completed_samples_per_sec",
}
# The early-stopping estimate is the official figure, but too short a run has none.
_LATENCY_KEYS = {
    "Offline": (),
    "Server": ("result_99.00_percentile_latency_ns",),
    "SingleStream": ("early_stopping_latency_ss", "result_90.00_percentile_latency_ns"),
    "MultiStream": ("early_stopping_latency_ms", "result_99.00_percentile_per_query_latency_ns"),
}


@dataclass(frozen=True)
class PerformanceLog:
    """The figures of one run. Times are in milliseconds; a figure that is absent is 0."""

    log: logs.DetailLog

    @classmethod
    def read(cls, folder: Path) -> PerformanceLog:
        log = logs.read_detail(folder / logs.DETAIL)
        log["result_validity"]  # raises if the log was cut off
        return cls(log)

    @property
    def scenario(self) -> str:
        return self.log.scenario

    @property
    def valid(self) -> bool:
        return self.log.valid and not self.log.errors

    @property
    def samples_per_second(self) -> float:
        if self.scenario in STREAMS:
            return SAMPLES_PER_QUERY[self.scenario] * 1000 / self.mean_ms
        return self.log.number(_RATE_KEYS[self.scenario])

    @property
    def latency_ms(self) -> float:
        return self._ms(*_LATENCY_KEYS[self.scenario])

    @property
    def mean_ms(self) -> float:
        return self._ms("result_mean_query_latency_ns", "result_mean_latency_ns")

    @property
    def first_token_ms(self) -> float:
        return self._ms("result_first_token_99.00_percentile_latency_ns")

    @property
    def per_token_ms(self) -> float:
        return self._ms("result_time_per_output_token_99.00_percentile_ns")

    @property
    def tokens_per_second(self) -> float:
        """The rate of counted tokens. LoadGen's inferred figure for GPT-J is not used."""
        if self.scenario in STREAMS:
            return self._first("result_token_throughput") * 1e9  # logged per nanosecond
        return self._first("result_tokens_per_second", "result_completed_tokens_per_second")

    @property
    def score(self) -> float:
        """The figure that is submitted."""
        return self.latency_ms if self.scenario in STREAMS else self.samples_per_second

    @property
    def measured_target(self) -> float:
        """The target that fits what this run measured."""
        return self.mean_ms if self.scenario in STREAMS else self.samples_per_second

    @property
    def too_short(self) -> bool:
        ran_out = any(_RAN_OUT in error for error in self.log.errors)
        return ran_out or self.log.get("result_min_duration_met") is False

    @property
    def errors(self) -> list[str]:
        """LoadGen's errors, except those that a better target would fix."""
        return [error for error in self.log.errors if _RAN_OUT not in error]

    @property
    def clocks_differ(self) -> bool:
        """Whether LoadGen's two clocks disagreed, which can happen by chance in a short run."""
        return any(_CLOCKS_DIFFER in error for error in self.log.errors)

    @property
    def too_few_queries(self) -> bool:
        """Whether a run of the full duration had too few queries to estimate its latency."""
        minimum = MIN_QUERIES.get(self.scenario, 0)
        is_late = self.log.get("result_perf_constraints_met") is False
        return self.log.get("result_query_count", minimum) < minimum and not (
            self.too_short or is_late
        )

    def why_invalid(self) -> str:
        """Explain in one sentence, without a full stop, why the run is INVALID."""
        if self.errors:
            return f"LoadGen logged an error: {self.errors[0].splitlines()[0]}"
        if self.log.get("result_perf_constraints_met") is False:
            return self._why_late()
        if self.too_short:
            seconds = self.log.number("effective_min_duration_ms") / 1000
            fault = "latency was too high" if self.scenario in STREAMS else "rate was too low"
            return f"it ended before the minimum of {seconds:g} s, since the target {fault}"
        if self.log.get("result_min_queries_met") is False:
            return "it ended before the minimum number of queries"
        queries = self.log.get("result_query_count", 0)
        least = MIN_QUERIES.get(self.scenario, 0)
        if queries < least:
            return f"{queries} queries are too few to estimate the latency, which takes {least}"
        if self.log.get("early_stopping_met") is False:
            return (
                f"too many of its {queries} queries came late to show that the latency bound is met"
            )
        return " ".join(str(self.log.get("result_invalid_reason", "no reason is logged")).split())

    def _why_late(self) -> str:
        limits = [
            ("the time to the first token", self.first_token_ms, "requested_server_ttft_latency"),
            ("the time per token", self.per_token_ms, "requested_server_tpot_latency"),
        ]
        if not self.first_token_ms:
            limits = [("the latency", self.latency_ms, "effective_target_latency_ns")]
        name, found, key = max(limits, key=lambda row: row[1] / (self._ms(row[2]) or 1))
        rate = self.log.number("effective_target_qps")
        return (
            f"at a rate of {rate:.4g} a second {name} reached {found:.1f} ms "
            f"at the 99th percentile, over the bound of {self._ms(key):g} ms"
        )

    def _first(self, *keys: str) -> float:
        return next((self.log.number(key) for key in keys if self.log.get(key)), 0.0)

    def _ms(self, *keys: str) -> float:
        return self._first(*keys) / _NS_PER_MS
