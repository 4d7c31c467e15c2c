from __future__ import annotations

import mlc
from mlc_mlperf.llmtools import child


def run(step: mlc.Step) -> dict[str, str]:
    graph = str(step.work_dir / "model.xml")
    child.call(
        step,
        "openvino_export.convert",
        folder=str(step.inputs["model"]),
        target=graph,
        precision=step.inputs["precision"],
        no_weights=bool(step.inputs["no_weights"]),
    )
    return {"MLC_LLM_GRAPH": graph}
