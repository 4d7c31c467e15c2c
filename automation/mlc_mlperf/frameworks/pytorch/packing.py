"""Rearranges a model's weights once, so that each call does less. The function stays the same."""

from __future__ import annotations

import platform
from typing import Any

import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Some other architectures reach into a linear layer for its weight, which a packed one hides.
_PACKABLE = ("bert", "distilbert", "llama")


def fold_batch_norms(model: Any) -> None:
    for block in list(model.modules()):
        norm = getattr(block, "normalization", None)
        if isinstance(norm, torch.nn.BatchNorm2d) and hasattr(block, "convolution"):
            block.convolution = fuse_conv_bn_eval(block.convolution, norm)
            block.normalization = torch.nn.Identity()


def pack_linear_layers(model: Any) -> None:
    """On an x86 CPU, lay weights out for oneDNN now; a plain Linear does that on every call."""
    if not (
        (model.device.type, model.dtype, platform.machine()) == ("cpu", torch.float32, "x86_64")
        and getattr(getattr(model, "config", None), "model_type", "") in _PACKABLE
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    ):
        return
    for name in [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]:
        parent, _, child = name.rpartition(".")
        setattr(model.get_submodule(parent), child, _PackedLinear(model.get_submodule(name)))


class _PackedLinear(torch.nn.Module):  # type: ignore[misc]
    """Uses the two operators that `torch.compile` would, without its need for a C++ compiler."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, features: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(
            features, self._packed, self._bias, "none", [], ""
        )
