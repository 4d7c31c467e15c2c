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
    return pythons.changed_since(exports.get("MLC_PYTHON_ENV_STAMP", ""))
