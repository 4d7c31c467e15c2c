"""Helpers and errors that the built-in backends share."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.api import Input as Input
from mlc_mlperf.api import MlperfError
from mlc_mlperf.api import Network as Network


def tensor_name(name: str) -> str:
    return name.removesuffix(":0")


def no_gpu(framework: str, hint: str, device: str = "cuda") -> MlperfError:
    return MlperfError(
        f"`--device={device}` was asked for, but {framework} would run on the CPU",
        hint=f"{hint}, or use `--device=cpu`",
    )


def unreadable_model(path: str | Path, framework: str, error: Exception) -> MlperfError:
    return MlperfError(
        f"{framework} cannot load the model `{path}`",
        details=[line[:300] for line in str(error).strip().splitlines()[:3]],
        hint="check that `--checkpoint` is whole, and is a model for this benchmark and framework",
    )
