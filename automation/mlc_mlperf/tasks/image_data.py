"""The data code of the benchmarks that classify ImageNet's pictures."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import IMAGE_LIST, file_in, read_pictures


def count_records(path: Path) -> int:
    return len(read_pictures(path))


def list_files(path: Path) -> list[Path]:
    """The list of labels, then the images that it names, wherever those are."""
    listing = file_in(path, IMAGE_LIST)
    return [listing, *(each.path for each in read_pictures(listing))] if listing.exists() else []


def lacks_labels(path: Path) -> bool:
    """ImageNet's own archive holds images alone, and that is how most people have it."""
    return not file_in(path, IMAGE_LIST).exists() and any(path.glob("ILSVRC2012_val_*.JPEG"))


def prepare(source: DataSource) -> Path:
    """Label the images that are there from ImageNet's `val.txt`, writing nothing beside them."""
    if source.labels is None:
        return source.path
    folder = source.folder
    (folder / "images").unlink(missing_ok=True)
    (folder / "images").symlink_to(source.path)
    present = {path.name for path in source.path.iterdir()}
    lines = (source.labels / "val.txt").read_text(encoding="utf-8-sig").splitlines()
    kept = [f"images/{line}\n" for line in lines if line.partition(" ")[0] in present]
    (folder / IMAGE_LIST).write_text("".join(kept), encoding="utf-8")
    return folder
