"""What goes before and after RetinaNet's network, which suppresses overlapping boxes itself."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from mlc_mlperf.api import Tensors, Workload
from mlc_mlperf.tasks.detection import Array, Detection, Size, check_data, read_rgb

__all__ = ["check_data", "open_task"]

SIZE = (800, 800)
LEAST_SCORE = 0.05


def open_task(workload: Workload) -> Detection:
    return Detection(workload, RetinaNet())


class RetinaNet:
    description = "a detector with the outputs `boxes`, `labels` and `scores`"

    def pixels(self, path: Path, fixed: Size | None) -> tuple[Array, Size]:
        picture = read_rgb(path).astype(np.float32)
        return cv2.resize(picture, (fixed or SIZE)[::-1]) / 255, picture.shape[:2]

    def boxes(self, outputs: Tensors, fed: Size, original: Size) -> Array | None:
        outputs = {name.removeprefix("pred_"): array for name, array in outputs.items()}  # PyTorch
        if not {"boxes", "labels", "scores"} <= set(outputs):
            return None
        shares = outputs["boxes"].reshape(-1, 4) / np.tile(fed[::-1], 2)
        rows = np.column_stack([shares, outputs["scores"].ravel(), outputs["labels"].ravel()])
        kept: Array = rows[rows[:, 4] >= LEAST_SCORE]
        return kept
