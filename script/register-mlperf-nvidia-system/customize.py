from __future__ import annotations

import mlc
from mlc_mlperf.nvidia.build import register
from mlc_mlperf.nvidia.tree import BuildTree


def run(step: mlc.Step) -> dict[str, str]:
    tree = BuildTree.of(step, step.inputs["build"], step.inputs["scratch_path"])
    with tree.locked():
        name, listed = register(tree, step.inputs["nvidia_system_name"])
    step.note(
        f"NVIDIA's code knows this machine as `{name}`{'' if listed else ', a custom system'}"
    )
    return {"MLC_NVIDIA_SYSTEM": name, "MLC_NVIDIA_SYSTEM_LISTED": "yes" if listed else "no"}
