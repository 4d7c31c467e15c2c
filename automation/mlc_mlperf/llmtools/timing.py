"""Times a language model's load, prefill and decode, the same way in every framework."""

from __future__ import annotations

from itertools import islice
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from mlc_mlperf import api
from mlc_mlperf.harness.code import LOADERS, call
from mlc_mlperf.llmtools.child import send
from mlc_mlperf.llmtools.sizing import GenerationSize
from mlc_mlperf.machine import peak_memory_bytes


class TimedGeneration(NamedTuple):
    prefill_seconds: float
    decode_seconds: float
    tokens: list[int]  # those generated for the first prompt


def measure(
    *,
    model: dict[str, Any],
    size: list[int],
    vocabulary: int,
    warmup: int,
    iterations: int,
) -> dict[str, Any]:
    """Load a model and time its generations. `model` holds the fields of `api.Workload`."""
    chosen = api.Workload(**model)
    code = chosen.backend_code.code
    api.load_code(code)  # importing the framework does not count as loading the model
    started = perf_counter()
    generator = call(code, LOADERS["lock-step"], chosen, members=("tokens", "peak_gpu_bytes"))
    load_seconds = perf_counter() - started

    batch = GenerationSize(*size)
    prompts = np.random.default_rng(0).integers(
        vocabulary, size=(batch.batch_size, batch.prompt_length), dtype=np.int64
    )
    runs = []
    for _ in range(warmup + iterations):
        runs.append(generate(generator, prompts, batch.new_tokens))
        send("progress", 1)
    metrics = {
        "load_seconds": load_seconds,
        **speeds(runs[warmup:], batch),
        "peak_memory_mib": peak_memory_bytes() / 2**20,
    }
    if gpu_bytes := generator.peak_gpu_bytes():
        metrics["peak_gpu_memory_mib"] = gpu_bytes / 2**20
    return {"metrics": {k: round(v, 3) for k, v in metrics.items()}, "tokens": runs[-1].tokens[:16]}


def generate(generator: api.LockStepModel, prompts: Any, new_tokens: int) -> TimedGeneration:
    stream = generator.tokens(prompts)
    started = perf_counter()
    steps = [next(stream)]
    first_token = perf_counter()
    steps += islice(stream, new_tokens - 1)
    ended = perf_counter()
    return TimedGeneration(first_token - started, ended - first_token, [step[0] for step in steps])


def speeds(runs: list[TimedGeneration], size: GenerationSize) -> dict[str, float]:
    """Return the median speeds. The prefill makes the first new token, and decoding the rest."""
    prefill = median(run.prefill_seconds for run in runs)
    whole = median(run.prefill_seconds + run.decode_seconds for run in runs)
    metrics = {
        "prefill_ms": 1000 * prefill,
        "prefill_tokens_per_second": size.batch_size * size.prompt_length / prefill,
    }
    if size.new_tokens > 1:
        step = median(run.decode_seconds for run in runs) / (size.new_tokens - 1)
        metrics["decode_ms_per_token"] = 1000 * step
        metrics["decode_tokens_per_second"] = size.batch_size / step
    return {**metrics, "tokens_per_second": size.batch_size * size.new_tokens / whole}
