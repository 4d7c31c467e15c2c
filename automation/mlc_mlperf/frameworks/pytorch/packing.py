"""Rearranges a model's weights once to make each call faster, without changing its results."""

from __future__ import annotations

import platform
from typing import Any

import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Some other architectures read a linear layer's `weight`, which a packed layer lacks.
_PACKABLE = ("bert", "distilbert", "llama")


def fold_batch_norms(model: Any) -> None:
    for block in list(model.modules()):
        norm = getattr(block, "normalization", None)
        if isinstance(norm, torch.nn.BatchNorm2d) and hasattr(block, "convolution"):
            block.convolution = fuse_conv_bn_eval(block.convolution, norm)
            block.normalization = torch.nn.Identity()


def pack_linear_layers(model: Any) -> None:
    """On x86, convert linear weights to oneDNN's layout once. A plain Linear does it every call."""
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
    """Calls the two operators that `torch.compile` would use, without needing a C++ compiler."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, features: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(
            features, self._packed, self._bias, "none", [], ""
        )
