"""A model whose speed is known beforehand, for proving the harness and whatever drives it."""

from __future__ import annotations

import time

import numpy as np

from mlc_mlperf.frameworks.base import Input, Tensors
from mlc_mlperf.harness.job import Workload


def version() -> str:
    return "1"


def load_network(workload: Workload) -> Echo:
    return Echo(workload.options)


class Echo:
    """Returns its input after a delay; `Workload.options` lists the settings."""

    def __init__(self, options: dict[str, float]) -> None:
        self.inputs = {"sample": Input((None,), "int64")}
        self._batch_seconds = options.get("delay_ms", 0) / 1000
        self._sample_seconds = options.get("sample_delay_ms", 0) / 1000
        self._max_batch = options.get("max_batch", np.inf)
        self._cache: set[int] | None = set() if options.get("cache_answers") else None

    def run(self, feeds: Tensors) -> Tensors:
        samples = feeds["sample"]
        if len(samples) > self._max_batch:
            raise RuntimeError(f"CUDA out of memory (simulated) with a batch of {len(samples)}")
        computed = len(samples)
        if self._cache is not None:
            unseen = set(samples.tolist()) - self._cache
            self._cache |= unseen
            computed = len(unseen)
        if computed and (delay := self._batch_seconds + computed * self._sample_seconds):
            time.sleep(delay)
        return {"sample": samples}
