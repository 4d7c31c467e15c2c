"""The outcome of checking a tree: its systems, results and problems."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlc_mlperf.rounds import STREAMS, BenchmarkRules, Round
from mlc_mlperf.submission.findings import Problem
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.tree import Place

UNITS = {"Offline": "Samples/s", "Server": "Queries/s", "Interactive": "Queries/s"}
SECONDS = "Latency (s)"


@dataclass
class SystemResults:
    place: Place
    description: dict[str, Any] = field(default_factory=dict)
    design_watts: float | None = None
    accepted: bool = False
    results: list[Result] = field(default_factory=list)

    @property
    def category(self) -> str:
        return str(self.description.get("system_type", ""))


@dataclass(frozen=True)
class Power:
    value: float
    unit: str
    efficiency: float  # samples (or tokens) per joule


@dataclass
class Result:
    """One scenario of one model on one system. The checks fill it in as they read."""

    place: Place
    system: SystemResults = field(repr=False)
    benchmark: BenchmarkRules
    scenario: str
    logged_scenario: str = ""
    score: float | None = None  # a rate, or for a stream a latency in milliseconds
    inferred: bool = False
    accuracy: dict[str, str] = field(default_factory=dict)
    power: Power | None = None
    tests: dict[str, str] = field(default_factory=dict)
    weight_data_types: str = ""
    model_name: str = ""  # the model's real name, which may differ from its folder's
    unofficial: str = ""  # why it is not an MLPerf result, if it is not
    problems: list[Problem] = field(default_factory=list)

    @property
    def accepted(self) -> bool:
        return self.system.accepted and self.score is not None and not self.failed_kinds

    @property
    def failed_kinds(self) -> set[str]:
        return {problem.kind for problem in self.problems if problem.fatal}

    @property
    def is_stream(self) -> bool:
        return self.scenario in STREAMS

    @property
    def unit(self) -> str:
        return self.benchmark.units.get(self.scenario) or UNITS.get(self.scenario, "Latency (ms)")

    @property
    def value(self) -> float:
        """The score in `unit`."""
        assert self.score is not None
        return self.score / 1000 if self.unit == SECONDS else self.score


@dataclass(frozen=True)
class OfficialVerdict:
    accepted: bool
    source: str
    errors: list[str]


@dataclass
class TreeVerdict:
    root: Path
    round: Round
    options: CheckOptions
    systems: list[SystemResults] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    official: OfficialVerdict | None = None

    @property
    def results(self) -> list[Result]:
        return [result for system in self.systems for result in system.results]

    @property
    def accepted_results(self) -> list[Result]:
        return [result for result in self.results if result.accepted]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.fatal]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.fatal]

    @property
    def passed(self) -> bool:
        return not self.errors and (self.official is None or self.official.accepted)

    @property
    def is_rejected_by_mlcommons(self) -> bool:
        """Whether MLCommons' checker rejected the tree. No result is then called accepted."""
        return self.official is not None and not self.official.accepted

    def counts(self) -> dict[str, int]:
        accepted = self.accepted_results
        return {
            "results": len(accepted),
            "power_results": sum(result.power is not None for result in accepted),
            "systems": len({result.place.description for result in accepted}),
            "problems": len(self.errors),
            "warnings": len(self.warnings),
        }
