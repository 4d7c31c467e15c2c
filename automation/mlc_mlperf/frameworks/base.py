"""What a task may ask of a framework. A framework is a module beside this one."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.job import DEVICES, PRECISIONS, Workload

Tensors = dict[str, NDArray[Any]]

# A generation loop calls this after each step with the first tokens and the finished answers that
# the step gave, and how many more prompts it has room for. It gets those prompts. All are by key.
TokenExchange = Callable[[dict[int, int], dict[int, list[int]], int], dict[int, list[int]]]


@dataclass(frozen=True)
class Input:
    shape: tuple[int | None, ...]  # None where any size will do
    dtype: str  # by NumPy's name


class Network(Protocol):
    """A model that answers in one pass. Names carry no `:0`; outputs keep the model's order.

    As many threads as `Workload.streams` call `run` at once.
    """

    inputs: dict[str, Input]

    def run(self, feeds: Tensors) -> Tensors: ...


@dataclass(frozen=True)
class Decoding:
    min_new_tokens: int
    max_new_tokens: int
    beams: int = 1


class LanguageModel(Protocol):
    context_length: int
    refills: bool  # whether a running batch takes new prompts

    def reserve(self, tokens: int) -> None:
        """Set memory aside for sequences of this length, before the clock starts."""

    def generate(
        self, prompts: dict[int, list[int]], decoding: Decoding, exchange: TokenExchange
    ) -> None: ...


class Framework(Protocol):
    """Only `version` and `load_network` are required."""

    def version(self) -> str: ...

    def load_network(self, workload: Workload) -> Network: ...

    def load_language_model(self, workload: Workload) -> LanguageModel: ...

    def convert(self, workload: Workload, folder: Path) -> Path: ...


def framework_for(workload: Workload, ability: str = "load_network") -> Framework:
    name = workload.framework
    _require("framework", name, tuple(PRECISIONS), "the harness")
    _require("precision", workload.precision, PRECISIONS[name], f"`{name}`")
    _require("device", workload.device, DEVICES[name], f"`{name}`")
    module = importlib.import_module(f"{__package__}.{name}")
    if not hasattr(module, ability):
        action = "convert models" if ability == "convert" else f"run the task `{workload.task}`"
        raise MlperfError(f"`{name}` cannot {action}", hint="choose another `--framework`")
    return cast(Framework, module)


def tensor_name(name: str) -> str:
    return name.removesuffix(":0")


def no_gpu(framework: str, hint: str) -> MlperfError:
    return MlperfError(
        f"`--device=cuda` was asked for, but {framework} would run on the CPU",
        hint=f"{hint}, or use `--device=cpu`",
    )


def unreadable_model(path: str | Path, framework: str, error: Exception) -> MlperfError:
    return MlperfError(
        f"{framework} cannot load the model `{path}`",
        details=[line[:300] for line in str(error).strip().splitlines()[:3]],
        hint="check that `--checkpoint` is whole, and is a model for this benchmark and framework",
    )


def _require(what: str, value: str, choices: tuple[str, ...], owner: str) -> None:
    if value not in choices:
        raise MlperfError(
            f"{owner} has no {what} `{value}`", hint=f"`--{what}` takes {', '.join(choices)}"
        )
