"""Traces a causal language model into an OpenVINO graph that takes and returns its KV cache."""

from __future__ import annotations

from typing import Any

import torch
from transformers import DynamicCache

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.openvino import openvino  # type: ignore[attr-defined]
from mlc_mlperf.frameworks.pytorch import lock_step


class _OneStep(torch.nn.Module):  # type: ignore[misc]
    """One decoding step on plain tensors. The mask is an input, as building it cannot be traced."""

    def __init__(self, model: Any, cache_name: str) -> None:
        super().__init__()
        self.model = model
        self.cache_name = cache_name

    def forward(self, ids: Any, positions: Any, mask: Any, *past: Any) -> tuple[Any, ...]:
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            # `update` would join them to an empty tensor of another rank, which does not convert.
            cache.update(keys[:, :, :0], values[:, :, :0], layer)
            cache.layers[layer].keys, cache.layers[layer].values = keys, values
        output = self.model(
            input_ids=ids,
            position_ids=positions,
            attention_mask=mask,
            use_cache=True,
            **{self.cache_name: cache},
            **lock_step.last_logits_only(self.model),
        )
        return output.logits[:, -1], *_flat(cache)


def convert(folder: str, target: str, precision: str, no_weights: bool) -> None:
    model = lock_step.load(folder, "float32", no_weights)
    try:
        graph = _trace(model)
    except Exception as problem:
        raise MlperfError(
            f"cannot convert this `{model.config.model_type}` model to OpenVINO: "
            + str(problem).strip().partition("\n")[0],
            hint="use `--framework=pytorch`; OpenVINO takes models with a plain KV cache",
        ) from problem
    openvino.save_model(graph, target, compress_to_fp16=precision != "float32")


@torch.no_grad()  # type: ignore[untyped-decorator]
def _trace(model: Any) -> Any:
    # Every size differs and exceeds one, so that the trace takes no shortcut for any of them.
    batch, seen, new = 2, 5, 3
    earlier = model(input_ids=torch.zeros((batch, seen), dtype=torch.long), use_cache=True)
    [(cache_name, cache)] = lock_step.memory_in(earlier).items()
    past = _flat(cache)
    example = (
        torch.zeros((batch, new), dtype=torch.long),
        torch.arange(seen, seen + new).repeat(batch, 1),
        torch.zeros((batch, 1, new, seen + new)),
        *past,
    )
    shapes = [[-1, -1], [-1, -1], [-1, 1, -1, -1]]
    shapes += [[-1, tensor.shape[1], -1, tensor.shape[3]] for tensor in past]
    traced = torch.jit.trace(_OneStep(model, cache_name).eval(), example, check_trace=False)
    return openvino.convert_model(traced, example_input=example, input=shapes)


def _flat(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]
