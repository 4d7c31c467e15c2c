"""Ranking published results, and placing a user's among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from mlc_mlperf import rounds
from mlc_mlperf.compare.log_values import REPEATS_ONE_SAMPLE, positive
from mlc_mlperf.compare.measurement import Measurement, labels_for, official_metric
from mlc_mlperf.compare.published import RankingEntry, accelerator_name, parse_count
from mlc_mlperf.errors import RequestError
from mlc_mlperf.submission.verdict import SECONDS

MAX_CHOICES = 30


@dataclass(frozen=True)
class Filters:
    """The flags that select published results. A flag that is None selects all."""

    model: str | None = None
    scenario: str | None = None
    division: str | None = None
    category: str | None = None
    accelerator: str | None = None
    accelerators: int | None = None

    def apply(self, entries: Sequence[RankingEntry]) -> list[RankingEntry]:
        """Return the matching entries. If a filter leaves none, the error lists its choices."""
        kept = list(entries)
        for name in (each.name for each in fields(self)):
            if (wanted := getattr(self, name)) is None:
                continue
            values = [getattr(entry, "benchmark" if name == "model" else name) for entry in kept]
            kept = [e for e, v in zip(kept, values, strict=True) if _matches(name, wanted, v)]
            if not kept:
                choices = [str(value) for value in sorted(set(values)) if value != ""]
                listed = ", ".join(choices[:MAX_CHOICES])
                raise RequestError(
                    f"no published result matches `--{name}={wanted}`",
                    hint=f"with the other filters, it can be {listed}" if listed else "remove it",
                )
        return kept


def _matches(name: str, wanted: object, value: object) -> bool:
    if name in ("accelerator", "category"):
        return _words(wanted) <= _words(value)  # whole words, since an L4 is not an L40S
    return str(wanted).lower() == str(value).lower()


def _words(text: object) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(text).lower()))


@dataclass
class Ranking:
    """The results of one benchmark, scenario and unit."""

    published: list[RankingEntry]
    per_accelerator: bool = False
    unverified: list[RankingEntry] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def first(self) -> RankingEntry:
        return self.published[0]

    @property
    def has_mislabelled_tokens(self) -> bool:
        """Whether the summary gives a rate of tokens under another unit, as v5.1's does."""
        first = self.first
        round = _round_named(first.round)
        if not (round and round.has(first.benchmark)) or first.unit.startswith("Tokens"):
            return False
        metric = official_metric(round, round.benchmark(first.benchmark), first.scenario)
        return metric.unit.startswith("Tokens")

    def figure(self, entry: RankingEntry) -> float:
        return (entry.per_accelerator or 0) if self.per_accelerator else entry.value

    def rows(self) -> list[tuple[int, RankingEntry]]:
        """Return (rank, entry) pairs, best first.

        A rank is 1 plus the number of better published results. Equal results therefore share a
        rank, and a user's result does not move a published one.
        """
        sign = 1 if self.first.is_latency else -1
        rows, passed, rank, last = [], 0, 1, None
        for entry in sorted(self.published + self.unverified, key=lambda e: sign * self.figure(e)):
            if self.figure(entry) != last:
                rank, last = passed + 1, self.figure(entry)
            rows.append((rank, entry))
            passed += entry.verified
        return rows


def _round_named(name: str) -> rounds.Round | None:
    return next((each for each in rounds.all_rounds() if each.name == name), None)


def rank(entries: Sequence[RankingEntry], per_accelerator: bool = False) -> list[Ranking]:
    groups: dict[tuple[str, int, str], Ranking] = {}
    for entry in entries:
        if entry.per_accelerator or not per_accelerator:
            key = (entry.benchmark, rounds.SCENARIOS.index(entry.scenario), entry.unit)
            groups.setdefault(key, Ranking([], per_accelerator)).published.append(entry)
    return [groups[key] for key in sorted(groups)]


