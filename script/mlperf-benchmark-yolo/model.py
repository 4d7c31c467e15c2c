"""Loads YOLO11 from Ultralytics' checkpoint, without their package and without running its code.

The file is a pickle of layers. PyTorch's safe reader rebuilds each as one of the classes in
layers.py, as one of its own layers, or else as an `Unknown`.
"""

from __future__ import annotations

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from mlc_mlperf.api import Workload
from mlc_mlperf.frameworks.base import unreadable_model

from .layers import LAYERS, Convolution, Detector


class Unknown(torch.nn.Module):  # type: ignore[misc]
    """Replaces any other class that the file names, such as those of its training records."""

    def __init__(self, *_: Any) -> None:
        super().__init__()

    def __setstate__(self, _: Any) -> None:
        super().__init__()


def load_model(workload: Workload) -> Any:
    if Path(workload.model).is_dir():
        from mlc_mlperf.frameworks.pytorch import detr

        return detr.load_model(workload)
    try:
        return _read(workload.model)
    except UnpicklingError:  # PyTorch's message would advise running the file's code
        problem = ValueError("it holds more than layers and weights, or is damaged")
        raise unreadable_model(workload.model, "PyTorch", problem) from None
    except Exception as error:  # a damaged pickle fails in many ways
        raise unreadable_model(workload.model, "PyTorch", error) from None


def _read(path: str) -> Any:
    names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(_class_for(name), name) for name in names]):
        saved = torch.load(path, map_location="cpu", weights_only=True)
    model = (saved.get("ema") or saved.get("model")) if isinstance(saved, dict) else saved
    if not isinstance(model, Detector):
        raise ValueError("it is not a detector that Ultralytics' package saved")
    for layer in list(model.float().eval().model.modules()):
        if isinstance(layer, Unknown):
            raise ValueError(f"YOLO11 has no layer {type(layer).__name__}; export it as ONNX")
        if isinstance(layer, Convolution):
            layer.fold_batch_norm()
    return model


def _class_for(name: str) -> type:
    module, _, short = name.rpartition(".")
    if module.startswith("ultralytics.") and short in LAYERS:
        return LAYERS[short]
    own = getattr(torch.nn, short, None) if module.startswith("torch.nn.modules.") else None
    is_layer = isinstance(own, type) and issubclass(own, torch.nn.Module)
    return own if own and is_layer else type(short, (Unknown,), {})
