"""Helpers for tasks that run a network."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlc_mlperf.api import MlperfError, Network, Workload
from mlc_mlperf.api import Traits as Traits


def fixed_batch(network: Network) -> int:
    """Return the batch size that any of the network's inputs fixes, or 0."""
    sizes = (tensor.shape[0] for tensor in network.inputs.values() if tensor.shape)
    return next(filter(None, sizes), 0)


def fill_batch(indices: list[int], size: int) -> list[int]:
    """Repeat the last sample for a model that takes batches of one size only."""
    return indices + indices[-1:] * (size - len(indices))


def class_responses(classes: NDArray[Any]) -> list[bytes]:
    """Encode each class as LoadGen's response, which is one float32."""
    responses: list[bytes] = classes.astype(np.float32).view("V4").tolist()
    return responses


def wrong_model(workload: Workload, network: Network, expected: str) -> MlperfError:
    found = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in network.inputs.items())
    return MlperfError(
        f"`{workload.model}` is not {expected}",
        details=[f"its inputs: {found}"],
        hint="give `--checkpoint` a model for this benchmark",
    )
