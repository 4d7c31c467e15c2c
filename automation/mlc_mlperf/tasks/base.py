"""What the harness asks of a task."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.base import Network
from mlc_mlperf.harness.job import Workload

# Each has a module of this name in `tasks` and in `scoring`.
_MODULES = {
    "gptj": "summarization",
    "llama": "summarization",
    "squad": "squad",
    "imagenet": "imagenet",
    "synthetic": "synthetic",
}

# As `TokenExchange`, in LoadGen's terms: responses as bytes go out, sample indices come in.
Exchange = Callable[[dict[int, bytes], dict[int, bytes], int], dict[int, int]]


@dataclass(frozen=True)
class Traits:
    sample_count: int
    fixed_batch: int = 0  # the only batch size that the model's file allows
    max_tokens: int = 0  # above 0, the task is a `GeneratingTask`
    refills: bool = False


class Task(Protocol):
    traits: Traits

    def load(self, indices: list[int]) -> dict[int, int]:
        """Prepare these samples in place of the last lot. Returns their lengths, if those vary."""


class PredictingTask(Task, Protocol):
    def predict(self, indices: list[int]) -> list[bytes]: ...


class GeneratingTask(Task, Protocol):
    def generate(self, requests: dict[int, int], exchange: Exchange) -> None:
        """Answer `requests`, which are sample indices by key, through `exchange`."""

    def warm_up(self) -> None: ...


def token_type(task: str) -> np.dtype[Any]:
    """As the reference implementations log them."""
    return np.dtype(np.int64 if task == "gptj" else np.int32)


def module_for(package: str, task: str) -> Any:
    if task not in _MODULES:
        raise MlperfError(f"the harness has no task `{task}`", hint=f"it has {', '.join(_MODULES)}")
    return importlib.import_module(f"mlc_mlperf.{package}.{_MODULES[task]}")


def fixed_batch(network: Network) -> int:
    return next(iter(network.inputs.values())).shape[0] or 0


def fill_batch(indices: list[int], size: int) -> list[int]:
    """Repeat the last sample for a model that takes batches of one size only."""
    return indices + indices[-1:] * (size - len(indices))


def class_responses(classes: NDArray[Any]) -> list[bytes]:
    responses: list[bytes] = classes.astype(np.float32).view("V4").tolist()
    return responses


def wrong_model(workload: Workload, network: Network, expected: str) -> MlperfError:
    found = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in network.inputs.items())
    return MlperfError(
        f"`{workload.model}` is not {expected}",
        details=[f"its inputs: {found}"],
        hint="give `--checkpoint` a model for this benchmark",
    )
