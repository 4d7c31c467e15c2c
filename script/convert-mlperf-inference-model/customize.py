from pathlib import Path

import mlc
from mlc.basics import files
from mlc.basics.graph_types import weights_beside
from mlc_mlperf.harness.job import Convert
from mlc_mlperf.plugins.chosen import backend_of, benchmark_of
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner.harness_process import HarnessProcess


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    if not inputs["checkpoint"]:
        raise mlc.UsageError("there is nothing to convert", hint="add `--checkpoint=PATH`")
    benchmark = benchmark_of(step)
    pair = Pair(benchmark, backend_of(step, benchmark), precision=inputs["precision"] or "")
    workload = pair.workload(model=str(inputs["checkpoint"]))
    child = HarnessProcess(step, step.env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(inputs["python"]))
    stamp = _weights_stamp(step)
    outcome = child.run(Convert(workload, str(step.work_dir / "model")), "converting")
    return {"MLC_ML_MODEL_CONVERTED_PATH": outcome.path, "MLC_ML_MODEL_CONVERTED_STAMP": stamp}


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    """The cache key covers the checkpoint itself, but not the files that it names."""
    if exports["MLC_ML_MODEL_CONVERTED_STAMP"] != _weights_stamp(step):
        return "the model's weights changed"
    return None


def _weights_stamp(step: mlc.Step) -> str:
    return files.stamp(*weights_beside(Path(step.inputs["checkpoint"])))
