"""Greedy generation of a whole batch, one token at a time, for `benchmark,llm`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from mlc_mlperf.api import MlperfError, Workload
from mlc_mlperf.frameworks.pytorch.device import select_device

# The names that model families and transformers releases give to the cache of earlier tokens.
MEMORY_NAMES = ("cache", "past_key_values", "cache_params", "state")


def read_config(folder: str) -> Any:
    try:
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as problem:
        raise MlperfError(
            f"cannot read a model's config in `{folder}`: {str(problem).splitlines()[0]}",
            hint="name a model that transformers knows; a model's own code is never run",
        ) from None


def load(folder: str, precision: str, no_weights: bool, **options: Any) -> Any:
    dtype = getattr(torch, precision)
    if no_weights:
        torch.manual_seed(0)
        return AutoModelForCausalLM.from_config(read_config(folder), dtype=dtype, **options).eval()
    try:
        return AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **options).eval()
    except OSError as problem:
        raise MlperfError(
            f"cannot load the weights in `{folder}`: {problem}",
            hint="`--no_weights` builds the model from its config alone",
        ) from None


def memory_in(output: Any) -> dict[str, Any]:
    return {name: value for name, value in output.items() if name in MEMORY_NAMES}


def last_logits_only(model: Any) -> dict[str, int]:
    """Return the option that skips the prompt's logits, which would dominate prefill's memory."""
    takes_it = "logits_to_keep" in inspect.signature(model.forward).parameters
    return {"logits_to_keep": 1} if takes_it else {}


class TorchLockStep:
    def __init__(self, workload: Workload) -> None:
        self._device = select_device(workload.device, workload.threads)
        no_weights = bool(workload.options.get("no_weights"))
        self._model = load(workload.model, workload.precision, no_weights).to(self._device)
        self._options = last_logits_only(self._model)

    def tokens(self, prompts: Any) -> Iterator[list[int]]:
        ids, memory = torch.from_numpy(prompts).to(self._device), dict[str, Any]()
        while True:
            with torch.inference_mode():
                output = self._model(input_ids=ids, use_cache=True, **memory, **self._options)
                chosen = output.logits[:, -1:].argmax(-1)
            memory = memory_in(output)
            ids = chosen if memory else torch.cat([ids, chosen], dim=1)
            # Reading the tokens waits for the GPU, so the clock sees all of the work.
            yield chosen[:, 0].tolist()

    def peak_gpu_bytes(self) -> int:
        return int(torch.cuda.max_memory_allocated()) if str(self._device) != "cpu" else 0
