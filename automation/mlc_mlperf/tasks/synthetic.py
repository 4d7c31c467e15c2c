"""Samples that are only their own numbers, answered as a classifier or a language model would."""

from __future__ import annotations

import numpy as np

from mlc_mlperf.frameworks.base import framework_for
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.tasks.base import Exchange, Traits, class_responses, token_type
from mlc_mlperf.tasks.datasets import IMAGE_CLASSES


def sample_count(workload: Workload) -> int:
    count = int(workload.options.get("samples", 1024))
    return min(count, workload.sample_limit or count)


def open_task(workload: Workload) -> Synthetic:
    return Synthetic(workload)


class Synthetic:
    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._network = framework_for(workload).load_network(workload)
        tokens = int(workload.options.get("tokens", 0))
        self.traits = Traits(sample_count(workload), max_tokens=tokens, refills=tokens > 0)

    def load(self, indices: list[int]) -> dict[int, int]:
        return {}

    def warm_up(self) -> None:
        self.predict([0])

    def predict(self, indices: list[int]) -> list[bytes]:
        samples = self._network.run({"sample": np.array(indices)})["sample"]
        return class_responses(samples % IMAGE_CLASSES)

    def generate(self, requests: dict[int, int], exchange: Exchange) -> None:
        """Each step is one call of the model, and counts one further from each sample's number."""
        running, steps = dict(requests), dict.fromkeys(requests, 0)
        while running:
            self.predict(list(running.values()))
            steps = {key: steps.get(key, 0) + 1 for key in running}
            first = {key: self._count(running[key], 1) for key in steps if steps[key] == 1}
            finished = {
                key: self._count(running.pop(key), step)
                for key, step in steps.items()
                if step == self.traits.max_tokens
            }
            running.update(exchange(first, finished, self._workload.batch_size - len(running)))

    def _count(self, start: int, length: int) -> bytes:
        return np.arange(start, start + length, dtype=token_type(self._workload.task)).tobytes()
