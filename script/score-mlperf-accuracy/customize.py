from pathlib import Path

import mlc
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.plugins.chosen import benchmark_of
from mlc_mlperf.runner import accuracy, scoring
from mlc_mlperf.runner.child import Child


def plan(step: mlc.Step) -> mlc.Plan:
    """Refuses a slip before an environment is built for another harness's log."""
    if _given_workload(step):
        scoring.require_log(Path(step.inputs["result_dir"]))
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    folder = Path(step.inputs["result_dir"])
    scoring.require_log(folder)
    if workload := _given_workload(step):
        child = Child(step, step.env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(step.inputs["python"]))
    else:
        child, workload = scoring.as_recorded(step, folder)
    scores = scoring.score(child, workload, folder)
    step.note(", ".join(f"{name} {accuracy.score_text(value)}" for name, value in scores.items()))
    return {f"MLC_MLPERF_SCORE_{name.upper()}": str(value) for name, value in scores.items()}


def _given_workload(step: mlc.Step) -> Workload | None:
    given = {name: str(value) for name, value in step.inputs.items() if value}
    flags = [name for name in ("model", "dataset", "tokenizer", "python") if name in given]
    if not flags:
        return None
    if missing := [f"`--{name}`" for name in ("model", "dataset") if name not in given]:
        raise mlc.UsageError(
            f"`--{flags[0]}` needs {' and '.join(missing)}",
            hint="a log that mlcrun made needs only `--result_dir`",
        )
    benchmark, tokenizer = benchmark_of(step), given.get("tokenizer", "")
    if benchmark.uses_tokenizer and benchmark.response != "text" and not tokenizer:
        raise mlc.UsageError(
            f"a log of {given['model']} holds tokens, which only its tokenizer can read",
            hint="give `--tokenizer` the model's folder, or its vocab.txt",
        )
    return benchmark.workload(dataset=step.env.get("MLC_DATASET_PATH", ""), tokenizer=tokenizer)
