from pathlib import Path

import mlc
from mlc_mlperf.benchmarks import benchmark
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.runner import accuracy, scoring
from mlc_mlperf.runner.child import Child


def run(step: mlc.Step) -> dict[str, str]:
    inputs, folder = step.inputs, Path(step.inputs["result_dir"])
    scoring.require_log(folder)
    others = [name for name in ("dataset", "tokenizer", "python") if inputs[name]]
    if inputs["model"] and inputs["dataset"]:
        child = Child(step, step.env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(inputs["python"]))
        task, tokenizer = benchmark(inputs["model"]).task, str(inputs["tokenizer"] or "")
        workload = Workload(task, "pytorch", dataset=str(inputs["dataset"]), tokenizer=tokenizer)
    elif inputs["model"] or others:
        raise mlc.UsageError("`--model` and `--dataset` go together", hint="give both, or neither")
    else:
        child, workload = scoring.as_recorded(step, folder)
    scores = scoring.score(child, workload, folder)
    step.note(", ".join(f"{name} {accuracy.score_text(value)}" for name, value in scores.items()))
    return {f"MLC_MLPERF_SCORE_{name.upper()}": str(value) for name, value in scores.items()}
