"""Entering one run under each accuracy tier of its benchmark that it qualifies for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.files import write_json
from mlc_mlperf.rounds import BenchmarkRules, Round
from mlc_mlperf.submission.builder import add_mapping
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.files import read_text
from mlc_mlperf.submission.names import MAPPING, PROVENANCE, SCORES
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.preprocess import duplicate
from mlc_mlperf.submission.provenance import read_provenance
from mlc_mlperf.submission.tree import Place
from mlc_mlperf.submission.verdict import Result


def fill_tiers(root: Path, round: Round, options: CheckOptions) -> Iterator[str]:
    """Copy each model's results to the tiers that its system lacks, yielding a note for each."""
    for system in check_tree(root, round, options).systems:
        models: dict[Place, list[Result]] = {}
        for result in system.results:
            models.setdefault(replace(result.place, scenario=""), []).append(result)
        present = {result.benchmark.name for result in system.results}
        for place, results in models.items():
            own = results[0].benchmark
            for other in round.other_tiers(own.name):
                if other.name in present:
                    continue
                if not other.required_scenarios(system.category):
                    yield f"{place.label} is not copied to {other.name}: {system.category} has none"
                elif _tier_percent(other) > _tier_percent(own) and not all(
                    _reaches(r, other) for r in results
                ):
                    yield f"{place.label} is not copied to {other.name}: its accuracy is too low"
                else:
                    yield f"copied {place.label} to {_copy(place, results, other)}"


def _tier_percent(benchmark: BenchmarkRules) -> float:
    return float(benchmark.name.rpartition("-")[2])


def _reaches(result: Result, tier: BenchmarkRules) -> bool:
    path, round = result.place.results / "accuracy" / SCORES, result.place.round
    targets = tier.in_scenario(result.scenario).accuracy_min
    scores = dict(round.metrics_in(read_text(path), targets)) if path.is_file() else {}
    return all(float(scores.get(name, 0)) >= least for name, least in targets.items())


def _copy(place: Place, results: list[Result], tier: BenchmarkRules) -> str:
    own = results[0].benchmark.name
    name = (
        place.model.replace(own, tier.name) if own in place.model else f"{place.model}-{tier.name}"
    )
    duplicate(place, replace(place, model=name))
    for result in results:
        folder = replace(result.place, model=name).measurements
        if provenance := read_provenance(folder):
            write_json(folder / PROVENANCE, {**provenance, "benchmark": tier.name})
    if name != tier.name:
        add_mapping(place.base / MAPPING, {name: tier.name})
    return name
