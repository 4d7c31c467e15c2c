"""Puts a stand-in or downloaded data set into the layout that the harness reads."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from mlc_mlperf import trial_data
from mlc_mlperf.benchmarks import Benchmark, identify
from mlc_mlperf.benchmarks.origins import STAND_IN, Asset
from mlc_mlperf.files import digest
from mlc_mlperf.runner.child import Child
from mlc_mlperf.tasks import datasets


def stand_in(row: Benchmark, images: str, folder: Path) -> Asset:
    """Text is copied into `folder`, which a container sees at the same path."""
    if row.task == "imagenet":
        path = Path(images)
        kind, content = "model-labelled photographs", path / datasets.IMAGE_LIST
    else:
        source = trial_data.QUESTIONS if row.task == "squad" else trial_data.ARTICLES
        path = content = Path(shutil.copy(source, folder))
        kind = f"model-written {'questions' if row.task == 'squad' else 'articles'}"
    records = datasets.count_records(row.task, path)
    return Asset(str(path), f"of {kind}", STAND_IN, digest(content, "md5"), records=records)


def unpack(row: Benchmark, download: Path, child: Child) -> Path:
    if download.suffix == ".parquet":
        articles = child.step.work_dir / "cnn_eval.json"
        child.module("mlc_mlperf.benchmarks.articles", [str(download), str(articles)], "articles")
        return articles
    return download / next(iter(row.dataset.checksums)) if download.is_dir() else download


def given_images(row: Benchmark, images: Path, labels: Path, folder: Path) -> Asset:
    """The user's copy of ImageNet, labelled in `folder` so that nothing is written beside it."""
    labelled = identify.given_dataset(row, label_images(images, labels, folder))
    name = labelled.name.replace(folder.name, images.name)
    return replace(labelled, name=name, identity=identify.dataset_stamp(row, images))


def label_images(images: Path, labels: Path, folder: Path) -> Path:
    """Make `folder` a data set of the images that are there, from ImageNet's `val.txt`."""
    (folder / "images").unlink(missing_ok=True)
    (folder / "images").symlink_to(images)
    present = {path.name for path in images.iterdir()}
    lines = (labels / "val.txt").read_text(encoding="utf-8-sig").splitlines()
    kept = [f"images/{line}\n" for line in lines if line.partition(" ")[0] in present]
    (folder / datasets.IMAGE_LIST).write_text("".join(kept), encoding="utf-8")
    return folder
