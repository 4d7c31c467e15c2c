"""Checks and prepares the data sets of the benchmarks that classify ImageNet's pictures."""

from __future__ import annotations

from fnmatch import fnmatch
from pathlib import Path

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import IMAGE_LIST, file_in, read_pictures


def count_records(path: Path) -> int:
    return len(read_pictures(path))


def list_files(path: Path) -> list[Path]:
    """Return the list of labels, followed by the images that it names."""
    listing = file_in(path, IMAGE_LIST)
    return [listing, *(each.path for each in read_pictures(listing))] if listing.exists() else []


def lacks_labels(path: Path) -> bool:
    """Return whether this is ImageNet's own archive, which has images but no labels."""
    names = (each.name.lower() for each in path.glob("*"))
    is_imagenet = any(fnmatch(name, "ilsvrc2012_val_*.jpeg") for name in names)
    return is_imagenet and not file_in(path, IMAGE_LIST).exists()


def prepare(source: DataSource) -> Path:
    """Link the images into a new folder, and label them there from ImageNet's `val.txt`."""
    if source.labels is None:
        return source.path
    folder = source.folder
    (folder / "images").unlink(missing_ok=True)
    (folder / "images").symlink_to(source.path)
    present = {path.name.lower() for path in source.path.iterdir()}
    lines = (source.labels / "val.txt").read_text(encoding="utf-8-sig").splitlines()
    kept = [f"images/{line}\n" for line in lines if line.partition(" ")[0].lower() in present]
    (folder / IMAGE_LIST).write_text("".join(kept), encoding="utf-8")
    return folder
