"""What to fetch for a benchmark, as inputs for the library's download scripts."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.benchmarks import Benchmark
from mlc_mlperf.benchmarks.assets import Dataset, File, HubModel, Store
from mlc_mlperf.tasks.datasets import IMAGE_LIST, file_in

SINGLE_FILES = (".onnx", ".xml", ".pb", ".pytorch", ".pth", ".pt", ".bin", ".safetensors")


def model_sources(
    row: Benchmark,
    framework: str = "",
    precision: str = "",
    trial: bool = False,
    checkpoint: str = "",
    tokenizer: str = "",
    mirror: str = "",
) -> dict[str, str]:
    official = row.checkpoint(framework or row.frameworks[0], precision)
    origin = row.trial_model if trial else official.origin
    found = {"MLC_SOURCE_MODEL": checkpoint} if checkpoint else _inputs("MODEL", origin, mirror)
    if checkpoint:
        bare = Path(checkpoint).suffix.lower() in SINGLE_FILES and not tokenizer_beside(checkpoint)
    else:
        bare = isinstance(origin, File)
    if bare and row.vocabulary and not tokenizer:
        found.update(_inputs("VOCABULARY", row.vocabulary, mirror))
    return found


def dataset_sources(
    row: Benchmark, trial: bool = False, short: bool = False, dataset: str = "", mirror: str = ""
) -> dict[str, str]:
    if row.dataset.labels and lacks_labels(row, dataset):
        return _inputs("LABELS", row.dataset.labels, mirror)
    if dataset or (trial and row.task != "imagenet"):
        return {}
    if trial:
        return {"MLC_SOURCE_PHOTOGRAPHS": "yes"}
    data, *labels = dataset_files(row.dataset, short)
    if labels:
        return {**_inputs("ARCHIVE", data, mirror), **_inputs("LABELS", labels[0], mirror)}
    parquet = isinstance(data, File) and data.name.endswith(".parquet")
    return {**_inputs("DATA", data, mirror), "MLC_SOURCE_TOOLS": "datasets" if parquet else ""}


def lacks_labels(row: Benchmark, dataset: str) -> bool:
    """ImageNet's own archive holds images alone, and that is how most people have it."""
    folder = Path(dataset)
    if row.task != "imagenet" or not dataset or file_in(folder, IMAGE_LIST).exists():
        return False
    return any(folder.glob("ILSVRC2012_val_*.JPEG"))


def dataset_files(dataset: Dataset, short: bool) -> list[File | Store]:
    data = dataset.short_origin if short and dataset.short_origin else dataset.origin
    return [data, dataset.labels] if dataset.labels else [data]


def tokenizer_beside(model_file: str) -> str:
    folder = Path(model_file).parent
    if not folder.is_absolute():
        return ""
    if (folder / "tokenizer.json").is_file():
        return str(folder)
    return str(folder / "vocab.txt") if (folder / "vocab.txt").is_file() else ""


def mirrored(url: str, mirror: str) -> str:
    """A mirror keeps `https://HOST/PATH` at `MIRROR/HOST/PATH`, as `wget --mirror` does."""
    return f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _inputs(name: str, origin: File | Store | HubModel, mirror: str) -> dict[str, str]:
    inputs = {"_SIZE": f"{origin.size} B"}
    if isinstance(origin, HubModel):
        inputs.update({"": origin.source, "_REVISION": origin.revision})
        inputs["_GATED"] = "yes" if origin.gated else ""
    elif isinstance(origin, Store):
        inputs[""] = mirrored(origin.uri, mirror)
    else:
        inputs.update({"": mirrored(origin.urls[0], mirror), "_FILE": origin.name})
        inputs["_MIRRORS"] = "" if mirror else ",".join(origin.urls[1:])
        inputs["_CHECKSUM"] = origin.md5
    return {f"MLC_SOURCE_{name}{key}": value for key, value in inputs.items() if value}
