"""The facts of a benchmark and of a backend that the harness needs, as a job stores them.

Code is named by a module of this package or by the absolute path of a file.
"""

from __future__ import annotations

from dataclasses import dataclass, field

CPU = "cpu"  # the host's processors; every other device is an accelerator
TEXT = "text"


@dataclass(frozen=True)
class TaskCode:
    """The part of a benchmark's facts that the harness reads."""

    code: str
    scorer: str
    ability: str = "network"
    response: str = "int32"  # what is logged for a generated answer: int32 or int64 ids, or text
    features: list[str] = field(default_factory=list)
    batch_sizes: dict[str, int] = field(default_factory=dict)  # by device, or under `default`
    side_by_side: bool = False  # see `Workload.runs_side_by_side`
    model_class: str = ""  # a class in transformers, or code that has `load_model(workload)`

    def needed_features(self, beams: int) -> list[str]:
        return list(dict.fromkeys([*self.features, *(["beams"] if beams > 1 else [])]))


@dataclass(frozen=True)
class BackendCode:
    """The part of a backend's facts that the harness reads."""

    code: str
    converter: str = ""
    devices: list[str] = field(default_factory=lambda: [CPU])
    precisions: list[str] = field(default_factory=lambda: ["float32"])
    thread_safe: bool = False
    asynchronous: bool = False
    batch_sizes: dict[str, int] = field(default_factory=dict)  # by task; overrides the task's own
