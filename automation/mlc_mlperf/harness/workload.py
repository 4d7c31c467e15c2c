"""What a job runs: a model, its data, and the code of a benchmark and of a backend."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import released
from mlc_mlperf.harness.plugin_facts import CPU, BackendCode, TaskCode

SECRET_PREFIX = "MLC_SECRET_"


@dataclass(frozen=True)
class Workload:
    """A model, its data and where it runs.

    `model` is a folder in the hub's layout, or one file. `tokenizer` is a folder or a `vocab.txt`;
    by default the model's folder.
    """

    task: str
    framework: str
    model: str = ""
    dataset: str = ""
    tokenizer: str = ""
    sample_limit: int = 0  # use only the first N samples; 0 uses all
    device: str = CPU
    workers: int = 1  # processes; with GPUs, worker N uses GPU N
    precision: str = "float32"
    threads: int = 0  # per worker; 0 divides the cores among the workers
    batch_size: int = 0  # the most samples in one call of the model; 0 is the default
    beams: int = 1
    streams: int = 1  # concurrent calls of the model, which share `threads`; set by the harness
    options: dict[str, Any] = field(default_factory=dict)  # the plug-ins' options and flags
    trial: bool = False  # in a trial, a feature that the backend lacks is a note, not an error
    phase: str = ""  # performance, accuracy or a compliance test; by default the job's mode
    device_variable: str = ""  # the environment variable that selects a worker's GPU
    # If these are None, `task` and `framework` are looked up in `released`.
    task_plugin: TaskCode | None = None
    backend_plugin: BackendCode | None = None
    batch_size_is_default: bool = False  # if so, a size fixed by the model's file overrides it

    def __post_init__(self) -> None:
        for name, kind in (("task_plugin", TaskCode), ("backend_plugin", BackendCode)):
            if isinstance(fields := getattr(self, name), dict):  # as read from JSON
                object.__setattr__(self, name, kind(**fields))

    @property
    def task_code(self) -> TaskCode:
        return self.task_plugin or released.task_code(self.task, self.options)

    @property
    def backend_code(self) -> BackendCode:
        return self.backend_plugin or released.named("framework", self.framework, released.BACKENDS)

    def secret(self, flag: str) -> str:
        """Return a secret flag's value, or "". It comes from the environment, not the job file."""
        return os.environ.get(SECRET_PREFIX + flag.upper(), "")

    def runs_side_by_side(self, scenario: str) -> bool:
        """Return whether to run single samples in parallel, each on its own cores.

        On a CPU that is faster than batching: nothing is padded, activations stay in the cache, and
        no core waits for another between layers.
        """
        able = self.task_code.side_by_side and self.backend_code.thread_safe
        return able and self.device == CPU and scenario in ("Offline", "MultiStream")

    def default_batch_size(self, scenario: str) -> int:
        if self.runs_side_by_side(scenario):
            return 1
        sizes = self.task_code.batch_sizes
        usual = sizes.get(self.device) or sizes.get("default", 1)
        return max(1, self.backend_code.batch_sizes.get(self.task, usual) // self.beams)

    def check_backend(self) -> None:
        """Raise unless the backend supports this precision and this device."""
        backend = self.backend_code
        offered = {"precision": backend.precisions, "device": backend.devices}
        for what, choices in offered.items():
            if getattr(self, what) not in choices:
                raise MlperfError(
                    f"`{self.framework}` has no {what} `{getattr(self, what)}`",
                    hint=f"`--{what}` takes {', '.join(choices)}",
                )
