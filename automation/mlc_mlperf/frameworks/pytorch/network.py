"""Runs a one-pass model."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval

from mlc_mlperf.frameworks.base import Input, Tensors

_TOKENS = Input((None, None), "int64")
_INPUTS = {
    "input_ids": _TOKENS,
    "attention_mask": _TOKENS,
    "token_type_ids": _TOKENS,
    "pixel_values": Input((None, 3, 224, 224), "float32"),
}


def inputs_of(model: Any) -> dict[str, Input]:
    parameters = inspect.signature(model.forward).parameters
    return {name: tensor for name, tensor in _INPUTS.items() if name in parameters}


class TorchNetwork:
    def __init__(self, model: Any) -> None:
        self.inputs = inputs_of(model)
        self._device, self._dtype = model.device, model.dtype
        _fold_batch_norms(model)
        self._model = model.to(memory_format=torch.channels_last)

    def run(self, feeds: Tensors) -> Tensors:
        with torch.inference_mode():
            outputs = self._model(**{name: self._tensor(array) for name, array in feeds.items()})
            return {
                name: outputs[name].float().cpu().numpy() for name in outputs if "logits" in name
            }

    def _tensor(self, array: Any) -> Any:
        tensor = torch.from_numpy(array).to(self._device)
        if tensor.is_floating_point():
            return tensor.to(self._dtype, memory_format=torch.channels_last)
        return tensor


def _fold_batch_norms(model: Any) -> None:
    """The same function with fewer passes over each activation, as the other runtimes make it."""
    for block in list(model.modules()):
        norm = getattr(block, "normalization", None)
        if isinstance(norm, torch.nn.BatchNorm2d) and hasattr(block, "convolution"):
            block.convolution = fuse_conv_bn_eval(block.convolution, norm)
            block.normalization = torch.nn.Identity()
