"""COCO's mean average precision, as MLCommons' scorers of boxes compute it."""

from __future__ import annotations

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mlc_mlperf.api import AccuracyLog, Verdict, Workload
from mlc_mlperf.tasks.box_data import read_annotations

_BOX = np.dtype((np.float32, 7))  # index, top, left, bottom, right, score and category


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    content = read_annotations(Path(workload.dataset)).content
    images = content["images"][: workload.sample_limit or None]
    responses = log.raw(len(images))
    found = []
    for index, response in responses.items():
        if len(response) < _BOX.itemsize:  # some harnesses log a few bytes for no box
            continue
        if len(response) % _BOX.itemsize:
            raise log.unusable(f"sample {index} is not seven float32 for each box")
        boxes = np.frombuffer(response, _BOX)
        if not np.isfinite(boxes[:, 6]).all():
            raise log.unusable(f"sample {index} has a box whose category is not a number")
        found.append(_in_pixels(boxes, images[index]))
    scored = [images[index]["id"] for index in responses]
    precision = 100 * _mean_average_precision(content, np.vstack(found), scored) if found else 0.0
    return Verdict({"mAP": round(precision, 3)}, f"mAP={precision:.3f}%")


def _in_pixels(boxes: Any, image: dict[str, Any]) -> Any:
    """Convert boxes to pycocotools' rows, in float32 as MLCommons' scorer does."""
    sides = np.array([image["height"], image["width"]] * 2, np.float32)
    top, left, bottom, right = (boxes[:, 1:5] * sides).T
    ids = np.full(len(boxes), image["id"], np.float64)
    return np.column_stack([ids, left, top, right - left, bottom - top, boxes[:, 5], boxes[:, 6]])


def _mean_average_precision(content: dict[str, Any], boxes: Any, image_ids: list[int]) -> float:
    for annotation in content["annotations"]:
        annotation.setdefault("iscrowd", 0)
    with redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = content
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
        evaluation.params.imgIds = image_ids
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])
