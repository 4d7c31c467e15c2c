"""Image classification. MLPerf's TensorFlow-trained files and PyTorch's want different pixels."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from mlc_mlperf.api import MlperfError, Traits, Workload, open_network, progress
from mlc_mlperf.tasks.base import class_responses, fill_batch, fixed_batch, wrong_model
from mlc_mlperf.tasks.datasets import IMAGE_CLASSES, Picture, read_pictures

SHORT_SIDE = 256
CROP = 224
TENSORFLOW_INPUT = "input_tensor"
# Pillow's decoders report damage in each of these ways.
UNREADABLE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)
NAMED_FAULTS = 10


def pictures_of(workload: Workload) -> list[Picture]:
    return read_pictures(Path(workload.dataset))[: workload.sample_limit or None]


def check_data(workload: Workload) -> None:
    paths = list(dict.fromkeys(picture.path for picture in pictures_of(workload)))
    check_pictures(paths, workload.dataset, "replace each, or remove its line from val_map.txt")


def check_pictures(paths: list[Path], dataset: str, hint: str) -> None:
    """LoadGen loads an image only when its turn comes, which may be an hour into a run."""
    faults = []
    with ThreadPoolExecutor() as threads:
        for done, fault in enumerate(threads.map(_fault_of, paths), 1):
            faults += [fault] if fault else []
            if done % 500 == 0:
                progress(done, len(paths))
    if faults:
        raise MlperfError(
            f"cannot read {len(faults)} of the {len(paths)} images in `{dataset}`",
            details=faults[:NAMED_FAULTS],
            hint=hint,
        )


def _fault_of(path: Path) -> str:
    try:
        with Image.open(path) as image:
            image.draft(None, (1, 1))  # a JPEG is still read to its end, at an eighth of its size
            image.load()
    except UnidentifiedImageError:
        return f"{path.name}: not an image"
    except UNREADABLE as error:
        return f"{path.name}: {error}"
    return ""


def open_task(workload: Workload) -> Classification:
    return Classification(workload)


class Classification:
    def __init__(self, workload: Workload) -> None:
        self._pictures = pictures_of(workload)
        self._network = open_network(workload)
        (self._input, tensor), *others = self._network.inputs.items()
        if others or len(tensor.shape) != 4:
            raise wrong_model(workload, self._network, "an image classifier")
        self._from_tensorflow = self._input == TENSORFLOW_INPUT
        self._channels_last = tensor.shape[-1] == 3
        self._dtype = tensor.dtype
        self._rows: dict[int, int] = {}
        self._pixels: NDArray[Any] = np.empty(0)
        self.traits = Traits(len(self._pictures), fixed_batch(self._network))

    def load(self, indices: list[int]) -> dict[int, int]:
        if len(indices) > len(self._pixels):
            shape = (CROP, CROP, 3) if self._channels_last else (3, CROP, CROP)
            self._pixels = np.empty((len(indices), *shape), self._dtype)
        self._rows = {index: row for row, index in enumerate(indices)}
        with ThreadPoolExecutor() as threads:
            list(threads.map(self._decode, indices))
        return {}

    def predict(self, indices: list[int]) -> list[bytes]:
        rows = [self._rows[index] for index in fill_batch(indices, self.traits.fixed_batch)]
        outputs = self._network.run({self._input: self._pixels[rows]})
        if "ArgMax" in outputs:
            classes = outputs["ArgMax"].reshape(-1) - 1  # its class 0 is the background
        else:
            scores = next(iter(outputs.values())).reshape(len(rows), -1)
            classes = scores.argmax(axis=1) - (scores.shape[1] == IMAGE_CLASSES + 1)
        return class_responses(classes[: len(indices)])

    def _decode(self, index: int) -> None:
        path = self._pictures[index].path
        try:
            pixels = tensorflow_pixels(path) if self._from_tensorflow else pytorch_pixels(path)
        except UNREADABLE as error:
            raise MlperfError(
                f"cannot read the image `{path}`",
                details=[str(error)],
                hint="replace the file, or remove its line from val_map.txt",
            ) from None
        self._pixels[self._rows[index]] = (
            pixels if self._channels_last else pixels.transpose(2, 0, 1)
        )


def pytorch_pixels(path: Path) -> NDArray[np.float32]:
    with Image.open(path) as image:
        resized = image.convert("RGB").resize(_resized(*image.size), Image.Resampling.BILINEAR)
    left, top = (round((side - CROP) / 2) for side in resized.size)
    return normalised(np.asarray(resized, np.float32)[top : top + CROP, left : left + CROP])


def normalised(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """By ImageNet's mean and deviation, as torchvision's models were trained."""
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    result: NDArray[np.float32] = (pixels / 255 - mean) / deviation
    return result


def tensorflow_pixels(path: Path) -> NDArray[np.float32]:
    import cv2  # only MLPerf's own files need it

    image = cv2.imread(str(path))
    if image is None:
        raise OSError("OpenCV cannot decode it")
    width, height = _resized(image.shape[1], image.shape[0])
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    left, top = (width - CROP) // 2, (height - CROP) // 2
    pixels = np.asarray(resized[top : top + CROP, left : left + CROP, ::-1], np.float32)
    return pixels - np.array([123.68, 116.78, 103.94], np.float32)


def _resized(width: int, height: int) -> tuple[int, int]:
    short = min(width, height)
    return SHORT_SIDE * width // short, SHORT_SIDE * height // short
