"""A task for testing the harness. Each sample is just its own index.

The option `samples` sets their number (default 1024). With the option `tokens`, the task generates
that many for each answer; otherwise it classifies.
"""

from __future__ import annotations

import numpy as np

from mlc_mlperf.api import Decoding, Prompt, Traits, Workload, open_network
from mlc_mlperf.tasks.base import class_responses
from mlc_mlperf.tasks.datasets import IMAGE_CLASSES


def sample_count(workload: Workload) -> int:
    count = int(workload.options.get("samples", 1024))
    return min(count, workload.sample_limit or count)


def open_task(workload: Workload) -> Classifying | Counting:
    return Counting(workload) if workload.options.get("tokens") else Classifying(workload)


class Classifying:
    def __init__(self, workload: Workload) -> None:
        self._network = open_network(workload)
        self.traits = Traits(sample_count(workload))

    def load(self, indices: list[int]) -> None:
        pass

    def predict(self, indices: list[int]) -> list[bytes]:
        samples = self._network.run({"sample": np.array(indices)})["sample"]
        return class_responses(samples % IMAGE_CLASSES)


class Counting:
    def __init__(self, workload: Workload) -> None:
        tokens = int(workload.options["tokens"])
        self.sample_count = sample_count(workload)
        self.decoding = Decoding(tokens, tokens, workload.beams)

    def prompt(self, index: int) -> Prompt:
        return Prompt(str(index), [index])
