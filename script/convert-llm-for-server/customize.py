import json

import mlc
from mlc_mlperf.harness.job import Convert
from mlc_mlperf.harness.plugin_facts import TaskCode
from mlc_mlperf.harness.workload import Workload
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.runner.harness_process import HarnessProcess


def run(step: mlc.Step) -> dict[str, str]:
    inputs, backend = step.inputs, Backend.from_offer(json.loads(step.env["MLC_BACKEND"]))
    workload = Workload(
        "load",
        backend.name,
        model=str(inputs["checkpoint"]),
        device=backend.devices[0],
        precision=inputs["precision"] or backend.precisions[0],
        options=backend.all_options,
        task_plugin=TaskCode("", "", "generate"),
        backend_plugin=backend.for_job,
    )
    child = HarnessProcess(step, step.env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(inputs["python"]))
    outcome = child.run(Convert(workload, str(step.work_dir / "model")), "converting")
    return {"MLC_LLM_CONVERTED_PATH": outcome.path}
