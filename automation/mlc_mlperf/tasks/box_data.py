"""Checks and prepares the data sets of the object detection benchmarks, in COCO's format."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import field_of, in_any_case, listed_paths, malformed, read_json

# Where each official data set keeps its files, below the folder that a user would name.
ANNOTATIONS = (
    "annotations/instances_val2017.json",
    "val2017_safe/annotations/instances_val2017.json",
    "annotations/openimages-mlperf.json",
    "openimages-mlperf.json",
)
_PICTURE_FOLDERS = ("val2017_safe", "val2017", "validation/data", "validation", "data", "images")
_EXPECTED = (
    f"a folder of pictures with {ANNOTATIONS[0]} or {ANNOTATIONS[2]}, "
    "or another file of boxes in COCO's format"
)
_NUMBERS = {
    "images": ("id", "width", "height"),
    "annotations": ("id", "image_id", "category_id", "area"),
    "categories": ("id",),
}


@dataclass(frozen=True)
class Annotations:
    file: Path
    content: dict[str, Any]  # a sample's index is its position under `images`

    def pictures(self) -> list[Path]:
        """Return the pictures' paths, in whichever usual folder holds the first of them."""
        names = [image["file_name"] for image in self.content["images"]]
        roots = (self.file.parent.parent, self.file.parent)
        folders = [root / inner for root in roots for inner in ("", *_PICTURE_FOLDERS)]
        holding = (each for each in folders if listed_paths(each, names[:1])[0].is_file())
        return listed_paths(next(holding, roots[0]), names)


def annotation_file(path: Path) -> Path:
    """Return the annotation file of a data set that is given as that file or as a folder."""
    if not path.is_dir():
        return path
    files = [in_any_case(path, name) for name in ANNOTATIONS]
    # In COCO's own layout, the annotations are beside the folder of pictures.
    beside = [in_any_case(path.parent, ANNOTATIONS[0])] if path.name in _PICTURE_FOLDERS else []
    return next(filter(Path.is_file, files + beside), files[0])


def read_annotations(path: Path) -> Annotations:
    file = annotation_file(path)
    content = read_json(file, _EXPECTED)
    try:
        tables = {name: field_of(content, name, list) for name in _NUMBERS}
    except ValueError as problem:
        raise malformed(file, f"it {problem}", _EXPECTED) from None
    for name, records in tables.items():
        for number, record in enumerate(records, 1):
            try:
                _check_record(name, record)
            except ValueError as problem:
                raise malformed(file, f"entry {number} of `{name}` {problem}", _EXPECTED) from None
    if not tables["images"]:
        raise malformed(file, "it lists no pictures", _EXPECTED)
    return Annotations(file, content)


def count_records(path: Path) -> int:
    return len(read_annotations(path).content["images"])


def list_files(path: Path) -> list[Path]:
    if not annotation_file(path).exists():
        return []
    annotations = read_annotations(path)
    return [annotations.file, *filter(Path.exists, annotations.pictures())]


def lacks_labels(path: Path) -> bool:
    """Return whether this is Open Images' own archive, which has no annotations."""
    return not annotation_file(path).exists() and _open_images_in(path) is not None


def prepare(source: DataSource) -> Path:
    """Link separately downloaded pictures and annotations into one new folder."""
    if source.labels is None:
        return source.path
    links = {
        "images": _open_images_in(source.path) or source.path,
        "annotations": annotation_file(source.labels).parent,
    }
    for name, target in links.items():
        (source.folder / name).unlink(missing_ok=True)
        (source.folder / name).symlink_to(target)
    return source.folder


def _open_images_in(path: Path) -> Path | None:
    folders = (path / inner for inner in ("", *_PICTURE_FOLDERS))
    return next((each for each in folders if any(each.glob("[0-9a-f]" * 16 + ".jpg"))), None)


def _is_number(value: object) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _check_record(table: str, record: Any) -> None:
    for key in _NUMBERS[table]:
        if not (isinstance(record, dict) and _is_number(record.get(key))):
            raise ValueError(f"has no number under `{key}`")
    if table == "images":
        field_of(record, "file_name", str)
    if table == "annotations":
        box = field_of(record, "bbox", list)
        if len(box) != 4 or not all(map(_is_number, box)):
            raise ValueError("has a `bbox` that is not four numbers")
