"""The rules of each MLPerf Inference round, read from the data file of that name in this folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from mlc_mlperf.errors import MlperfError, RequestError

FORMAT = 1
FOLDER = os.path.dirname(__file__)
SCENARIOS = ("Offline", "Server", "Interactive", "SingleStream", "MultiStream")
SERVERS = ("Server", "Interactive")  # queries arrive at random, under bounds on latency
STREAMS = ("SingleStream", "MultiStream")
SAMPLES_PER_QUERY = {"SingleStream": 1, "MultiStream": 8}
REQUIRED_DURATION_MS = 600_000  # of a performance run
# Names that commands use, with the folder names that the checker requires for them.
COMMAND_NAMES = {"sdxl": "stable-diffusion-xl"}


class BenchmarkRules(NamedTuple):
    """One model's rules in one round. Tables by category also have a `datacenter,edge` key."""

    name: str
    required: Mapping[str, Sequence[str]]
    accuracy_min: Mapping[str, float]
    performance_samples: int
    dataset_size: int
    compliance: Sequence[str]
    optional: Mapping[str, Sequence[str]] = {}
    accuracy_max: Mapping[str, float] = {}
    accuracy_files: Mapping[str, Sequence[str]] = {}
    test01_tolerance_percent: Mapping[str, float] = {}
    offline_samples: int = 0
    min_duration_ms: int = REQUIRED_DURATION_MS
    latency_ns: Mapping[str, int] = {}
    token_latencies: bool = False
    token_latency_ns: Mapping[str, Mapping[str, int]] = {}
    equal_issue: bool = False
    score_keys: Mapping[str, str] = {}
    units: Mapping[str, str] = {}
    endpoints: Mapping[str, Any] | None = None
    by_scenario: Mapping[str, Mapping[str, Any]] = {}
    warning: str = ""
    loadgen_key: str = ""  # its name in mlperf.conf and user.conf
    in_mlperf_conf: bool = True  # otherwise LoadGen must be given these rules in user.conf

    @property
    def judged_metrics(self) -> list[str]:
        """The accuracy metrics that have a target or an upper limit."""
        return list({**self.accuracy_min, **self.accuracy_max})

    def required_scenarios(self, category: str) -> list[str]:
        """Return the category's required scenarios; none if the benchmark is not in it."""
        return list(self.required.get(category_name(category), ()))

    def optional_scenarios(self, category: str) -> list[str]:
        """Return the category's optional scenarios.

        If both Server and Interactive are optional, a closed submission needs one of them.
        """
        return list(self.optional.get(category_name(category), ()))

    def latency_bounds_ms(self, scenario: str) -> dict[str, float]:
        """Return the bounds of Server or Interactive, under the keys that LoadGen reads."""
        bounds = self.token_latency_ns.get(scenario) or {"target": self.latency_ns.get(scenario, 0)}
        return {f"{name}_latency": ns / 1e6 for name, ns in bounds.items() if ns}

    def test01_drifts(self, metric: str, baseline: float, tested: float) -> bool:
        """Whether TEST01's score differs from the accuracy run's by more than the tolerance."""
        if not (baseline and tested):
            return True
        return abs(1 - baseline / tested) * 100 > self.test01_tolerance_percent[metric]

    def in_scenario(self, scenario: str) -> BenchmarkRules:
        return self._replace(**self.by_scenario.get(scenario, {}))


class SubmissionLayout(NamedTuple):
    """The folders under DIVISION/SUBMITTER that hold each part of a result."""

    compliance: str
    measurements: str
    source: str
    measurements_files: Sequence[str]


class RoundRules(NamedTuple):
    """Rules that only some rounds have."""

    calibration_file: bool
    systems_need_results: bool
    whole_dataset: bool
    equal_issue_in_open: bool
    offline_samples_in_open: bool
    category_binds_open: bool
    inference_on_edge_only: bool
    source_per_model: bool
    exact_test01_files: bool
    nameplate_power: bool


class CheckerSource(NamedTuple):
    """Where to get MLCommons' checker for a round, and the newer options that it lacks."""

    repository: str
    revision: str
    lacks_options: Sequence[str]


class SummaryFormat(NamedTuple):
    """The columns of summary.csv. With the style `per_run`, a row's location is a run's folder."""

    style: str
    columns: Sequence[str]


