from __future__ import annotations

import json
import os

import mlc
from mlc_mlperf.llmtools import child


def run(step: mlc.Step) -> dict[str, str]:
    shape = child.call(step, "shape.describe", folder=os.path.dirname(step.inputs["config"]))
    return {"MLC_LLM_SHAPE": json.dumps(shape)}
