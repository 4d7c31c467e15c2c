from __future__ import annotations

import json
from pathlib import Path

import mlc
from mlc_mlperf.nvidia import engines
from mlc_mlperf.nvidia.config import HarnessConfig
from mlc_mlperf.nvidia.tree import BuildTree


def run(step: mlc.Step) -> dict[str, str]:
    tree = BuildTree.of(
        step, step.inputs["build"], step.inputs["scratch_path"], step.inputs["nvidia_system_name"]
    )
    config = HarnessConfig.from_json(step.inputs["workload"])
    if not (config.batch_size or step.inputs["listed"]):
        config = engines.with_batch_size(config)
        step.note(
            f"NVIDIA has no batch size for this machine either, so it is {config.batch_size}; "
            "--batch_size changes it"
        )
    stamps: engines.ModificationTimes = {}
    with tree.locked():
        built = engines.retry_with_smaller_batch(
            tree, config, lambda w: stamps.update(engines.generate(tree, w))
        )
    return {"MLC_NVIDIA_BUILT_WORKLOAD": built.to_json(), "MLC_NVIDIA_ENGINES": json.dumps(stamps)}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    stale = engines.changed(json.loads(exports["MLC_NVIDIA_ENGINES"]))
    return f"{Path(stale[0]).name} was removed or replaced" if stale else None
