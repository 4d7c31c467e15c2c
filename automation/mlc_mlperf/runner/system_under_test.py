"""What the runner needs of an implementation, and of the script step that it runs in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


class Reporter(Protocol):
    """The part of a script's step that tells the user something."""

    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...


@dataclass(frozen=True)
class LoadgenTest:
    """One LoadGen test. `user_conf` and `audit_config` are written, and `output_dir` exists."""

    __test__ = False  # not one of pytest's

    name: str  # performance, accuracy, TEST01 and the like, or a few words for a probe
    scenario: str
    mode: str  # performance or accuracy
    target: float  # queries a second; for the stream scenarios, milliseconds
    user_conf: Path
    output_dir: Path
    audit_config: Path | None = None


@dataclass(frozen=True)
class SpeedEstimate:
    """A system's speed from a brief look. Times are in seconds, and 0 where unknown."""

    samples_per_second: float
    query_seconds: float
    fastest_seconds: float = 0.0  # of one query with nothing else running
    first_token_seconds: float = 0.0
    per_token_seconds: float = 0.0


@dataclass
class Observations:
    """What only running a system shows. It is kept in the record of the run."""

    notes: list[str] = field(default_factory=list)
    unofficial_parts: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResultMetadata:
    """What is written beside the logs."""

    unofficial_parts: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)  # of the model and of the data set
    measurements: dict[str, str] = field(default_factory=dict)  # fields of measurements.json
    description: dict[str, Any] = field(default_factory=dict)  # system_meta.json
    versions: dict[str, str] = field(default_factory=dict)
    scoring_options: dict[str, Any] = field(default_factory=dict)


class SystemUnderTest(ABC):
    """A system under test."""

    settings: dict[str, Any]  # a finished run is shown again for as long as these stay equal
    batch_size = 0  # as last used, where known
    end_tokens: frozenset[int] = frozenset()  # a language model's end-of-sequence ids

    @abstractmethod
    def run(self, test: LoadgenTest) -> None:
        """Leave LoadGen's logs in `test.output_dir`, or raise."""

    def started(self) -> AbstractContextManager[object]:
        """Entered before a scenario's first test, if any is left to run; left after its last."""
        return nullcontext()

    def take_observations(self) -> Observations:
        """What the tests since the last call found out about the system."""
        return Observations()

    def estimate(self, scenario: str) -> SpeedEstimate | None:
        """None leaves it to the runner, which then times short LoadGen tests."""
        return None

    def score(self, accuracy_log: Path, accuracy_txt: Path, phase: str = "") -> bool:
        """Score a log that holds only some samples. False if the system cannot."""
        return False