class Round(NamedTuple):
    name: str
    loadgen: str  # the release of mlcommons-loadgen that has these seeds compiled in
    seeds: Mapping[str, int]
    checker: CheckerSource
    layout: SubmissionLayout
    rules: RoundRules
    summary: SummaryFormat
    system_fields: Mapping[str, Sequence[str]]
    score_keys: Mapping[str, str]
    accuracy_patterns: Mapping[str, str]
    model_names: Mapping[str, str]
    name_fragments: Mapping[str, str]
    benchmarks: Mapping[str, BenchmarkRules]
    test05_seeds: Mapping[str, int] = {}
    published: str = "summary_results.json"  # at the top of MLCommons' repository of its results

    def find(self, model: str, mapping: Mapping[str, str] | None = None) -> BenchmarkRules | None:
        """Return the benchmark that a submission's model folder stands for, if any."""
        names = [model, self.model_names.get(model), (mapping or {}).get(model)]
        names += [name for part, name in self.name_fragments.items() if part in model]
        known = (self.benchmarks.get(self.model_names.get(n, n)) for n in names if n)
        return next((benchmark for benchmark in known if benchmark), None)

    def benchmark(self, model: str) -> BenchmarkRules:
        """Return the rules for a model as users name it, such as `resnet50` or `llama3_1-8b`."""
        found = self.benchmarks.get(self._official_name(model))
        if found is None:
            others = [other.name for other in all_rounds() if other.has(model)]
            raise MlperfError(
                f"round {self.name} has no benchmark `{model}`",
                hint=f"it is in {', '.join(others)}"
                if others
                else f"it has {', '.join(self.benchmarks)}",
            )
        return found

    def other_tiers(self, name: str) -> list[BenchmarkRules]:
        """Return the benchmarks that differ from this one only in their accuracy target."""
        alike = (b for b in self.benchmarks.values() if _untiered(b.name) == _untiered(name))
        return [benchmark for benchmark in alike if benchmark.name != name]

    def metrics_in(self, text: str, metrics: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield each metric found in a scorer's output, with its value as text, in line order."""
        for line in text.splitlines():
            for metric in metrics:
                if matches := re.findall(self.accuracy_patterns[metric], line):
                    yield metric, matches[-1]

    def has(self, model: str) -> bool:
        return self._official_name(model) in self.benchmarks

    def _official_name(self, model: str) -> str:
        return self.model_names.get(model) or COMMAND_NAMES.get(model, model).replace("3_1", "3.1")


def _untiered(name: str) -> str:
    """Remove a suffix such as `-99.9`, the percentage of the reference model's accuracy."""
    return re.sub(r"-9\d(\.\d)?$", "", name)


def category_name(text: str) -> str:
    return ",".join(sorted(part.strip() for part in text.lower().split(",")))


def scenario_name(text: str) -> str | None:
    """Return the official spelling of a scenario written in any letter case, or None."""
    return next((name for name in SCENARIOS if name.lower() == text.lower()), None)


def loadgen_scenario(scenario: str) -> str:
    """Return LoadGen's name for a scenario. It runs Interactive as Server."""
    return "Server" if scenario == "Interactive" else scenario


def loadgen_key(key: str, scenario: str) -> str:
    """Return the model's key in mlperf.conf, where Interactive's bounds have their own key."""
    return f"{key}-interactive" if scenario == "Interactive" else key


def round_names() -> list[str]:
    """Return the names of the rounds, oldest first."""
    names = [file[:-5] for file in os.listdir(FOLDER) if re.fullmatch(r"v\d+\.\d+\.json", file)]
    return sorted(names, key=lambda name: [int(part) for part in name[1:].split(".")])


def all_rounds() -> list[Round]:
    """Return every round, oldest first."""
    return [_read(name) for name in round_names()]


def load_round(text: str) -> Round:
    """Return a round by any of its spellings: `v5.0`, `5.0`, `r5.0` or `r5.0-dev`."""
    name = "v" + text.strip().lower().lstrip("_").lstrip("vr").removesuffix("-dev")
    if name not in round_names():
        raise RequestError(
            f"there is no round `{text}`", hint=f"choose one of {', '.join(round_names())}"
        )
    return _read(name)


def newest_round(model: str = "") -> Round:
    """Return the newest round, or the newest that has `model`."""
    rounds = map(_read, reversed(round_names()))
    found = next((each for each in rounds if not model or each.has(model)), None)
    if found is None:
        raise MlperfError(f"no round has a benchmark `{model}`")
    return found


@cache
def _read(name: str) -> Round:
    path = os.path.join(FOLDER, f"{name}.json")
    with open(path, encoding="utf-8-sig") as file:
        data = json.load(file)
    if data.pop("format") > FORMAT:
        raise MlperfError(f"`{path}` is in a newer format", hint="upgrade mlcrun")
    parts = {
        "checker": CheckerSource,
        "layout": SubmissionLayout,
        "rules": RoundRules,
        "summary": SummaryFormat,
    }
    for key, kind in parts.items():
        data[key] = kind(**data[key])
    data["benchmarks"] = {
        key: BenchmarkRules(key, **{"loadgen_key": key, **row})
        for key, row in data["benchmarks"].items()
    }
    return Round(**data)
