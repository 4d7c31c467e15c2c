"""Fetches, preprocesses and quantises the models and data sets in MLPERF_SCRATCH_PATH."""

from __future__ import annotations

import shutil
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.nvidia.tree import BuildTree

GPTJ = "models/GPTJ-6B/checkpoint-final"
GPTJ_FP8 = "models/GPTJ-6B/fp8-quantized-ammo/GPTJ-FP8-quantized"
GPTJ_CALIBRATION = "preprocessed_data/gptj/mlperf_gptj_openorca_calibration_1k"
FETCHED = ".fetched-by-mlcrun"  # marks the GPTJ beside it as a link to mlcrun's download
IMAGENET = "data/imagenet"
IMAGENET_COUNT = 50_000
# For each model, what each make target leaves in the scratch folder. NVIDIA's own download of GPT-J
# uses a superseded link and no checksum, so mlcrun fetches that model.
OUTPUTS = {
    "gptj": {
        "download_data": ["data/cnn-daily-mail/cnn_eval.json"],
        "preprocess_data": ["preprocessed_data/cnn_dailymail_tokenized_gptj"],
    },
    "bert": {
        "download_data": ["data/squad/dev-v1.1.json"],
        "download_model": ["models/bert/bert_large_v1_1_fake_quant.onnx", "models/bert/vocab.txt"],
        "preprocess_data": ["preprocessed_data/squad_tokenized"],
    },
    "resnet50": {
        "download_data": [IMAGENET],
        "download_model": ["models/ResNet50/resnet50_v1.onnx"],
        "preprocess_data": ["preprocessed_data/imagenet/ResNet50"],
    },
}
DOWNLOAD_BYTES = {"gptj": 10**9, "bert": 3 * 10**9, "resnet50": 10**8}  # roughly


def link(scratch: Path, place: str, given: Path) -> None:
    """Link a user's files into the scratch folder. Nothing that is already there is replaced."""
    path = scratch / place
    if not (path.exists() or path.is_symlink()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(given)
    elif path.resolve() != given.resolve():
        raise MlperfError(
            f"{path} is already there, and is not {given}",
            hint="move it away along with what was made from it, or use another --scratch_path",
        )


def has_own_gptj(scratch: Path) -> bool:
    path = scratch / GPTJ
    return path.is_dir() and not (path.is_symlink() and path.with_name(FETCHED).exists())


def link_fetched_gptj(scratch: Path, fetched: Path) -> None:
    """Link mlcrun's download of GPT-J, replacing an older link, unless the user has a copy."""
    if not has_own_gptj(scratch):
        (scratch / GPTJ).parent.mkdir(parents=True, exist_ok=True)
        (scratch / GPTJ).with_name(FETCHED).touch()
        if (scratch / GPTJ).is_symlink():
            (scratch / GPTJ).unlink()
        link(scratch, GPTJ, fetched)


def imagenet_problem(folder: Path | None) -> str:
    if folder is None or not folder.is_dir():
        return "ImageNet cannot be downloaded, and no folder with its validation set was given"
    count = sum(1 for _ in folder.glob("ILSVRC2012_val_*.JPEG"))
    if count < IMAGENET_COUNT:
        return f"{folder} holds {count:,} of ImageNet's {IMAGENET_COUNT:,} validation images"
    return ""


def missing(scratch: Path, family: str) -> list[str]:
    outputs = [output for outputs in OUTPUTS[family].values() for output in outputs]
    outputs += [GPTJ] if family == "gptj" else []
    return [output for output in outputs if not (scratch / output).exists()]


def prepare(tree: BuildTree, family: str) -> None:
    """Run the targets whose outputs are absent, or were left by a run that did not finish."""
    for target, names in OUTPUTS[family].items():
        if (family, target) == ("gptj", "preprocess_data") and tree.code >= "v5.0":
            names = [*names, GPTJ_CALIBRATION]
        outputs = [tree.scratch / name for name in names]
        unfinished = tree.scratch / f".unfinished-{family}-{target}"
        if all(output.exists() for output in outputs) and not unfinished.exists():
            continue
        unfinished.touch()
        tree.make(target, f"BENCHMARKS={family}")
        if absent := [output for output in outputs if not output.exists()]:
            raise MlperfError(
                f"`make {target}` did not produce {absent[0]}",
                hint="put it there yourself, and run the command again",
            )
        unfinished.unlink()


def quantize(tree: BuildTree) -> None:
    """Make GPT-J's FP8 checkpoint. It is renamed last, since NVIDIA's code uses any it finds."""
    final = tree.scratch / GPTJ_FP8
    if (final / "rank0.safetensors").exists():
        return
    draft = final.with_name(f"{final.name}.unfinished")
    shutil.rmtree(draft, ignore_errors=True)
    calibration = [f"--calib_dataset={tree.scratch / GPTJ_CALIBRATION}", "--calib_size=1024"]
    tree.run(
        "python3",
        "build/TRTLLM/examples/quantization/quantize.py",
        f"--model_dir={tree.scratch / GPTJ}",
        f"--output_dir={draft}",
        "--dtype=float16",
        "--qformat=fp8",
        "--kv_cache_dtype=fp8",
        *(calibration if tree.code >= "v5.0" else ()),
    )
    if tree.code < "v5.0":
        scales = f"--fp8-scalers-path={draft / 'rank0.safetensors'}"
        tree.run(
            "python3", "code/gptj/tensorrt/onnx_tune.py", scales, "--scaler=1.005", "--index=15"
        )
    shutil.rmtree(final, ignore_errors=True)
    draft.rename(final)
