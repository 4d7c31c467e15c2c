"""Estimates a run's number of samples, its duration and the memory of LoadGen's queries."""

from __future__ import annotations

import math
from typing import NamedTuple

from mlc_mlperf.rounds import SAMPLES_PER_QUERY, STREAMS
from mlc_mlperf.runner import conf
from mlc_mlperf.runner.plan import REQUIRED_DURATION, RunPlan

# LoadGen makes all of a run's queries before it issues the first.
BYTES_PER_QUERY = 360
BYTES_PER_FURTHER_SAMPLE = 64
OFFLINE_SURPLUS = 1.1  # LoadGen prepares this many times the expected number of samples
STREAM_SURPLUS = 2
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60))


class RunLength(NamedTuple):
    samples: int
    seconds: float  # 0 where the speed is unknown

    def __str__(self) -> str:
        count = f"{self.samples:,} sample{'s' * (self.samples != 1)}"
        return f"{count}, about {_format_duration(self.seconds)}" if self.seconds else count


def of_performance(plan: RunPlan, scenario: str, rate: float) -> RunLength:
    """Estimate a performance run.

    `rate` is in queries a second (in Offline, samples). With 0, the minimum length is returned.
    """
    surplus = OFFLINE_SURPLUS if scenario == "Offline" else 1
    settings = conf.performance_settings(plan, scenario, 1.0)
    least = settings.get("min_query_count", conf.MIN_QUERIES.get(scenario, 1))
    queries = math.ceil(max(least, round(surplus * rate * plan.duration)))
    if plan.issues_whole_passes and settings.get("sample_concatenate_permutation", 1):
        loaded = settings.get("performance_sample_count_override", plan.loaded_samples(scenario))
        queries = int(math.ceil(queries / loaded) * loaded) if loaded else queries
    return RunLength(queries * SAMPLES_PER_QUERY.get(scenario, 1), queries / rate if rate else 0)


def of_accuracy(plan: RunPlan, scenario: str, rate: float, records: int) -> RunLength:
    """Estimate an accuracy run. `records` is the size of the data set, or 0 if unknown."""
    samples = min(filter(None, [plan.sample_limit, records]), default=0)
    return RunLength(samples, samples / SAMPLES_PER_QUERY.get(scenario, 1) / rate if rate else 0)


def prepared_bytes(scenario: str, settings: conf.Settings) -> int:
    """Return the memory that LoadGen's prepared queries take under these settings."""
    seconds = settings.get("min_duration", REQUIRED_DURATION * 1000) / 1000
    if scenario in STREAMS:
        timed = STREAM_SURPLUS * seconds * 1000 / settings["target_latency"]
    else:
        timed = seconds * settings["target_qps"] * (OFFLINE_SURPLUS if scenario == "Offline" else 1)
    count = max(timed, settings.get("min_query_count", 0))
    if scenario == "Offline":  # one query holds all the samples
        return int(count * BYTES_PER_FURTHER_SAMPLE)
    further = SAMPLES_PER_QUERY.get(scenario, 1) - 1
    return int(count * (BYTES_PER_QUERY + further * BYTES_PER_FURTHER_SAMPLE))


def _format_duration(seconds: float) -> str:
    unit, size = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), ("s", 1))
    return f"{max(1, round(seconds / size)):,} {unit}"
