"""Object detection. A benchmark supplies its own model's processing; the trial's DETR is here."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mlc_mlperf.api import Tensors, Traits, Workload, open_network
from mlc_mlperf.tasks.base import wrong_model
from mlc_mlperf.tasks.box_data import read_annotations
from mlc_mlperf.tasks.imagenet import UNREADABLE, check_pictures, normalised, unreadable_image
from mlc_mlperf.tasks.imagenet import read_rgb as read_rgb

Array = NDArray[Any]
Size = tuple[int, int]  # height and width
HUB_INPUT = "pixel_values"


class DetectorProcessing(Protocol):
    """The preprocessing and postprocessing for one kind of detector."""

    description: str  # completes "the model is not …"

    def pixels(self, path: Path, fixed: Size | None) -> tuple[Array, Size]:
        """Return the network's input, channels last, and the picture's original size.

        `fixed` is the input size that the model's file requires, if it requires one.
        """

    def boxes(self, outputs: Tensors, input_size: Size, original: Size) -> Array | None:
        """Return rows of left, top, right, bottom (from 0 to 1), score and category.

        Return None if the outputs are those of another kind of model.
        """


def pictures_of(workload: Workload) -> list[Path]:
    return read_annotations(Path(workload.dataset)).pictures()[: workload.sample_limit or None]


def check_data(workload: Workload) -> None:
    hint = "replace each, or remove it from the annotations' `images`"
    check_pictures(pictures_of(workload), workload.dataset, hint)


def corners(centred: Array) -> Array:
    """Convert boxes from centre and size to left, top, right and bottom."""
    centres, halves = centred[:, :2], centred[:, 2:4] / 2
    return np.hstack([centres - halves, centres + halves])


class Detection:
    """The detection task. It runs one picture at a time, because pictures differ in size."""

    def __init__(self, workload: Workload, official: DetectorProcessing) -> None:
        self._workload, self._pictures = workload, pictures_of(workload)
        self._network = open_network(workload)
        (self._input, tensor), *others = self._network.inputs.items()
        self._processing = Detr() if self._input == HUB_INPUT else official
        if others or len(tensor.shape) != 4 or tensor.shape[0] not in (None, 1):
            expected = f"{self._processing.description} that takes one picture at a time"
            raise wrong_model(workload, self._network, expected)
        height, width = tensor.shape[2:]
        self._fixed = (height, width) if height and width else None
        self._dtype = tensor.dtype
        self._loaded: dict[int, tuple[Array, Size]] = {}
        self.traits = Traits(len(self._pictures), fixed_batch=1)

    def load(self, indices: list[int]) -> None:
        self._loaded = {}  # frees the previous samples first
        with ThreadPoolExecutor() as threads:
            self._loaded = dict(zip(indices, threads.map(self._decode, indices), strict=True))

    def predict(self, indices: list[int]) -> list[bytes]:
        return [self._detect(index) for index in indices]

    def _detect(self, index: int) -> bytes:
        pixels, original = self._loaded[index]
        outputs = self._network.run({self._input: pixels})
        boxes = self._processing.boxes(outputs, (pixels.shape[2], pixels.shape[3]), original)
        if boxes is None:
            raise wrong_model(self._workload, self._network, self._processing.description)
        response = np.full((len(boxes), 7), index, np.float32)
        response[:, 1:] = boxes[:, [1, 0, 3, 2, 4, 5]]  # LoadGen's log has y before x
        return response.tobytes()

    def _decode(self, index: int) -> tuple[Array, Size]:
        path = self._pictures[index]
        try:
            pixels, original = self._processing.pixels(path, self._fixed)
        except UNREADABLE as error:
            raise unreadable_image(path, error, "replace the file") from None
        return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], self._dtype), original


class Detr:
    """DETR's processing. Each query gives one box, with the COCO id of its likeliest category."""

    description = "a detector like DETR"
    _SHORT_SIDE, _LONGEST_SIDE = 480, 1333

    def pixels(self, path: Path, fixed: Size | None) -> tuple[Array, Size]:
        """Ignore `fixed`: DETR takes any size, even if a backend reports a fixed one."""
        with Image.open(path) as image:
            width, height = image.size
            scale = min(self._SHORT_SIDE / min(image.size), self._LONGEST_SIDE / max(image.size))
            size = [max(1, round(side * scale)) for side in (width, height)]
            resized = image.convert("RGB").resize(size, Image.Resampling.BILINEAR)
        return normalised(np.asarray(resized, np.float32)), (height, width)

    def boxes(self, outputs: Tensors, input_size: Size, original: Size) -> Array | None:
        if not {"logits", "pred_boxes"} <= set(outputs):
            return None
        logits = outputs["logits"][0]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        scores = (odds / odds.sum(axis=1, keepdims=True))[:, :-1]  # the last is "no object"
        found = (corners(outputs["pred_boxes"][0]), scores.max(axis=1), scores.argmax(axis=1))
        return np.column_stack(found)
