from __future__ import annotations

from pathlib import Path

import mlc
from mlc_mlperf.nvidia import data
from mlc_mlperf.nvidia.tree import Tree


def plan(step: mlc.Step) -> mlc.Plan:
    family, scratch = step.inputs["family"], step.inputs["scratch_path"]
    if scratch and not data.missing(Path(scratch), family):
        return mlc.Plan()
    return mlc.Plan(
        downloads=[(f"{family} and its data, by NVIDIA's code", data.DOWNLOAD_BYTES[family])]
    )


def run(step: mlc.Step) -> dict[str, str]:
    tree = Tree.of(step, step.inputs["build"], step.inputs["scratch_path"])
    with tree.alone():
        data.prepare(tree, step.inputs["family"])
    return {}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    gone = data.missing(Path(step.inputs["scratch_path"]), step.inputs["family"])
    return f"{gone[0]} is gone from the scratch folder" if gone else None
