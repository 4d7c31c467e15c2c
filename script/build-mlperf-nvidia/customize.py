from __future__ import annotations

import json
import shutil
import uuid
from pathlib import Path

import mlc
from mlc_mlperf.nvidia import build
from mlc_mlperf.nvidia.tree import BuildTree


def plan(step: mlc.Step) -> mlc.Plan:
    return mlc.Plan(disk=(30 if step.inputs["tensorrt_llm"] else 3) * 10**9)


def run(step: mlc.Step) -> dict[str, str]:
    # Each later `make` links the real scratch folder, so one build serves them all.
    tree = BuildTree(step, step.inputs["code"], step.work_dir / "NVIDIA", step.work_dir / "no-data")
    shutil.rmtree(tree.path, ignore_errors=True)  # --renew starts from a copy of the old entry
    build.copy_source(Path(step.inputs["checkout"]), tree.path)
    inference = step.inputs["inference_checkout"]
    build.build(
        tree,
        tensorrt_llm=bool(step.inputs["tensorrt_llm"]),
        inference_checkout=Path(inference) if inference else None,
    )
    # Later steps write into the tree, so they must run again after a new build at the same path.
    built = {"code": tree.code, "path": str(tree.path), "id": uuid.uuid4().hex}
    return {"MLC_NVIDIA_BUILD": json.dumps(built)}
