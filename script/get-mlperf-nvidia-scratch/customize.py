from __future__ import annotations

from pathlib import Path

import mlc
from mlc_mlperf.nvidia import data


def run(step: mlc.Step) -> dict[str, str]:
    scratch = Path(step.inputs["scratch_path"] or step.work_dir / "scratch")
    scratch.mkdir(parents=True, exist_ok=True)
    for name, place in (("checkpoint", data.GPTJ), ("dataset", data.IMAGENET)):
        if step.inputs[name]:
            data.link(scratch, place, Path(step.inputs[name]))
    return {"MLC_NVIDIA_SCRATCH": str(scratch)}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    scratch = exports["MLC_NVIDIA_SCRATCH"]
    return None if Path(scratch).is_dir() else f"{scratch} is gone"
