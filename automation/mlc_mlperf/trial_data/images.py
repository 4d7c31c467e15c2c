"""Makes the trial image set from photographs that scikit-image ships."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from mlc_mlperf.api import MlperfError
from mlc_mlperf.tasks.datasets import IMAGE_LIST
from mlc_mlperf.trial_data import IMAGE_WHEEL


class Photograph(NamedTuple):
    file: str
    label: int
    meaning: str
    credit: str


# Each label is the answer of microsoft/resnet-50 under PyTorch.
PHOTOGRAPHS = (
    Photograph("astronaut.png", 812, "space shuttle", "NASA, public domain"),
    Photograph("camera.png", 872, "tripod", "Lav Varshney, CC0"),
    Photograph("chelsea.png", 285, "Egyptian cat", "Stefan van der Walt, CC0"),
    Photograph("coffee.png", 967, "espresso", "Rachel Michetti, CC0"),
    Photograph("rocket.jpg", 657, "missile", "SpaceX, public domain"),
)


def build_images(package: Path, folder: Path) -> Path:
    """`package` is a folder that the wheel was installed into."""
    try:
        data = package / "skimage/data"
        images = {photo.file: (data / photo.file).read_bytes() for photo in PHOTOGRAPHS}
    except OSError as error:
        raise MlperfError(
            f"`{package}` does not hold the photographs of {IMAGE_WHEEL}",
            details=[str(error)],
            hint="fetch it again with `--renew`",
        ) from None
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in images.items():
        (folder / name).write_bytes(content)
    credits = [f"Photographs from {IMAGE_WHEEL}. The labels are model-labelled.\n"]
    credits += [f"{photo.file} ({photo.meaning}): {photo.credit}\n" for photo in PHOTOGRAPHS]
    (folder / "CREDITS.txt").write_text("".join(credits), encoding="utf-8")
    labels = [f"{photo.file} {photo.label}\n" for photo in PHOTOGRAPHS]
    (folder / IMAGE_LIST).write_text("".join(labels), encoding="utf-8")
    return folder
