"""The settings of one model and scenario, and their RUN_ARGS in each version of NVIDIA's code."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from mlc_mlperf.errors import RequestError
from mlc_mlperf.nvidia.releases import FAMILIES

# NVIDIA's tuning flags, and the models that each applies to.
TUNING = {
    "gpu_copy_streams": FAMILIES,
    "gpu_inference_streams": FAMILIES,
    "use_graphs": FAMILIES,
    "workspace_size": FAMILIES,
    "run_infer_on_copy_streams": FAMILIES,
    "start_from_device": FAMILIES,
    "deque_timeout_usec": ("bert", "resnet50"),
    "use_deque_limit": ("resnet50",),
    "use_cuda_thread_per_device": ("resnet50",),
    "num_sort_segments": ("gptj",),
}
TARGET_FLAGS = {
    "Offline": "offline_expected_qps",
    "Server": "server_target_qps",
    "SingleStream": "single_stream_expected_latency_ns",
    "MultiStream": "multi_stream_expected_latency_ns",
}


@dataclass(frozen=True)
class HarnessConfig:
    """The settings that determine a TensorRT engine. They are also its cache key."""

    code: str
    family: str
    high_accuracy: bool
    scenario: str
    batch_size: int = 0
    batch_size_given: bool = False
    tuning: dict[str, Any] = field(default_factory=dict)
    extra: list[str] = field(default_factory=list)
    gpu: str = ""

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> HarnessConfig:
        return cls(**json.loads(text))

    def arguments(self) -> list[str]:
        """Return the RUN_ARGS that building the engine and running it have in common."""
        flags: dict[str, Any] = {"benchmarks": self.family, "scenarios": self.scenario.lower()}
        if self.high_accuracy and self.code < "v5.1":
            flags["config_ver"] = "high_accuracy"
        elif self.high_accuracy:
            flags["accuracy_target"] = 0.999
        if self.batch_size:
            component = f"{self.family}:" if self.code >= "v5.0" else ""
            flags["gpu_batch_size"] = f"{component}{self.batch_size}"
        if self.family == "gptj":
            flags["use_fp8"] = True
            if self.code < "v5.0":
                flags.update(num_sort_segments=2, skip_postprocess=True)
            else:
                flags["precision"] = "fp8"  # a custom system's config omits it
        return as_flags({**flags, **self.tuning}) + self.extra

    def target_flag(self, target: float) -> dict[str, Any]:
        """Return the flag for `target`: queries a second, or milliseconds for a stream."""
        name = TARGET_FLAGS[self.scenario]
        return {name: round(target * 1e6) if name.endswith("_ns") else f"{target:.10g}"}


def as_flags(flags: Mapping[str, Any]) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]


def tuning_from(inputs: Mapping[str, Any], family: str, code: str) -> dict[str, Any]:
    """Return the given tuning flags. Refuse those that NVIDIA's parser would silently ignore."""
    given = {name: inputs[name] for name in TUNING if inputs.get(name) is not None}
    for name, value in given.items():
        if family not in TUNING[name] or (name == "num_sort_segments" and code >= "v5.0"):
            raise RequestError(
                f"--{name} has no effect on `{family}` in NVIDIA's {code} code", hint="leave it out"
            )
        if value is False:
            raise RequestError(
                f"NVIDIA's harness has no way to switch --{name} off",
                hint="leave it out; its config then decides",
            )
    return given


def extra_from(text: str | None) -> list[str]:
    try:
        return shlex.split(text or "")
    except ValueError as problem:
        raise RequestError(
            f"cannot split --extra_run_options: {str(problem).lower()}",
            hint="quote its words as for a shell",
        ) from None
