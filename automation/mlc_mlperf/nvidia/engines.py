"""Builds TensorRT engines, retrying with a smaller batch when GPU memory runs out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.nvidia.config import HarnessConfig
from mlc_mlperf.nvidia.tree import BuildTree
from mlc_mlperf.rounds import SAMPLES_PER_QUERY

# Batch sizes for when neither NVIDIA's configs nor a row gives one.
FALLBACK_BATCH_SIZES = {"gptj": 4, "bert": 64, "resnet50": 64}

ModificationTimes = dict[str, int]


def with_batch_size(config: HarnessConfig) -> HarnessConfig:
    if config.scenario == "MultiStream":
        return replace(config, batch_size=SAMPLES_PER_QUERY["MultiStream"])
    return replace(config, batch_size=FALLBACK_BATCH_SIZES[config.family])


def generate(tree: BuildTree, config: HarnessConfig) -> ModificationTimes:
    """Build the engines, and return the files that this made or replaced."""
    before = _stamps(tree.path)
    tree.make("generate_engines", run_args=config.arguments())
    after = _stamps(tree.path)
    if not after:
        raise MlperfError(
            f"`make generate_engines` left nothing in {tree.path / 'build' / 'engines'}",
            hint="its output is in the log",
        )
    return {path: stamp for path, stamp in after.items() if before.get(path) != stamp}


def changed(stamps: ModificationTimes) -> list[str]:
    """Return the engine files that were removed or overwritten since they were built.

    An engine's file name omits most settings, so another request can overwrite it.
    """
    return [
        path
        for path, stamp in stamps.items()
        if not Path(path).exists() or Path(path).stat().st_mtime_ns != stamp
    ]


def retry_with_smaller_batch(
    tree: BuildTree, config: HarnessConfig, attempt: Callable[[HarnessConfig], object]
) -> HarnessConfig:
    """Call `attempt`, halving the batch size while GPU memory runs out.

    Returns the config that worked. A batch size that the user gave is never changed.
    """
    while True:
        try:
            attempt(config)
        except Exception:
            if config.batch_size_given or config.batch_size < 2 or not tree.ran_out_of_memory:
                raise
            half = config.batch_size // 2
            tree.step.warn(f"batch size {config.batch_size} ran out of GPU memory; trying {half}")
            config = replace(config, batch_size=half)
        else:
            return config


def _stamps(tree: Path) -> ModificationTimes:
    files = (tree / "build" / "engines").rglob("*")
    return {str(file): file.stat().st_mtime_ns for file in files if file.is_file()}
