import mlc
from mlc_mlperf.harness.job import Convert
from mlc_mlperf.plugins.chosen import backend_of, benchmark_of
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner.child import Child


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    if not inputs["checkpoint"]:
        raise mlc.UsageError("there is nothing to convert", hint="add `--checkpoint=PATH`")
    benchmark = benchmark_of(step)
    pair = Pair(benchmark, backend_of(step, benchmark), precision=inputs["precision"] or "")
    workload = pair.workload(model=str(inputs["checkpoint"]))
    child = Child(step, step.env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(inputs["python"]))
    outcome = child.run(Convert(workload, str(step.work_dir / "model")), "converting")
    return {"MLC_ML_MODEL_CONVERTED_PATH": outcome.path}
