"""Tells MLPerf's own checkpoints and data sets from others."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from mlc_mlperf.benchmarks import Benchmark, origins
from mlc_mlperf.benchmarks.assets import Checkpoint, File, Store
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.benchmarks.sources import SINGLE_FILES
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import digest
from mlc_mlperf.tasks import datasets


def model_root(path: Path) -> Path:
    """GPT-J's archive, and people's copies of it, keep the model one folder down."""
    inner = path / "checkpoint-final"
    return inner if inner.is_dir() else path


def check_layout(row: Benchmark, path: Path) -> None:
    """Refuses what no framework would load, before one is installed to find that out."""
    if path.is_file() and row.generates:
        raise MlperfError(
            f"`{path}` is one file, and a checkpoint of {row.name} is a folder",
            hint="give `--checkpoint` the folder with config.json, the weights and the tokenizer",
        )
    if path.is_dir() and not (model_root(path) / "config.json").is_file():
        inside = sorted([*path.glob("*/config.json"), *path.glob("snapshots/*/config.json")])
        meant = [file.parent for file in inside]
        meant += sorted(file for file in path.iterdir() if file.suffix.lower() in SINGLE_FILES)
        raise MlperfError(
            f"`{path}` is not a model's folder: it has no config.json",
            hint=f"did you mean `--checkpoint={meant[0]}`?"
            if meant
            else "give `--checkpoint` a folder in the hub's layout, a file of weights or a hub id",
        )


def stand_in_model(row: Benchmark, path: Path) -> Asset:
    hub = row.trial_model
    return Asset(str(path), hub.source, origins.STAND_IN, f"{hub.source}@{hub.revision}")


def downloaded_model(checkpoint: Checkpoint, path: Path) -> Asset:
    """A store vouches for its files with its own list, so they are held against ours as well."""
    if isinstance(checkpoint.origin, Store) and not matches(path, checkpoint.checksums):
        name = f"from {checkpoint.address}, whose checksums are not the published ones"
        return Asset(str(path), name, origins.UNOFFICIAL, name)
    return Asset(str(path), checkpoint.address, origins.DOWNLOADED, checkpoint.address)


def given_model(row: Benchmark, path: Path, name: str, identity: str, derived: bool) -> Asset:
    origin = origins.DERIVED if derived else origins.UNOFFICIAL
    checkpoints = [*row.checkpoints.values(), *([row.int8] if row.int8 else [])]
    if path.is_dir():
        official = any(matches(path, each.weights) for each in checkpoints)
    else:
        # The name may have changed. The size spares hashing a file that cannot match.
        size = path.stat().st_size
        known = [each.origin for each in checkpoints if isinstance(each.origin, File)]
        sums = {file.md5 for file in known if 0.8 < size / file.size < 1.25}
        official = bool(sums) and digest(path, "md5") in sums
    return Asset(str(path), name, origins.CHECKSUM if official else origin, identity)


def given_dataset(row: Benchmark, path: Path) -> Asset:
    records = datasets.count_records(row.task, path)
    whole = records == row.dataset.records
    name = path.name if whole else f"{path.name} ({records} of {row.dataset.records} samples)"
    origin = origins.COUNT if whole else origins.UNOFFICIAL
    return Asset(str(path), name, origin, dataset_stamp(row, path), records=records)


def dataset_stamp(row: Benchmark, path: Path) -> str:
    """Images are known by their list and the files that it names, wherever those are."""
    if row.task == "imagenet" and (listing := datasets.file_in(path, datasets.IMAGE_LIST)).exists():
        images = origins.stamp_of_all(picture.path for picture in datasets.read_pictures(listing))
        return f"{listing.parent.name}/{origins.stamp(listing)} {images}"
    return origins.stamp(path)


def downloaded_dataset(row: Benchmark, path: Path, short: bool) -> Asset:
    official = row.dataset
    wanted = official.short_samples if short and official.short_origin else official.records
    records = datasets.count_records(row.task, path)
    if records != wanted:
        raise MlperfError(
            f"the download of {official.name} holds {records} samples, not {wanted}",
            hint="give a whole copy with `--dataset`, or fetch it again after "
            "`mlc rm cache --tags=download`",
        )
    origin = origins.DOWNLOADED
    if official.checksums and not matches(path.parent, official.checksums):
        origin = origins.COUNT
    return Asset(str(path), official.name, origin, f"{official.name} {records}", records=records)


def matches(folder: Path, checksums: Mapping[str, str]) -> bool:
    if not checksums or not all((folder / name).is_file() for name in checksums):
        return False
    return all(digest(folder / name, "md5") == checksum for name, checksum in checksums.items())
