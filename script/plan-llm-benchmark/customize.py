from __future__ import annotations

import json

import mlc
from mlc_mlperf.plugins import BACKEND_TAG
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import working

READS_CONFIGS = Packages(["pytorch", "text"])  # `describe,llm` needs these with any backend
# The default model is the same on every machine, whatever becomes of its main branch.
COMMITS = {"HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}


def run(step: mlc.Step) -> dict[str, str]:
    request = json.loads(step.inputs["request"])
    backend, inputs = Backend.from_offer(request["offers"]["framework"]), request["inputs"]
    if "lock-step" not in backend.abilities:
        backends = working(Backend.from_offer, step.offers(BACKEND_TAG))
        able = [each.plugin.value for each in backends if "lock-step" in each.abilities]
        raise mlc.UsageError(
            f"{backend.name} cannot run `benchmark,llm`: it lacks the ability `lock-step`",
            hint=f"`--framework` can be {', '.join(able)}",
        )
    precisions = backend.lock_step.precisions or backend.precisions
    for flag, choices in (("device", backend.devices), ("precision", precisions)):
        if inputs[flag] not in choices:
            raise mlc.UsageError(
                f"{backend.name} has no {flag} `{inputs[flag]}`",
                hint=f"it has {', '.join(choices)}; or choose another `--framework`",
            )
    packages = READS_CONFIGS + backend.packages(inputs["device"])
    usual = "" if (step.user_dir / inputs["model"]).exists() else COMMITS.get(inputs["model"], "")
    return {
        **packages.exports("MLC_LLM_PACKAGE"),
        "MLC_LLM_CONVERTER": backend.lock_step.converter,
        "MLC_LLM_HUB_REVISION": inputs["revision"] or usual,
    }
