"""The jobs that a script gives to the harness, which runs in another Python environment.

A caller writes a job with `write_job`, runs `python -m mlc_mlperf.harness JOB.json` with this
package and LoadGen on PYTHONPATH, passes each line of output to `parse_event`, and then calls
`read_outcome`. The exit status is 0 only if the outcome holds no error. A harness that was killed
leaves no outcome. This module imports only the standard library.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

from mlc_mlperf import stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.released import DEVICES as DEVICES
from mlc_mlperf.harness.released import PRECISIONS as PRECISIONS
from mlc_mlperf.harness.released import TASKS
from mlc_mlperf.harness.released import needs_conversion as needs_conversion
from mlc_mlperf.harness.workload import Workload as Workload

MODULE = "mlc_mlperf.harness"
EVENT_PREFIX = "@mlc "
SCENARIOS = ("Offline", "Server", "SingleStream", "MultiStream")


@dataclass(frozen=True)
class Measure:
    """One LoadGen test. Its logs go to `output_dir`, which is made if need be."""

    workload: Workload
    scenario: str  # Offline, Server, SingleStream or MultiStream
    mode: str  # performance or accuracy
    loadgen_model: str  # the key in mlperf.conf
    user_conf: str  # counts, durations and targets; a line that LoadGen would ignore is refused
    output_dir: str
    audit_config: str = ""
    # By LoadGen's names: qsl_rng_seed, sample_index_rng_seed, schedule_rng_seed.
    seeds: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Calibrate:
    """Time the model without LoadGen, for about `seconds` (and at least one query of each kind)."""

    workload: Workload
    seconds: float = 5.0
    batched: bool = True  # also time full batches, for `samples_per_second`
    scenario: str = ""  # the model is set up as it would be for this test


@dataclass(frozen=True)
class Score:
    """Score an accuracy log and write `accuracy_txt`. The model is not loaded."""

    workload: Workload
    accuracy_log: str
    accuracy_txt: str
    partial: bool = False  # accept a log that lacks samples, as TEST01's does


@dataclass(frozen=True)
class Convert:
    """Write `workload.model` into `output_dir` in the form that `workload.framework` runs."""

    workload: Workload
    output_dir: str


@dataclass(frozen=True)
class CheckImages:
    """Call the task's `check_data`, if it has one, to read all of a user's data set."""

    workload: Workload


@dataclass(frozen=True)
class Prepare:
    """Call `prepare` in `code`, to convert `workload.dataset` into the form that the task reads."""

    workload: Workload
    code: str
    output_dir: str
    labels: str = ""
    trusted: bool = False


Job = Measure | Calibrate | Score | Convert | CheckImages | Prepare
_KINDS = {kind.__name__: kind for kind in get_args(Job)}


@dataclass
class Outcome:
    """What a job found. Each kind of job fills its own part."""

    error: str = ""
    hint: str = ""  # empty for a failure that only the log can explain
    details: list[str] = field(default_factory=list)
    out_of_gpu_memory: bool = False  # `batch_size` is then the size that did not fit
    versions: dict[str, str] = field(default_factory=dict)  # python, loadgen and the framework

    # Measure and Calibrate
    batch_size: int = 0
    sample_count: int = 0  # in the data set, after `sample_limit`
    samples_per_worker: list[int] = field(default_factory=list)
    peak_memory_bytes: int = 0
    notes: list[str] = field(default_factory=list)  # for the result's record
    unofficial: list[str] = field(default_factory=list)  # why the result cannot be official
    backend_facts: dict[str, Any] = field(default_factory=dict)

    # Calibrate. `fastest_seconds` is the shortest time of a single-sample query.
    query_seconds: float = 0.0
    fastest_seconds: float = 0.0
    samples_per_second: float = 0.0  # of all workers together
    first_token_seconds: float = 0.0
    per_token_seconds: float = 0.0

    # Score
    scores: dict[str, float] = field(default_factory=dict)

    # Convert: the value for `Workload.model`. Prepare: that for `Workload.dataset`.
    path: str = ""


@dataclass(frozen=True)
class Event:
    """A note to show, or progress: `done` of `total` samples. `total` is 0 if it is unknown."""

    done: int = 0
    total: int = 0
    note: str = ""


def default_batch_size(task: str, framework: str, device: str, beams: int, scenario: str) -> int:
    """Return the default for a task and a framework of release 0.1.0. See `released`."""
    return Workload(task, framework, device=device, beams=beams).default_batch_size(scenario)


def write_job(job: Job, path: Path) -> None:
    """Write a job, and remove the outcome of any earlier job at this path."""
    outcome_path(path).unlink(missing_ok=True)
    stored.save(path, {"kind": type(job).__name__, **asdict(job)})


def read_job(path: Path) -> Job:
    """Read and check a job, which may have been written by hand."""
    fields = stored.load(path, hint="a job is one JSON object")
    kind = fields.pop("kind", None)
    _check_choice(path, "kind", kind, _KINDS)
    try:
        workload = Workload(**fields.pop("workload", {}))
        job: Job = _KINDS[kind](workload, **fields)
    except TypeError as error:
        raise MlperfError(
            f"`{path}` does not have the keys of a `{kind}` job",
            details=[str(error)],
            hint=f"the classes in `{__file__}` list them",
        ) from None
    if workload.task_plugin is None:
        _check_choice(path, "task", workload.task, TASKS)
    if isinstance(job, Measure):
        _check_choice(path, "scenario", job.scenario, SCENARIOS)
        _check_choice(path, "mode", job.mode, ("performance", "accuracy"))
    return job


def _check_choice(path: Path, key: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise MlperfError(f"`{key}` in `{path}` must be one of {', '.join(choices)}")


def outcome_path(job_path: Path) -> Path:
    return job_path.with_suffix(".outcome.json")


def write_outcome(outcome: Outcome, job_path: Path) -> None:
    stored.save(outcome_path(job_path), asdict(outcome))


def read_outcome(job_path: Path) -> Outcome | None:
    path = outcome_path(job_path)
    return Outcome(**stored.load(path)) if path.exists() else None


def emit(event: Event) -> None:
    sys.stdout.write(f"{EVENT_PREFIX}{json.dumps(asdict(event))}\n")  # one write: threads share it
    sys.stdout.flush()


def note(text: str) -> None:
    """Show a line to the user."""
    emit(Event(note=text))


def progress(done: int, total: int) -> None:
    """Update the user's progress bar."""
    emit(Event(done, total))


def parse_event(line: str) -> Event | None:
    """Return the event on a line of the harness's output, or None for any other line."""
    if not line.startswith(EVENT_PREFIX):
        return None
    try:
        return Event(**json.loads(line[len(EVENT_PREFIX) :]))
    except (ValueError, TypeError):
        return None
