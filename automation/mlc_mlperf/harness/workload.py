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
    sample_limit: int = 0  # only the first N samples exist
    device: str = CPU
    workers: int = 1  # processes; on cards, worker N has card N
    precision: str = "float32"
    threads: int = 0  # for each worker; 0 shares out the cores
    batch_size: int = 0  # the most samples in one call of the model; 0 is the default
    beams: int = 1
    streams: int = 1  # calls of the model that share `threads` at once; the harness sets it
    options: dict[str, Any] = field(default_factory=dict)  # the plug-ins' options and flags
    trial: bool = False  # a feature that the backend lacks is then named, and not refused
    phase: str = ""  # performance, accuracy or a compliance test; by default the job's mode
    device_variable: str = ""  # selects a worker's card
    # Without these, `task` and `framework` are names that `released` knows.
    task_plugin: TaskCode | None = None
    backend_plugin: BackendCode | None = None
    batch_size_is_default: bool = False  # it then gives way to a size that the model's file fixes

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
        """The value of a plug-in's secret flag, which is in no file. Empty if it was not given."""
        return os.environ.get(SECRET_PREFIX + flag.upper(), "")

    def runs_side_by_side(self, scenario: str) -> bool:
        """Whether batches of one are shared out among the cores, a sample to each.

        That beats any larger batch on a CPU: nothing is padded, activations stay in the cache, and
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
        backend = self.backend_code
        offered = {"precision": backend.precisions, "device": backend.devices}
        for what, choices in offered.items():
            if getattr(self, what) not in choices:
                raise MlperfError(
                    f"`{self.framework}` has no {what} `{getattr(self, what)}`",
                    hint=f"`--{what}` takes {', '.join(choices)}",
                )
