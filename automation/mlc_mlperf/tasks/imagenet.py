"""Image classification, with the preprocessing of MLPerf's TensorFlow models or of PyTorch's."""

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
LISTED_PROBLEMS = 10


def pictures_of(workload: Workload) -> list[Picture]:
    return read_pictures(Path(workload.dataset))[: workload.sample_limit or None]


def check_data(workload: Workload) -> None:
    paths = list(dict.fromkeys(picture.path for picture in pictures_of(workload)))
    check_pictures(paths, workload.dataset, "replace each, or remove its line from val_map.txt")


def check_pictures(paths: list[Path], dataset: str, hint: str) -> None:
    """Decode every image now. LoadGen might not reach a damaged one until an hour into a run."""
    problems = []
    with ThreadPoolExecutor() as threads:
        for done, problem in enumerate(threads.map(_decoding_problem, paths), 1):
            problems += [problem] if problem else []
            if done % 500 == 0:
                progress(done, len(paths))
    if problems:
        raise MlperfError(
            f"cannot read {len(problems)} of the {len(paths)} images in `{dataset}`",
            details=problems[:LISTED_PROBLEMS],
            hint=hint,
        )


def _decoding_problem(path: Path) -> str:
    try:
        with Image.open(path) as image:
            image.draft(None, (1, 1))  # decodes a whole JPEG, but at an eighth of its size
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
            hint = "replace the file, or remove its line from val_map.txt"
            raise unreadable_image(path, error, hint) from None
        self._pixels[self._rows[index]] = (
            pixels if self._channels_last else pixels.transpose(2, 0, 1)
        )


def pytorch_pixels(path: Path) -> NDArray[np.float32]:
    with Image.open(path) as image:
        resized = image.convert("RGB").resize(_resized(*image.size), Image.Resampling.BILINEAR)
    left, top = (round((side - CROP) / 2) for side in resized.size)
    return normalised(np.asarray(resized, np.float32)[top : top + CROP, left : left + CROP])


def normalised(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Normalise by ImageNet's mean and standard deviation, as torchvision's models expect."""
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
    result: NDArray[np.float32] = (pixels / 255 - mean) / deviation
    return result


def unreadable_image(path: Path, error: Exception, hint: str) -> MlperfError:
    return MlperfError(f"cannot read the image `{path}`", details=[str(error)], hint=hint)


def read_rgb(path: Path) -> NDArray[Any]:
    """Read a picture as MLPerf's reference code does: with OpenCV, which applies EXIF rotation."""
    import cv2  # only MLPerf's own models need it

    image = cv2.imread(str(path))
    if image is None:
        raise OSError("OpenCV cannot decode it")
    pixels: NDArray[Any] = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    return pixels


def tensorflow_pixels(path: Path) -> NDArray[np.float32]:
    import cv2

    image = read_rgb(path)
    width, height = _resized(image.shape[1], image.shape[0])
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    left, top = (width - CROP) // 2, (height - CROP) // 2
    pixels = np.asarray(resized[top : top + CROP, left : left + CROP], np.float32)
    return pixels - np.array([123.68, 116.78, 103.94], np.float32)


def _resized(width: int, height: int) -> tuple[int, int]:
    short = min(width, height)
    return SHORT_SIDE * width // short, SHORT_SIDE * height // short
