"""Runs a PyTorch model as an `api.Network`."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from mlc_mlperf.api import Input, Tensors
from mlc_mlperf.frameworks.pytorch.packing import fold_batch_norms, pack_linear_layers

_TOKENS = Input((None, None), "int64")
_INPUTS = {
    "input_ids": _TOKENS,
    "attention_mask": _TOKENS,
    "token_type_ids": _TOKENS,
    "pixel_values": Input((None, 3, 224, 224), "float32"),
    "images": Input((None, 3, None, None), "float32"),
}


def inputs_of(model: Any) -> dict[str, Input]:
    parameters = inspect.signature(model.forward).parameters
    return {name: tensor for name, tensor in _INPUTS.items() if name in parameters}


def output_names(outputs: Any) -> list[str]:
    """Return the outputs that tasks read, leaving out hidden states."""
    return [name for name in outputs if "logits" in name or name.startswith("pred_")]


class TorchNetwork:
    def __init__(self, model: Any) -> None:
        self.inputs = inputs_of(model)
        self._device, self._dtype = model.device, model.dtype
        fold_batch_norms(model)
        pack_linear_layers(model)
        self._model = model.to(memory_format=torch.channels_last)

    def run(self, feeds: Tensors) -> Tensors:
        with torch.inference_mode():
            outputs = self._model(**{name: self._tensor(array) for name, array in feeds.items()})
            return {name: outputs[name].float().cpu().numpy() for name in output_names(outputs)}

    def _tensor(self, array: Any) -> Any:
        tensor = torch.from_numpy(array).to(self._device)
        if tensor.is_floating_point():
            return tensor.to(self._dtype, memory_format=torch.channels_last)
        return tensor
