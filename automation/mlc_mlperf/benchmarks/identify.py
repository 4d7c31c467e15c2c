"""Decides whether a checkpoint or a data set is the benchmark's official one."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from mlc_mlperf.benchmarks import data_code, origins, sources
from mlc_mlperf.benchmarks.assets import Checkpoint, Dataset, File, Store
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import digest
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.pairing import Pair


def model_root(path: Path) -> Path:
    """Return the model's folder, which transformers' trainer may have put one level down."""
    inner = path / "checkpoint-final"
    return inner if inner.is_dir() else path


def check_layout(pair: Pair, path: Path) -> None:
    """Raise, before the backend is installed, for a checkpoint that it could not load."""
    benchmark, backend = pair.benchmark, pair.backend
    if not backend.needs_weights or not pair.builtin:
        return
    named = (*backend.reads, *backend.converts)
    if path.is_file() and benchmark.generates and path.suffix.lower() not in named:
        raise MlperfError(
            f"`{path}` is one file, and a checkpoint of {benchmark.name} is a folder",
            hint="give `--checkpoint` the folder with config.json, the weights and the tokenizer",
        )
    if path.is_dir() and not (model_root(path) / "config.json").is_file():
        inside = sorted([*path.glob("*/config.json"), *path.glob("snapshots/*/config.json")])
        meant = [file.parent for file in inside]
        single = (*sources.SINGLE_FILES, *named)
        meant += sorted(file for file in path.iterdir() if file.suffix.lower() in single)
        raise MlperfError(
            f"`{path}` is not a model's folder: it has no config.json",
            hint=f"did you mean `--checkpoint={meant[0]}`?"
            if meant
            else "give `--checkpoint` a folder in the hub's layout, a file of weights or a hub id",
        )


def stand_in_model(benchmark: Benchmark, path: Path, revision: str = "") -> Asset:
    """Describe the trial's model. `revision` is the fetched commit, if the trial pins none."""
    hub = sources.trial_of(benchmark).model
    state = hub.revision or revision or origins.stamp(path, deep=True)
    return Asset(str(path), hub.source, origins.STAND_IN, f"{hub.source}@{state}")


def downloaded_model(checkpoint: Checkpoint, path: Path) -> Asset:
    """Describe a downloaded model, first checking a store's files against our own checksums."""
    checksums = checkpoint.checksums
    if isinstance(checkpoint.origin, Store) and checksums and not matches(path, checksums):
        name = f"from {checkpoint.address}, whose checksums are not the published ones"
        return Asset(str(path), name, origins.UNOFFICIAL, name)
    return Asset(str(path), checkpoint.address, origins.DOWNLOADED, checkpoint.address)


def given_model(benchmark: Benchmark, path: Path, name: str, identity: str, derived: bool) -> Asset:
    origin = origins.DERIVED if derived else origins.UNOFFICIAL
    if path.is_dir():
        official = any(matches(path, each.weights) for each in benchmark.checkpoints)
    else:
        files = [each.origin for each in benchmark.checkpoints if isinstance(each.origin, File)]
        official = is_copy_of(path, *files)
    return Asset(str(path), name, origins.CHECKSUM if official else origin, identity)


def is_copy_of(path: Path, *files: File) -> bool:
    """Whether `path` has the checksum of one of `files`. It is hashed only if its size is close."""
    size = path.stat().st_size
    near = [file for file in files if not file.size or 0.8 < size / file.size < 1.25]
    for algorithm in ("md5", "sha256"):
        sums = {getattr(file, algorithm).lower() for file in near} - {""}
        if sums and digest(path, algorithm) in sums:
            return True
    return False


def has_official_checksums(dataset: Dataset | None, path: Path) -> bool | None:
    """Whether `path` has the official checksums; None if there are none for unpacked files."""
    if dataset is None:
        return None
    origin = dataset.origin
    if isinstance(origin, File) and origin.checksum and not origin.extract:
        return any(is_copy_of(file, origin) for file in _files_named(path, origin.name))
    if not dataset.checksums:
        return None
    if path.is_dir():
        packed = any((path / name).exists() for name in dataset.checksums)
        return matches(path, dataset.checksums if packed else dataset.unpacked_checksums)
    known = (dataset.checksums | dataset.unpacked_checksums).values()
    return path.is_file() and digest(path, "md5") in map(str.lower, known)


def _files_named(path: Path, name: str) -> list[Path]:
    """Return `path` if it is a file, or else its file of that name, in any letter case."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    if (path / name).is_file():
        return [path / name]
    return sorted(each for each in path.iterdir() if each.name.lower() == name.lower())[:1]


def given_dataset(
    benchmark: Benchmark, given: Path, prepared: Path, intact: bool | None = None
) -> Asset:
    """Describe a user's data set and decide whether it is official.

    `intact` is the result of `has_official_checksums`. If it is None, the sample count decides.
    """
    records, official = data_code.count_records(benchmark, prepared), benchmark.dataset
    whole = official is not None and records == official.records
    name = given.name
    if official and records and not whole:
        name += f" ({records} of {official.records} samples)"
    elif whole and intact is False:
        name += " (its checksum is not the official one)"
    origin = origins.COUNT if whole and intact is None else origins.UNOFFICIAL
    if intact and (whole or not benchmark.data_code):
        origin = origins.CHECKSUM
    return Asset(str(prepared), name, origin, data_code.stamp(benchmark, given), records=records)


def downloaded_dataset(benchmark: Benchmark, path: Path, short: bool, intact: bool = True) -> Asset:
    """Describe a downloaded data set. `intact` says whether it has the official checksums."""
    official = sources.dataset_of(benchmark)
    wanted = official.short_samples if short and official.short_origin else official.records
    records = data_code.count_records(benchmark, path) if benchmark.data_code else wanted
    if records != wanted:
        raise MlperfError(
            f"the download of {official.name} holds {records} samples, not {wanted}",
            hint="give a whole copy with `--dataset`, or fetch it again after "
            "`mlc rm cache --tags=download`",
        )
    without_checksum = origins.COUNT if benchmark.data_code else origins.UNOFFICIAL
    origin = origins.DOWNLOADED if intact else without_checksum
    return Asset(str(path), official.name, origin, f"{official.name} {records}", records=records)


def matches(folder: Path, checksums: Mapping[str, str]) -> bool:
    if not checksums or not all((folder / name).is_file() for name in checksums):
        return False
    return all(digest(folder / name, "md5") == md5.lower() for name, md5 in checksums.items())
