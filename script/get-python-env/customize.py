from __future__ import annotations

import os

import mlc
from mlc.basics import pythons


def plan(step: mlc.Step) -> mlc.Plan:
    from . import environment

    if step.inputs["python"]:
        return mlc.Plan(exports=environment.inspect(step))
    return environment.estimate(step)


def run(step: mlc.Step) -> dict[str, str]:
    from . import environment

    return environment.inspect(step) if step.inputs["python"] else environment.build(step)


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    if not os.path.exists(exports["MLC_PYTHON_BIN_WITH_PATH"]):
        return "its interpreter is gone"
    listing = step.work_dir / "installed.list"  # 0.1.0 kept none
    for name in listing.read_text().splitlines() if listing.exists() else ():
        if not os.path.exists(f"{step.work_dir}/{name}"):
            return f"{os.path.basename(name).removesuffix('.dist-info')} was removed or replaced"
    return pythons.changed_since(exports.get("MLC_PYTHON_ENV_STAMP", ""))
