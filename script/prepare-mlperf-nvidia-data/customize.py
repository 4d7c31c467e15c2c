from __future__ import annotations

from pathlib import Path

import mlc
from mlc_mlperf.nvidia import data
from mlc_mlperf.nvidia.tree import BuildTree


def plan(step: mlc.Step) -> mlc.Plan:
    family, scratch = step.inputs["family"], step.inputs["scratch_path"]
    if scratch and not data.missing(Path(scratch), family):
        return mlc.Plan()
    return mlc.Plan(
        downloads=[(f"what NVIDIA's code fetches for {family}", data.DOWNLOAD_BYTES[family])]
    )


def run(step: mlc.Step) -> dict[str, str]:
    tree = BuildTree.of(step, step.inputs["build"], step.inputs["scratch_path"])
    with tree.locked():
        if step.inputs["model"]:
            data.link_fetched_gptj(tree.scratch, Path(step.inputs["model"]))
        data.prepare(tree, step.inputs["family"])
    return {}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    gone = data.missing(Path(step.inputs["scratch_path"]), step.inputs["family"])
    return f"{gone[0]} is gone from the scratch folder" if gone else None
