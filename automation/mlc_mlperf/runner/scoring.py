"""Scores an accuracy run's folder."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlc_mlperf import logs, stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import job
from mlc_mlperf.runner import accuracy, phases
from mlc_mlperf.runner.harness_process import HarnessProcess, ScriptStep
from mlc_mlperf.runner.plan import ACCURACY
from mlc_mlperf.submission.names import SCORES

SCORING = "mlcrun-scoring.json"  # beside an accuracy log: the Python and workload to score it


def save_setup(folder: Path, process: HarnessProcess, workload: job.Workload, notice: str) -> None:
    """Save the Python and the workload beside an accuracy log, so that it can be scored later."""
    python = {"python": process.python, "users_python": process.users_python}
    stored.save(folder / SCORING, {**python, "workload": asdict(workload), "unofficial": notice})


def rescore_if_options_changed(folder: Path, options: dict[str, Any]) -> None:
    """Save new scoring options for a finished run, and delete its scores if any has changed."""
    recorded = stored.load(folder / SCORING)
    earlier = recorded.get("workload", {}).get("options", {})
    if recorded and earlier | options != earlier:
        (folder / SCORES).unlink(missing_ok=True)
        recorded["workload"]["options"] = earlier | options
        stored.save(folder / SCORING, recorded)


def score_partial_log(
    process: HarnessProcess, workload: job.Workload, log: Path, accuracy_txt: Path
) -> None:
    """Score a log that holds only some samples."""
    process.run(job.Score(workload, str(log), str(accuracy_txt), partial=True), "scoring")


def require_log(folder: Path) -> None:
    if not (folder / logs.ACCURACY).is_file():
        inner = folder / ACCURACY
        raise MlperfError(
            f"there is no {logs.ACCURACY} in `{folder}`",
            hint=f"did you mean `--result_dir={inner}`?"
            if inner.is_dir()
            else "give `--result_dir` the `accuracy` folder of one scenario",
        )


def load_setup(step: ScriptStep, folder: Path) -> tuple[HarnessProcess, job.Workload]:
    """Return the Python and the workload that made the log in `folder`."""
    recorded = stored.load(folder / SCORING)
    hint = "give `--model` and `--dataset`, and for text also `--tokenizer`"
    if not recorded:
        raise MlperfError(f"the log in `{folder}` is not one that mlcrun made", hint=hint)
    if not Path(recorded["python"]).exists():
        raise MlperfError(
            f"the Python that made `{folder}` is gone", hint=f"add `--rerun`, or {hint}"
        )
    process = HarnessProcess(step, recorded["python"], users_python=recorded["users_python"])
    return process, job.Workload(**recorded["workload"])


def score(process: HarnessProcess, workload: job.Workload, folder: Path) -> dict[str, float]:
    """Score the log in `folder`. accuracy.txt marks it as scored, so that is written last."""
    partial = folder / f".{SCORES}"
    outcome = process.run(job.Score(workload, str(folder / logs.ACCURACY), str(partial)), "scoring")
    if phase := stored.load(folder / phases.RECORD):
        accuracy.adapt_to_checker(partial, phase["subject"]["round"])
        accuracy.append_notice(partial, phase["unofficial"])
    stored.save(folder / accuracy.TASK_SCORES, {"scores": outcome.scores})
    partial.replace(folder / SCORES)
    return outcome.scores
