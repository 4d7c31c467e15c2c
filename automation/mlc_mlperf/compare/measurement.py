"""One scenario of one model on one system, and the figures that it can be compared by."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf.compare.log_values import LATENCIES, PERCENTILES, Values, positive
from mlc_mlperf.logs import NS_PER_MS
from mlc_mlperf.rounds import SCENARIOS, BenchmarkRules, Round, loadgen_scenario
from mlc_report.text import SEPARATOR, distinct_labels


@dataclass(frozen=True)
class Metric:
    key: str  # in LoadGen's detailed log
    unit: str

    @property
    def is_latency(self) -> bool:
        return "latency" in self.key

    @property
    def caption(self) -> str:
        return f"{self.unit}, {'lower' if self.is_latency else 'higher'} is better"


_SERVER = [
    Metric("result_completed_tokens_per_second", "Tokens/s"),
    Metric("result_completed_samples_per_sec", "Queries/s"),
]
_MEAN = Metric("result_mean_latency_ns", "Mean latency (ms)")
# Best first. The early-stopping estimate is a stream's official figure, but a short run has none.
METRICS = {
    "Offline": [
        Metric("result_tokens_per_second", "Tokens/s"),
        Metric("result_samples_per_second", "Samples/s"),
    ],
    "Server": _SERVER,
    "Interactive": _SERVER,
    "SingleStream": [
        Metric("early_stopping_latency_ss", "Latency (ms)"),
        Metric("result_90.00_percentile_latency_ns", "p90 latency (ms)"),
        _MEAN,
    ],
    "MultiStream": [
        Metric("early_stopping_latency_ms", "Latency (ms)"),
        Metric("result_99.00_percentile_latency_ns", "p99 latency (ms)"),
        _MEAN,
    ],
}


def official_metric(round: Round, rules: BenchmarkRules, scenario: str) -> Metric:
    key = {**round.score_keys, **rules.score_keys}[loadgen_scenario(scenario)]
    known = next((metric for metric in METRICS[scenario] if metric.key == key), None)
    return known or Metric(key, "Tokens/s (inferred)")


@dataclass(frozen=True)
class MetricValues:
    """A metric's value in each repeat."""

    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def span(self) -> tuple[float, float] | None:
        return (min(self.values), max(self.values)) if len(self.values) > 1 else None


@dataclass(frozen=True)
class AccuracyScore:
    name: str
    value: float
    minimum: float | None = None
    maximum: float | None = None

    @property
    def meets_target(self) -> bool | None:
        if self.minimum is None and self.maximum is None:
            return None
        return self.value >= (self.minimum or 0) and (
            self.maximum is None or self.value <= self.maximum
        )


@dataclass(eq=False)
class Measurement:
    path: Path
    scenario: str
    runs: list[Values]  # empty if only accuracy was measured
    round: Round
    benchmark: str = ""  # empty if it is unknown
    benchmark_label: str = ""  # as its folder spells it, if that is another name for it
    rules: BenchmarkRules | None = None  # as they apply in its scenario
    is_identified: bool = False  # whether `benchmark` is known, and not just a folder's name
    system: str = ""  # its folder's name
    name: str = ""  # a short name for the system
    model: str = ""  # empty if it is the benchmark's own model
    unofficial: str = ""  # the line that says why it is not an MLPerf result
    is_trial: bool = False
    scores: list[AccuracyScore] = field(default_factory=list)
    is_partly_scored: bool = False
    measured_at: str = ""
    description: dict[str, str] = field(default_factory=dict)
    settings: dict[str, dict[str, str]] = field(default_factory=dict)  # grouped by their source

    @property
    def identity(self) -> tuple[Path, str]:
        """A key that is equal when two paths lead to the same run with the same repeats."""
        return self.path, repr(self.runs)

    @property
    def order(self) -> tuple[str, int]:
        return self.benchmark, SCENARIOS.index(self.scenario)

    @property
    def title(self) -> str:
        return f"{self.benchmark_label or self.benchmark or 'Unnamed benchmark'}, {self.scenario}"

    @property
    def valid_runs(self) -> list[Values]:
        return [run for run in self.runs if run["result_validity"] == "VALID"]

    @property
    def validity(self) -> str:
        valid = len(self.valid_runs)
        if 0 < valid < len(self.runs):
            return f"{valid} of {len(self.runs)} VALID"
        return "VALID" if valid else "INVALID" if self.runs else ""

    @property
    def inferred_from(self) -> str:
        logged = str(self.runs[0]["effective_scenario"]) if self.runs else ""
        return logged if logged not in (self.scenario, "Server") else ""

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that it has values for, with the round's official one first."""
        official = [official_metric(self.round, self.rules, self.scenario)] if self.rules else []
        return [metric for metric in (*official, *METRICS[self.scenario]) if self.values(metric)]

    def values(self, metric: Metric) -> list[float]:
        """Return the metric's value in each VALID repeat, or in every repeat if none is VALID."""
        scale = NS_PER_MS if metric.is_latency else 1
        return [value / scale for value in self._logged(metric.key)]

    def figure(self, metric: Metric) -> MetricValues:
        return MetricValues(self.values(metric))

    @property
    def percentiles(self) -> dict[str, float]:
        """The latency percentiles in milliseconds, under names such as `First token p99`."""
        return {
            f"{kind} p{percent}": statistics.median(values) / NS_PER_MS
            for kind, (key, _) in LATENCIES.items()
            for percent in PERCENTILES
            if (values := self._logged(key.format(percent)))
        }

    @property
    def meets_target(self) -> bool | None:
        """Whether it meets the accuracy target. None if unscored, partly scored or a trial."""
        judged = [score.meets_target for score in self.scores if score.meets_target is not None]
        if not judged or self.is_trial or self.is_partly_scored:
            return None
        return None if all(judged) and self.missing_scores else all(judged)

    @property
    def missing_scores(self) -> list[str]:
        """The metrics that have a target, but for which the run gives no score."""
        judged = self.rules.judged_metrics if self.rules else []
        return [name for name in judged if all(score.name != name for score in self.scores)]

    @property
    def all_settings(self) -> dict[str, str]:
        return {name: text for group in self.settings.values() for name, text in group.items()}

    def _logged(self, key: str) -> list[float]:
        return [value for run in self.valid_runs or self.runs if (value := positive(run, key))]


def labels_for(measurements: Sequence[Measurement]) -> list[str]:
    """Return a label for each measurement that is unique within its benchmark and scenario."""
    groups: dict[tuple[str, int], list[Measurement]] = {}
    for each in measurements:
        groups.setdefault(each.order, []).append(each)
    labels: dict[Measurement, str] = {}
    for group in groups.values():
        labels.update(zip(group, labels_within(group), strict=True))
    return [labels[each] for each in measurements]


def labels_within(group: Sequence[Measurement]) -> list[str]:
    names = [SEPARATOR.join(filter(None, (each.name, each.model))) for each in group]
    return distinct_labels(names, [{**_tuning(each), **_folders(each)} for each in group])


def _tuning(measurement: Measurement) -> dict[str, str]:
    tuning = measurement.settings.get("tuning", {})
    named = {name: f"{name} {text}" for name, text in tuning.items() if len(text) <= 24}
    return {"precision": measurement.all_settings.get("weight_data_types", ""), **named}


def _folders(measurement: Measurement) -> dict[str, str]:
    return {f"folder {n}": part for n, part in enumerate(reversed(measurement.path.parts))}


def unofficial_notices(measurements: Iterable[Measurement]) -> list[str]:
    return list(dict.fromkeys(each.unofficial for each in measurements if each.unofficial))
