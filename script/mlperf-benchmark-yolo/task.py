"""YOLO's preprocessing and postprocessing, with the settings of MLPerf's reference code."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from mlc_mlperf.api import Tensors, Workload
from mlc_mlperf.tasks.detection import Array, Detection, Size, check_data, corners, read_rgb

__all__ = ["check_data", "open_task"]

SIDE, STRIDE, GREY = 640, 32, 114
MIN_SCORE, MAX_OVERLAP, MAX_BOXES = 0.001, 0.7, 300
# The model numbers its 80 classes in a row, and COCO's ids have gaps.
CATEGORIES = np.setdiff1d(np.arange(1, 91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])


def open_task(workload: Workload) -> Detection:
    return Detection(workload, Yolo())


class Yolo:
    description = "a YOLO detector of COCO's 80 classes"

    def pixels(self, path: Path, fixed: Size | None) -> tuple[Array, Size]:
        """Scale the picture to fit, and centre it on grey up to a size that the model takes."""
        picture = read_rgb(path)
        original = (picture.shape[0], picture.shape[1])
        scale = min(np.divide(fixed or SIDE, original))
        height, width = (max(1, round(side * scale)) for side in original)
        input_size = fixed or (height + -height % STRIDE, width + -width % STRIDE)
        top, left = (input_size[0] - height) // 2, (input_size[1] - width) // 2
        canvas = np.full((*input_size, 3), GREY, np.float32)
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        return canvas / 255, original

    def boxes(self, outputs: Tensors, input_size: Size, original: Size) -> Array | None:
        output = next(iter(outputs.values()))
        if output.ndim != 3 or output.shape[1] != 4 + len(CATEGORIES):
            return None
        rows = output[0].T[output[0, 4:].max(axis=0) > MIN_SCORE]
        boxes, scores, classes = corners(rows), rows[:, 4:].max(axis=1), rows[:, 4:].argmax(axis=1)
        kept = suppress_overlaps(boxes, scores, classes)
        sizes, input_sizes = np.tile(original[::-1], 2), np.tile(input_size[::-1], 2)
        scaled = sizes * min(input_sizes / sizes)
        shares = (boxes[kept] - np.round((input_sizes - scaled) / 2 - 0.1)) / scaled
        return np.column_stack([shares.clip(0, 1), scores[kept], CATEGORIES[classes[kept]]])


def suppress_overlaps(boxes: Array, scores: Array, classes: Array) -> list[int]:
    """Return the best boxes' indices, dropping any that overlaps a better one of its class."""
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    dropped = np.zeros(len(boxes), bool)
    kept = []
    for best in np.argsort(-scores, kind="stable"):
        if dropped[best]:
            continue
        kept.append(best)
        if len(kept) == MAX_BOXES:
            break
        rivals = np.flatnonzero(classes == classes[best])
        starts = np.maximum(boxes[rivals, :2], boxes[best, :2])
        ends = np.minimum(boxes[rivals, 2:], boxes[best, 2:])
        shared = (ends - starts).clip(0).prod(axis=1)
        dropped[rivals] |= shared > MAX_OVERLAP * (areas[rivals] + areas[best] - shared)
    return kept
