"""Exports a PyTorch model to ONNX, with a dynamic batch size and text length."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mlc_mlperf.api import Workload
from mlc_mlperf.frameworks.pytorch.checkpoints import load_model
from mlc_mlperf.frameworks.pytorch.network import inputs_of, output_names

OPSET = 17  # the first with LayerNormalization as one node


def export_onnx(workload: Workload, folder: Path) -> Path:
    model = load_model(replace(workload, precision="float32"))
    inputs = inputs_of(model)
    names = list(inputs)
    if any(len(each.shape) == 4 for each in inputs.values()):
        example, output_axes = [torch.zeros(2, 3, 224, 224)], {0: "batch"}
        sides = {2: "height", 3: "width"} if workload.options.get("any_image_size") else {}
        input_axes = output_axes | sides
    else:
        # With no padding in the example, the trace could leave the mask out.
        example = [torch.tensor([[1] * 8, [1] * 5 + [0] * 3]) for _ in names]
        input_axes = output_axes = {0: "batch", 1: "tokens"}
    outputs = output_names(model(**dict(zip(names, example, strict=True))))
    target = folder / "model.onnx"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Positional(model, names, outputs).eval(),
            tuple(example),
            str(target),
            input_names=names,
            output_names=outputs,
            dynamic_axes=dict.fromkeys(names, input_axes) | dict.fromkeys(outputs, output_axes),
            opset_version=OPSET,
            dynamo=False,
        )
    return target


class _Positional(torch.nn.Module):  # type: ignore[misc]
    """Gives a model the positional inputs and the tuple of outputs that the exporter needs."""

    def __init__(self, model: Any, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        results = self.model(**dict(zip(self.inputs, tensors, strict=True)))
        return tuple(results[name] for name in self.outputs)
