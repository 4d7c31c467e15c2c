"""`RunPlan`: a request with every choice made. Scripts pass it to each other as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.implementation import Implementation
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner.custom_rules import custom_rules

PERFORMANCE = "performance"
ACCURACY = "accuracy"
REQUIRED_DURATION = rounds.REQUIRED_DURATION_MS / 1000  # in seconds
FAST_SHARE = 0.2  # of that duration, in fast mode


@dataclass(frozen=True)
class RunPlan:
    """Built by `planner.make_plan`. Zero and the empty string mean "not given" throughout."""

    plugins: dict[str, Plugin]  # the benchmark, implementation, device and perhaps backend
    round: str
    framework: str
    precision: str = "float32"
    stored_weights: str = ""  # the data type of the weights in the model's files
    stored_inputs: str = ""
    beams: int = 1
    batch_size: int = 0
    threads: int = 0
    devices: list[int] = field(default_factory=list)  # indexes into the visible cards
    users_python: bool = False
    config: str = "default_config"  # names the tuning flags that were given

    category: str = "edge"
    division: str = "open"
    scenarios: list[str] = field(default_factory=lambda: ["Offline"])
    modes: list[str] = field(default_factory=lambda: [PERFORMANCE, ACCURACY])
    compliance: list[str] = field(default_factory=list)
    find_performance: bool = False
    submission: bool = False

    trial: bool = False
    short: bool = False
    checkpoint: str = ""  # a path or a hub id
    dataset: str = ""
    derived: bool = False  # the user declares that an unchecked model derives from MLPerf's
    sample_limit: int = 0  # only the first N samples are used

    execution_mode: str = "test"
    query_count: int = 0  # of a performance run in test mode
    targets: dict[str, float] = field(default_factory=dict)  # queries a second; for streams, ms
    min_duration: float = 0.0  # in seconds
    min_query_count: int = 0
    performance_sample_count: int = 0
    repeats: int = 0  # of the performance run

    hw_name: str = "default"
    description_fields: dict[str, str] = field(
        default_factory=dict
    )  # the user's fields for system_meta.json
    results_dir: str = ""
    rerun: bool = False
    clean: bool = False

    # Set by `with_hardware`, once the machine has been detected.
    cards: list[dict[str, Any]] = field(default_factory=list)
    free_memory: int = 0

    def with_hardware(self, cards: str | None, free_memory: int) -> RunPlan:
        """Return the plan with this machine's cards, given as `detect,gpu` exports them.

        A server that mlcrun starts gets only as many cards as its replicas need.
        """
        listed = json.loads(cards or "[]")
        if self.pair and self.pair.backend.service and self.implementation.is_reference:
            flags = self.pair.backend.plugin.flags
            replicas = self.pair.backend.plugin.inputs.get("replicas") or 1
            listed = listed[: replicas * self.cards_per_copy] if "replicas" in flags else listed
        return replace(self, cards=listed, free_memory=free_memory)

    @property
    def cards_per_copy(self) -> int:
        """How many cards one copy of the model is spread over."""
        flags = self.pair.backend.plugin.inputs if self.pair and self.device.has_cards else {}
        return int(flags.get("tp_size") or 1)

    @cached_property
    def benchmark(self) -> Benchmark:
        return Benchmark.of(self.plugins["benchmark"])

    @cached_property
    def implementation(self) -> Implementation:
        return Implementation.of(self.plugins["implementation"])

    @cached_property
    def device(self) -> Device:
        return Device.of(self.plugins["device"])

    @cached_property
    def pair(self) -> Pair | None:
        """The benchmark on its backend. For another harness, it only selects the model's files."""
        if "backend" not in self.plugins:
            return None
        backend = Backend.of(self.plugins["backend"])
        return Pair(self.benchmark, backend, self.trial, self.checkpoint, self.precision)

    @property
    def model(self) -> str:
        return self.plugins["benchmark"].value

    @cached_property
    def is_in_round(self) -> bool:
        return rounds.load_round(self.round).has(self.benchmark.checker_name)

    @cached_property
    def rules(self) -> rounds.BenchmarkRules:
        if self.is_in_round:
            return rounds.load_round(self.round).benchmark(self.benchmark.checker_name)
        return custom_rules(self.benchmark)

    @property
    def rules_in_any_round(self) -> list[rounds.BenchmarkRules]:
        """The benchmark's rules in each round that has it, oldest first."""
        name = self.benchmark.checker_name
        return [each.benchmark(name) for each in rounds.all_rounds() if each.has(name)]

    def rules_of_server(self, scenario: str) -> rounds.BenchmarkRules:
        """Return the rules that bound a scenario's latency: this round's, else the newest."""
        known = (self.rules, *reversed(self.rules_in_any_round))
        return next((r for r in known if r.latency_bounds_ms(scenario)), self.rules)

    def loaded_samples(self, scenario: str) -> int:
        """Return how many samples a run draws from by the rules, or fewer if its data has fewer."""
        required, own = self.rules.performance_samples, self.benchmark.scenario_datasets
        return min(required, own[scenario].records) if scenario in own else required

    @property
    def is_scored_by_mlcrun(self) -> bool:
        return self.implementation.is_scored_by(self.benchmark)

    @property
    def grades_every_sample(self) -> bool:
        return self.benchmark.grades_every_sample or not self.is_scored_by_mlcrun

    @property
    def fetches_model(self) -> bool:
        """Whether mlcrun fetches the model, to run it or to score answers with its tokenizer."""
        wanted = any(map(self.implementation.receives, ("model", "tokenizer")))
        wanted = wanted or (self.is_scored_by_mlcrun and self.benchmark.uses_tokenizer)
        return wanted and bool(self.benchmark.ability)

    @property
    def fetches_dataset(self) -> bool:
        wanted = self.implementation.receives("dataset") or self.is_scored_by_mlcrun
        return wanted and bool(self.benchmark.ability)

    @property
    def needs_loadgen(self) -> bool:
        return any(map(self.implementation.receives, ("python", "loadgen")))

    @property
    def needs_python(self) -> bool:
        return self.needs_loadgen or self.is_scored_by_mlcrun

    @property
    def is_remote(self) -> bool:
        """Whether the model runs on a machine that mlcrun cannot see."""
        return bool(self.implementation.is_reference and self.pair and self.pair.backend.remote)

    @property
    def has_outside_runtime(self) -> bool:
        """Whether another repo's backend runs the model in mlcrun's harness process."""
        backend = self.pair.backend if self.pair and self.implementation.is_reference else None
        return bool(backend and not (backend.plugin.builtin or backend.asynchronous))

    @property
    def issues_whole_passes(self) -> bool:
        """Whether LoadGen rounds the number of queries up to whole passes over the samples."""
        benchmark = self.benchmark
        return benchmark.generates if benchmark.ability else self.rules.equal_issue

    @property
    def duration(self) -> float:
        """The minimum duration of a performance run, in seconds."""
        by_mode = {"test": 0.0, "fast": REQUIRED_DURATION * FAST_SHARE, "valid": REQUIRED_DURATION}
        return self.min_duration or by_mode[self.execution_mode]

    @property
    def sample_limit_text(self) -> str:
        """`sample_limit` in words."""
        return "first sample" if self.sample_limit == 1 else f"first {self.sample_limit} samples"

    @property
    def is_shorter_than_rules(self) -> bool:
        """Whether a performance run may be shorter than the rules allow."""
        counted = "Offline" in self.scenarios or self.issues_whole_passes
        fewer = counted and 0 < self.min_query_count < self.rules.offline_samples
        return self.duration < REQUIRED_DURATION or fewer

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> RunPlan:
        fields = json.loads(text)
        plugins = {kind: Plugin(**each) for kind, each in fields.pop("plugins").items()}
        return cls(plugins, **fields)
