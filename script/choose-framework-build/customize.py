from __future__ import annotations

import json
import math
from typing import NamedTuple

import mlc
from mlc import gpus


class Requirements(NamedTuple):
    driver: int  # the minimum major version
    oldest: float  # compute capabilities
    newest: float = math.inf

    def __str__(self) -> str:
        upper = f"to {self.newest}" if self.newest < math.inf else "or more"
        return f"driver {self.driver} or newer, and compute capability {self.oldest} {upper}"

    def are_met(self, gpu: gpus.Gpu) -> bool:
        """Whether the card meets these. A version that the driver does not report is accepted."""
        major = str(gpu.driver).partition(".")[0]
        old_driver = major.isdecimal() and int(major) < self.driver
        return not old_driver and self.oldest <= float(gpu.capability or self.oldest) <= self.newest


CUDA_13 = Requirements(580, 7.5)
CUDA_NAMES = {"cuda": "CUDA 13", "cuda12": "CUDA 12"}  # the preferred first
# From PyTorch's RELEASE.md, ONNX Runtime's packaging scripts and TensorFlow's .bazelrc, for the
# versions in get-python-env's pins and builds.json.
CUDA_BUILDS = {
    "pytorch": {"cuda": CUDA_13, "cuda12": Requirements(525, 5.0, 9.0)},
    "onnxruntime": {"cuda": CUDA_13, "cuda12": Requirements(525, 6.0, 9.0)},
    "tf": {"cuda12": Requirements(525, 6.0)},
    "vllm": {"cuda": CUDA_13},
}
OTHER_BUILDS = ("rocm", "xpu")  # Apple's GPUs take the usual build


def plan(step: mlc.Step) -> mlc.Plan:
    name = CUDA_NAMES.get(step.env.get("MLC_FRAMEWORK_BUILD", ""))
    wanted = _to_install(step)
    return mlc.Plan(
        settings={"build": f"{' and '.join(wanted)} for {name}"} if name and wanted else {}
    )


def _to_install(step: mlc.Step) -> list[str]:
    names = [] if step.inputs["python"] else step.inputs["frameworks"] or []
    return [name for name in names if name in CUDA_BUILDS]


def run(step: mlc.Step) -> dict[str, str]:
    device = step.inputs["device"]
    if device != "cuda":
        return {"MLC_FRAMEWORK_BUILD": device if device in OTHER_BUILDS else "cpu"}
    if not (wanted := _to_install(step)):
        return {"MLC_FRAMEWORK_BUILD": device}
    listed = step.inputs["cards"]
    cards = [gpus.Gpu(**card) for card in json.loads(listed)] if listed else gpus.survey().gpus
    for build in CUDA_NAMES:
        needs = [CUDA_BUILDS[name].get(build) for name in wanted]
        if all(each and all(map(each.are_met, cards)) for each in needs):
            return {"MLC_FRAMEWORK_BUILD": build}
    kinds = (f"{gpu.name} (compute capability {gpu.capability or 'unknown'})" for gpu in cards)
    raise mlc.Error(
        f"no build of {' and '.join(wanted)} that mlcrun installs runs on "
        f"{' and '.join(dict.fromkeys(kinds))} with driver {cards[0].driver}",
        details=[
            f"{name} for {CUDA_NAMES[build]} needs {needs}"
            for name in wanted
            for build, needs in CUDA_BUILDS[name].items()
        ],
        hint="update the driver if that is enough, or install a build that fits and name it with "
        "`--python`, or for a server with `--server_program`",
    )
