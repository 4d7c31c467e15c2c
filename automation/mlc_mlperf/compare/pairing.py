"""Pairing results with a baseline by benchmark and scenario, and judging each pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mlc_mlperf.compare.log_values import SAMPLE_COUNT, positive
from mlc_mlperf.compare.measurement import Measurement, Metric

NOT_RECORDED = "-"
# With this many on each side, independent repeats of one system fail to overlap 1 time in 35.
ENOUGH_REPEATS = 4


@dataclass(frozen=True)
class ResultPair:
    baseline: Measurement
    result: Measurement
    metric: Metric  # the preferred metric among those that both have

    @cached_property
    def ratio(self) -> float:
        """The result's figure relative to the baseline's. Above 1, the result is better."""
        before, after = (each.figure(self.metric).median for each in (self.baseline, self.result))
        return before / after if self.metric.is_latency else after / before

    @property
    def exceeds_spread(self) -> bool | None:
        """Whether the difference stands out from the noise, or None if neither side was repeated.

        The two ranges must not overlap. With few repeats that often happens by chance, so the
        medians must then also differ by more than the width of either range.
        """
        before, after = (each.figure(self.metric) for each in (self.baseline, self.result))
        spans = [span for span in (before.span, after.span) if span]
        if not spans:
            return None
        apart = min(after.values) > max(before.values) or min(before.values) > max(after.values)
        if min(len(before.values), len(after.values)) >= ENOUGH_REPEATS:
            return apart
        return apart and abs(after.median - before.median) > max(high - low for low, high in spans)

    @property
    def mixes_trial(self) -> bool:
        return self.baseline.is_trial != self.result.is_trial

    @property
    def differences(self) -> dict[str, tuple[str, str]]:
        """The settings that differ, within the groups of settings that both runs recorded."""
        found = {}
        for kind, before in self.baseline.settings.items():
            after = self.result.settings.get(kind, {})
            for name in {**before, **after} if before and after else ():
                if before.get(name) != after.get(name):
                    found[name] = (before.get(name, NOT_RECORDED), after.get(name, NOT_RECORDED))
        if "precision" in found and found["precision"] == found.get("weight_data_types"):
            del found["weight_data_types"]
        for side, framework in enumerate(found.get("framework", ())):
            package, _, version = framework.partition(" ")
            if package in found and found[package][side] == version:
                del found[package]  # the framework's row already shows this version
        return found

    def regressions(self, min_ratio: float) -> list[str]:
        """Return each reason for which `--fail_below` fails this pair."""
        before, after = self.baseline, self.result
        found = []
        if self.ratio < min_ratio:
            noise = ", though within the spread" if self.exceeds_spread is False else ""
            invalid = "" if before.valid_runs else " (the baseline is INVALID)"
            ratio = round(self.ratio, 3)
            if not 0 < ratio < min_ratio:
                ratio = self.ratio  # rounding would hide why it fails
            found.append(f"its ratio of {ratio:g} is below {min_ratio:g}{noise}{invalid}")
        if before.valid_runs and not after.valid_runs:
            found.append("it is INVALID, and the baseline is VALID")
        if before.meets_target and after.meets_target is False:
            found.append("it misses the accuracy target, which the baseline meets")
        if self.mixes_trial:
            found.append("only one of the two is a trial, so they cannot be compared")
        return found


@dataclass(frozen=True)
class Comparison:
    pairs: list[ResultPair]
    unpaired_results: list[Measurement]
    unpaired_baselines: list[Measurement]


def compare(baselines: Sequence[Measurement], results: Sequence[Measurement]) -> Comparison:
    """Pair each result with a baseline. A run that is on both sides stays on only one."""
    if others := _without(results, baselines):
        results = others
    else:
        baselines = _without(baselines, results) or baselines
    found = {result: _pair(result, _candidates(result, baselines, results)) for result in results}
    pairs = sorted(filter(None, found.values()), key=lambda pair: pair.result.order)
    used = {pair.baseline for pair in pairs}
    return Comparison(
        pairs,
        [result for result in results if not found[result]],
        [baseline for baseline in baselines if baseline not in used],
    )


def _without(these: Sequence[Measurement], those: Sequence[Measurement]) -> list[Measurement]:
    identities = {each.identity for each in those}
    return [each for each in these if each.identity not in identities]


def _candidates(
    result: Measurement, baselines: Sequence[Measurement], results: Sequence[Measurement]
) -> list[Measurement]:
    """Return the baselines that `result` may be paired with.

    A run of an unknown benchmark is paired too, if each side has only one benchmark or the two data
    sets are the same size.
    """
    before, after = (
        [m for m in side if m.scenario == result.scenario] for side in (baselines, results)
    )
    if same := [each for each in before if _benchmark_key(each) == _benchmark_key(result)]:
        return same
    is_only_choice = all(len(set(map(_benchmark_key, side))) == 1 for side in (before, after))
    unidentified = [each for each in before if not (each.is_identified and result.is_identified)]
    fitting = [
        each
        for each in unidentified
        if (is_only_choice and not (each.benchmark and result.benchmark))
        or 0 < _sample_count(each) == _sample_count(result)
    ]
    return fitting if len(set(map(_benchmark_key, fitting))) == 1 else []


def _benchmark_key(measurement: Measurement) -> str | float:
    """Return the benchmark's name. Runs that have none are told apart by their data set's size."""
    return measurement.benchmark or _sample_count(measurement)


def _sample_count(measurement: Measurement) -> float:
    return positive(measurement.runs[0], SAMPLE_COUNT) if measurement.runs else 0


def _pair(result: Measurement, candidates: Sequence[Measurement]) -> ResultPair | None:
    pairs = []
    for baseline in candidates:
        preferred = [*baseline.metrics, *result.metrics]
        if not baseline.rules:
            preferred = [*result.metrics, *baseline.metrics]
        if metric := next((m for m in preferred if baseline.values(m) and result.values(m)), None):
            pairs.append(ResultPair(baseline, result, metric))
    return max(pairs, key=_similarity, default=None)


def _similarity(pair: ResultPair) -> tuple[bool, bool, bool, int, str]:
    """Return a sort key that prefers the baseline most like the result, and then the latest."""
    before, after = pair.baseline, pair.result
    return (
        not pair.mixes_trial,
        before.system == after.system,
        before.model == after.model,
        -len(pair.differences),
        before.measured_at,
    )
