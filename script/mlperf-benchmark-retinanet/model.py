"""Loads MLPerf's RetinaNet for PyTorch, which is a TorchScript archive, or the trial's stand-in.

TorchScript is code, so only the file with the official checksum is loaded. It calls one operator
of torchvision, which is defined here: torchvision's builds would have to match each of PyTorch's.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch

from mlc_mlperf.api import MlperfError, Workload, digest
from mlc_mlperf.frameworks.base import unreadable_model

OFFICIAL_MD5 = "a55f6bec3464f605ce8d686da8ac1533"


def load_model(workload: Workload) -> Any:
    path = Path(workload.model)
    if path.is_dir():
        from mlc_mlperf.frameworks.pytorch import detr

        return detr.load_model(workload)
    if digest(path, "md5") != OFFICIAL_MD5:
        raise MlperfError(
            f"`{path}` is not MLPerf's resnext50_32x4d_fpn.pth, and loading it could run its code",
            hint="export the model as ONNX, and give that file to `--checkpoint`",
        )
    if not hasattr(torch.ops.torchvision, "nms"):
        schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
        torch.library.define("torchvision::nms", schema)
        torch.library.impl("torchvision::nms", "default", suppress_overlaps)
    try:
        return Detector(torch.jit.load(path, map_location="cpu"))
    except RuntimeError as error:
        raise unreadable_model(path, "PyTorch", error) from None


def suppress_overlaps(boxes: Any, scores: Any, iou_threshold: float) -> Any:
    """Return the boxes' indexes, best first, without those that overlap a better box too much."""
    corners = boxes.float().cpu().numpy()
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    remaining, kept = np.argsort(-scores.float().cpu().numpy(), kind="stable"), []
    while len(remaining):
        best, others = remaining[0], remaining[1:]
        kept.append(best)
        starts = np.maximum(corners[others, :2], corners[best, :2])
        ends = np.minimum(corners[others, 2:], corners[best, 2:])
        shared = (ends - starts).clip(min=0).prod(axis=1)
        remaining = others[shared <= iou_threshold * (areas[others] + areas[best] - shared)]
    return torch.from_numpy(np.array(kept, np.int64)).to(boxes.device)


class Detector(torch.nn.Module):  # type: ignore[misc]
    """Gives the archive the inputs, outputs and attributes that the PyTorch backend looks for."""

    def __init__(self, archive: Any) -> None:
        super().__init__()
        self.archive = archive
        self.register_buffer("marker", torch.zeros(0))  # follows `to()`, even with no parameters

    @property
    def device(self) -> Any:
        return self.marker.device

    @property
    def dtype(self) -> Any:
        return self.marker.dtype

    def forward(self, images: Any) -> dict[str, Any]:
        (found,) = self.archive(images)
        return {f"pred_{name}": tensor for name, tensor in found.items()}