def add_unverified(rankings: Sequence[Ranking], results: Sequence[Measurement]) -> list[str]:
    """Add each of the user's results to its ranking. Returns why the others are not ranked."""
    lines = []
    for result, label in zip(results, labels_for(results), strict=True):
        wanted = (result.benchmark, result.scenario)
        fitting = [
            each for each in rankings if (each.first.benchmark, each.first.scenario) == wanted
        ]
        ranking = max(fitting, key=lambda each: len(each.published), default=None)
        if reason := _why_not_ranked(result) or _add(ranking, result, label):
            lines.append(f"{label} ({result.title}) is not ranked: {reason}.")
    return lines


def _why_not_ranked(result: Measurement) -> str:
    if result.unofficial:
        return "a trial or unofficial run is never ranked against published results"
    if not result.benchmark:
        return "its benchmark is unknown, so name it with `--model`"
    if not result.rules:
        return "its benchmark is in no round that mlcrun knows"
    if not result.valid_runs:
        return "it has no VALID performance run"
    if result.valid_runs[0].get(REPEATS_ONE_SAMPLE):
        return "it repeated one sample, as the compliance test TEST04 does"
    loaded = positive(result.valid_runs[0], "effective_performance_sample_count")
    if 0 < loaded < result.rules.performance_samples:
        least = result.rules.performance_samples
        return f"it used {loaded:.0f} different samples, and the rules require {least}"
    return ""


def _add(ranking: Ranking | None, result: Measurement, label: str) -> str:
    """Add a result to the ranking and return "", or return why it cannot be added."""
    if ranking is None or result.rules is None:
        return "no published result of its benchmark and scenario is listed"
    round, rules = result.round, result.rules
    published_round = _round_named(ranking.first.round)
    if published_round and published_round.has(rules.name):
        round, rules = published_round, published_round.benchmark(rules.name)
    metric = official_metric(round, rules, result.scenario)
    if not (values := result.values(metric)):
        return f"its log has no `{metric.key}`, the figure that is published"
    # By the rules, a result is one run: the first, which a submission would take.
    value = values[0] / 1000 if ranking.first.unit == SECONDS else values[0]
    entry = replace(_entry(result, label), value=value, unit=ranking.first.unit)
    if ranking.per_accelerator and not entry.per_accelerator:
        return "its description counts no accelerator"
    ranking.unverified.append(entry)
    ranking.remarks += [f"{label} {caveat}." for caveat in _caveats(result, rules, round.name)]
    return ""


def _entry(result: Measurement, label: str) -> RankingEntry:
    described = result.description
    nodes = parse_count(described.get("number_of_nodes")) or 1
    return RankingEntry(
        benchmark=result.benchmark,
        scenario=result.scenario,
        value=0,
        unit="",
        submitter=described.get("submitter", "Your result"),
        system=label,
        accelerator=accelerator_name(described.get("accelerator_model_name", "")),
        accelerators=nodes * parse_count(described.get("accelerators_per_node")),
        processor=described.get("host_processor_model_name", ""),
        processors=nodes * parse_count(described.get("host_processors_per_node")),
        division=described.get("division", ""),
        category=described.get("system_type", ""),
        availability=described.get("status", ""),
        model=result.model,
        precision=result.all_settings.get("weight_data_types", ""),
        accuracy="  ".join(f"{score.name}: {score.value:g}" for score in result.scores),
        software=described.get("framework", ""),
        round=result.all_settings.get("round", ""),
        verified=False,
    )


def _caveats(result: Measurement, rules: rounds.BenchmarkRules, round_name: str) -> list[str]:
    duration = result.valid_runs[0].get("effective_min_duration_ms")
    own_round = result.all_settings.get("round", round_name)
    is_short = isinstance(duration, int | float) and duration < rules.min_duration_ms
    caveats = {
        "was shorter than the rules allow, so its place is only an estimate": is_short,
        "misses the accuracy target of the closed division": result.meets_target is False,
        "has no accuracy run on the whole data set": result.meets_target is None,
        f"was measured under round {own_round}, not {round_name}": own_round != round_name,
        "is ranked by the first of its VALID repeats": len(result.runs) > 1,
    }
    return [text for text, applies in caveats.items() if applies]
