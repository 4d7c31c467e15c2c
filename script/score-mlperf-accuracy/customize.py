from dataclasses import replace
from pathlib import Path

import mlc
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.plugins.chosen import benchmark_of
from mlc_mlperf.runner import accuracy, scoring
from mlc_mlperf.runner.harness_process import HarnessProcess


def plan(step: mlc.Step) -> mlc.Plan:
    """Check the flags and the log before an environment is built to score it."""
    if _given_workload(step):
        scoring.require_log(Path(step.inputs["result_dir"]))
    _refuse_foreign_log_without_data(step)
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    folder = Path(step.inputs["result_dir"])
    scoring.require_log(folder)
    _refuse_foreign_log_without_data(step)
    if _only_changes_scoring(step):
        scoring.rescore_if_options_changed(folder, benchmark_of(step).scoring_options())
    if not (workload := _given_workload(step)):
        child, workload = scoring.load_setup(step, folder)
    if python := step.env.get("MLC_PYTHON_BIN_WITH_PATH"):
        child = HarnessProcess(step, python, "", bool(step.inputs["python"]))
    scores = scoring.score(child, workload, folder)
    step.note(", ".join(f"{name} {accuracy.score_text(value)}" for name, value in scores.items()))
    return {f"MLC_MLPERF_SCORE_{name.upper()}": str(value) for name, value in scores.items()}


def _refuse_foreign_log_without_data(step: mlc.Step) -> None:
    """Require `--dataset` for another harness's log: a variation names only the benchmark."""
    folder, model = Path(step.inputs["result_dir"]), step.env.get("MLC_SCORED_MODEL")
    if model and not step.inputs["dataset"] and not (folder / scoring.SCORING).exists():
        scoring.require_log(folder)
        raise mlc.UsageError(
            f"the log in `{folder}` is not one that mlcrun made, so its data set is not known",
            hint="add `--dataset=PATH`; `mlcr get,mlperf,inference-dataset "
            f"--model={model} -j` fetches the official one",
        )


def _only_changes_scoring(step: mlc.Step) -> bool:
    """Return whether `--model` is given only to pass a flag like `--run_code` for our own log."""
    inputs = step.inputs
    if not inputs["model"] or inputs["dataset"] or inputs["tokenizer"]:
        return False
    benchmark = benchmark_of(step)
    return bool(benchmark.scoring.whole_with) and benchmark.grades_every_sample


def _given_workload(step: mlc.Step) -> Workload | None:
    """Return the workload that the flags describe, or None to use the one recorded with the log."""
    given = {name: str(value) for name, value in step.inputs.items() if value}
    flags = [name for name in ("model", "dataset", "tokenizer", "python") if name in given]
    if not flags or _only_changes_scoring(step):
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
    workload = benchmark.workload(dataset=step.env.get("MLC_DATASET_PATH", ""), tokenizer=tokenizer)
    info = step.env.get("MLC_DATASET_INFO")
    fetched = Asset.from_json(info).scoring_data if info else ""
    return replace(workload, options=workload.options | benchmark.scoring_options(fetched))
