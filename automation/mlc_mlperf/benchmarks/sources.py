"""Turns a benchmark's facts into inputs for the download scripts."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.benchmarks import data_code
from mlc_mlperf.benchmarks.assets import Checkpoint, Dataset, File, FromScript, HubModel, Store
from mlc_mlperf.benchmarks.origins import files_under
from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.plugins.benchmark import Benchmark, Trial
from mlc_mlperf.plugins.pairing import Pair

SINGLE_FILES = (".onnx", ".xml", ".pb", ".pytorch", ".pth", ".pt", ".bin", ".safetensors")
TOKENIZER_FILES = "*.json,*.txt,*.model,*.jinja"

Download = File | Store | FromScript


def trial_of(benchmark: Benchmark) -> Trial:
    if benchmark.trial is None:
        raise RequestError(f"{benchmark.name} has no trial", hint="add `_official`")
    return benchmark.trial


def dataset_of(benchmark: Benchmark) -> Dataset:
    if benchmark.dataset is None:
        hint = "add `_trial`, or `--dataset`"
        raise RequestError(f"{benchmark.name} has no official data set", hint=hint)
    return benchmark.dataset


def checkpoint_of(pair: Pair) -> Checkpoint:
    if pair.official is None:
        raise RequestError(
            f"{pair.benchmark.name} has no official model that {pair.backend.name} can run",
            hint="add `_trial`, or `--checkpoint`",
        )
    return pair.official


def model_sources(pair: Pair, tokenizer: str = "", mirror: str = "") -> dict[str, str]:
    """Return the MLC_SOURCE_* variables that say where the model and its vocabulary are."""
    benchmark, checkpoint = pair.benchmark, pair.checkpoint
    if checkpoint:
        found = {"MLC_SOURCE_MODEL": checkpoint}
        lacks_tokenizer = Path(checkpoint).suffix.lower() in SINGLE_FILES and not tokenizer_beside(
            checkpoint
        )
    else:
        origin = trial_of(benchmark).model if pair.trial else checkpoint_of(pair).origin
        if not (pair.backend.needs_weights or isinstance(origin, HubModel)):
            raise RequestError(
                f"{pair.backend.name} needs the tokenizer of {benchmark.name}, which is "
                "published only together with the weights",
                hint="give `--checkpoint` a hub id or a folder that has the tokenizer's files",
            )
        found, lacks_tokenizer = (
            _inputs("MODEL", origin, mirror, "--checkpoint"),
            isinstance(origin, File),
        )
        if isinstance(origin, HubModel) and benchmark.file(origin.source).exists():
            found = {"MLC_SOURCE_MODEL": str(benchmark.file(origin.source))}
    if lacks_tokenizer and benchmark.vocabulary and not tokenizer:
        found.update(_inputs("VOCABULARY", benchmark.vocabulary, mirror, "--tokenizer"))
    source = found["MLC_SOURCE_MODEL"]
    if not (pair.backend.needs_weights or Path(source).is_absolute() or "://" in source):
        found.pop("MLC_SOURCE_MODEL_SIZE", None)
        found["MLC_SOURCE_MODEL_PATTERNS"] = TOKENIZER_FILES
    return found


def dataset_sources(
    benchmark: Benchmark,
    trial: bool = False,
    short: bool = False,
    dataset: str = "",
    mirror: str = "",
) -> dict[str, str]:
    """Return the MLC_SOURCE_* variables for the data, its labels and the tools that prepare it."""
    downloads: dict[str, Download | None] = {}
    if dataset:
        names = _names_in(Path(dataset)) if benchmark.data_requirements else []
        if data_code.lacks_labels(benchmark, Path(dataset)):
            downloads["LABELS"] = dataset_of(benchmark).labels
    elif trial:
        data = trial_of(benchmark).dataset
        names = _names_in(benchmark.file(data)) if isinstance(data, str) else []
        downloads["DATA"] = None if isinstance(data, str) else data
    else:
        official = dataset_of(benchmark)
        origin = dataset_files(official, short)[0]
        names = [origin.name] if isinstance(origin, File) else list(official.checksums)
        downloads = {"DATA": origin, "LABELS": official.labels}
    found: dict[str, str] = {}
    for name, each in downloads.items():
        if isinstance(each, FromScript):
            found |= {"MLC_SOURCE_SCRIPT": each.script, "MLC_SOURCE_SCRIPT_EXPORT": each.export}
        elif each:
            packed = isinstance(each, File) and each.extract
            found |= _inputs(f"{name}_ARCHIVE" if packed else name, each, mirror, "--dataset")
    if packages := benchmark.data_packages(names):
        found |= {"MLC_SOURCE_TOOLS": "yes", **packages.exports("MLC_SOURCE_TOOLS")}
    scoring = benchmark.scoring
    is_wanted = benchmark.grades_every_sample and not benchmark.all_options.get(scoring.data_flag)
    if scoring.data and is_wanted and (dataset or not trial):  # a trial's data includes it
        found["MLC_SOURCE_SCORING"] = scoring.data.script
        found["MLC_SOURCE_SCORING_EXPORT"] = scoring.data.export
    return found


def dataset_files(dataset: Dataset, short: bool) -> list[Download]:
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
    """Rewrite `https://HOST/PATH` as `MIRROR/HOST/PATH`, the layout of `wget --mirror`."""
    return f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _names_in(path: Path) -> list[str]:
    return [each.name for each in files_under(path)] if path.is_dir() else [path.name]


def _inputs(name: str, origin: File | Store | HubModel, mirror: str, flag: str) -> dict[str, str]:
    """Return the variables for one download. `flag` is how a user supplies a copy instead."""
    inputs = {"_SIZE": f"{origin.size} B" if origin.size else ""}
    if isinstance(origin, HubModel):
        inputs.update({"": origin.source, "_REVISION": origin.revision})
        inputs["_GATED"] = "yes" if origin.gated else ""
    elif isinstance(origin, Store):
        if origin.members_only and not mirror:
            raise MlperfError(
                f"only members of MLCommons can download {origin.uri}",
                hint=f"fetch it with a member's login, and give it as `{flag}=PATH`",
            )
        inputs[""] = mirrored(origin.uri, mirror)
    else:
        inputs.update({"": mirrored(origin.urls[0], mirror), "_FILE": origin.name})
        inputs["_MIRRORS"] = "" if mirror else ",".join(origin.urls[1:])
        inputs["_CHECKSUM"] = origin.checksum
    return {f"MLC_SOURCE_{name}{key}": value for key, value in inputs.items() if value}
