"""A backend with a known speed, for testing the harness and the scripts that drive it.

The options are `delay_ms` for each batch, `sample_delay_ms` for each sample, `cache_answers`
(repeats cost nothing) and `max_batch` (a larger one runs out of GPU memory).
"""

from __future__ import annotations

import time

import numpy as np

from mlc_mlperf.api import Answer, Decoding, Input, Prompt, Tensors, TokenExchange, Workload


def version() -> str:
    return "1"


def load_network(workload: Workload) -> Echo:
    return Echo(workload.options)


def load_language_model(workload: Workload) -> Counter:
    return Counter(workload)


class Echo:
    """Returns its input after a delay."""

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


class Counter:
    """Generates consecutive ids, starting at the prompt's first. Each step calls an `Echo` once."""

    context_length, refills = 0, True

    def __init__(self, workload: Workload) -> None:
        self._echo, self._rows = Echo(workload.options), workload.batch_size

    def reserve(self, tokens: int) -> None:
        pass

    def generate(
        self, prompts: dict[int, Prompt], decoding: Decoding, exchange: TokenExchange
    ) -> None:
        starts: dict[int, int] = {}
        steps: dict[int, int] = {}
        while starts := starts | {key: prompt.ids[0] for key, prompt in prompts.items()}:
            self._echo.run({"sample": np.array(list(starts.values()))})
            steps = {key: steps.get(key, 0) + 1 for key in starts}
            first = {key: starts[key] for key, step in steps.items() if step == 1}
            ended = [key for key, step in steps.items() if step == decoding.max_new_tokens]
            finished = {
                key: Answer(range(starts[key], starts.pop(key) + steps.pop(key))) for key in ended
            }
            prompts = exchange(first, finished, self._rows - len(starts))
