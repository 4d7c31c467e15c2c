from __future__ import annotations

from pathlib import Path

import mlc
from mlc_mlperf.nvidia import data
from mlc_mlperf.nvidia.tree import BuildTree


def run(step: mlc.Step) -> dict[str, str]:
    tree = BuildTree.of(step, step.inputs["build"], step.inputs["scratch_path"])
    with tree.locked():
        data.quantize(tree)
    return {}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    there = Path(step.inputs["scratch_path"], data.GPTJ_FP8).is_dir()
    return None if there else "the FP8 checkpoint is gone from the scratch folder"
