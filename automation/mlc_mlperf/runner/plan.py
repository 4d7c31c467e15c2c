"""A request with every choice made. `planner.make_plan` builds it; scripts pass it on as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from mlc_mlperf import benchmarks, rounds

PERFORMANCE = "performance"
ACCURACY = "accuracy"
RULED_DURATION = 600.0
FAST_SHARE = 0.2


@dataclass(frozen=True)
class RunPlan:
    """Zero and the empty string stand for "not given" throughout."""

    model: str
    round: str
    framework: str
    implementation: str = "reference"
    device: str = "cpu"
    precision: str = "float32"
    beams: int = 1
    batch_size: int = 0
    threads: int = 0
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
    sample_limit: int = 0  # only the first N samples are used

    execution_mode: str = "test"
    query_count: int = 0  # of a performance run in test mode
    targets: dict[str, float] = field(default_factory=dict)  # queries a second; for streams, ms
    min_duration: float = 0.0  # in seconds
    min_query_count: int = 0
    performance_sample_count: int = 0

    hw_name: str = "default"
    described: dict[str, str] = field(default_factory=dict)  # the user's part of system_meta.json
    results_dir: str = ""
    rerun: bool = False
    clean: bool = False

    @property
    def benchmark(self) -> benchmarks.Benchmark:
        return benchmarks.benchmark(self.model)

    @property
    def rules(self) -> rounds.Benchmark:
        return rounds.load_round(self.round).benchmark(self.model)

    @property
    def duration(self) -> float:
        """The least that a performance run lasts, in seconds."""
        usual = {"test": 0.0, "fast": RULED_DURATION * FAST_SHARE, "valid": RULED_DURATION}
        return self.min_duration or usual[self.execution_mode]

    @property
    def first_samples(self) -> str:
        """`sample_limit` in words."""
        return "first sample" if self.sample_limit == 1 else f"first {self.sample_limit} samples"

    @property
    def abridged(self) -> bool:
        """Whether a performance run may be shorter than the rules allow."""
        counted = "Offline" in self.scenarios or self.benchmark.generates
        fewer = counted and 0 < self.min_query_count < self.rules.offline_samples
        return self.duration < RULED_DURATION or fewer

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> RunPlan:
        return cls(**json.loads(text))
