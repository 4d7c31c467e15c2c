"""The interface between the runner and an implementation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf import logs
from mlc_mlperf.submission.names import SCORES

OUTPUT_FILES = (logs.SUMMARY, logs.DETAIL, logs.ACCURACY, SCORES)  # all that a test may write


class Reporter(Protocol):
    """The part of a script's step that shows notes and warnings."""

    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...


@dataclass(frozen=True)
class LoadgenTest:
    """One LoadGen test. `user_conf` and `audit_config` are written, and `output_dir` exists."""

    name: str  # performance, accuracy, TEST01 and the like, or a few words for a probe
    scenario: str
    mode: str  # performance or accuracy
    target: float  # queries a second; for the stream scenarios, milliseconds
    user_conf: Path
    output_dir: Path
    audit_config: Path | None = None


@dataclass(frozen=True)
class SpeedEstimate:
    """A system's speed from a short timing. Times are in seconds, and 0 where unknown."""

    samples_per_second: float
    query_seconds: float
    fastest_seconds: float = 0.0  # of one query with nothing else running
    first_token_seconds: float = 0.0
    per_token_seconds: float = 0.0


@dataclass
class Observations:
    """What was learned about a system while it ran. It is saved in the phase's record."""

    notes: list[str] = field(default_factory=list)
    unofficial_parts: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResultMetadata:
    """The facts that are written beside a result's logs."""

    unofficial_parts: list[str] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)  # of the model and of the data set
    measurements: dict[str, str] = field(default_factory=dict)  # fields of measurements.json
    description: dict[str, Any] = field(default_factory=dict)  # system_meta.json
    versions: dict[str, str] = field(default_factory=dict)
    scoring_options: dict[str, Any] = field(default_factory=dict)


class SystemUnderTest(ABC):
    """An implementation that is ready to run LoadGen tests of one model."""

    settings: dict[str, Any]  # a finished run is reused while these are equal
    batch_size = 0  # as last used, where known
    end_tokens: frozenset[int] = frozenset()  # a language model's end-of-sequence ids

    @abstractmethod
    def run(self, test: LoadgenTest) -> None:
        """Run the test and write LoadGen's logs to `test.output_dir`, or raise."""

    def started(self) -> AbstractContextManager[object]:
        """Return a context that surrounds a scenario's tests. It is skipped if all are reused."""
        return nullcontext()

    def take_observations(self) -> Observations:
        """Return and clear the observations of the tests since the last call."""
        return Observations()

    def estimate(self, scenario: str) -> SpeedEstimate | None:
        """Time the system briefly. With None, the runner times short LoadGen tests instead."""
        return None

    def score(self, accuracy_log: Path, accuracy_txt: Path, phase: str = "") -> bool:
        """Score a log that holds only some samples. Returns False if the system cannot."""
        return False
