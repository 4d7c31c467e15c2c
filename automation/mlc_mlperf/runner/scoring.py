"""Scores an accuracy run's folder."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlc_mlperf import logs, stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import job
from mlc_mlperf.runner import accuracy, phases
from mlc_mlperf.runner.child import Child, Step
from mlc_mlperf.runner.plan import ACCURACY
from mlc_mlperf.submission.names import SCORES

SCORING = "mlcrun-scoring.json"  # beside an accuracy log: what it takes to score it


def record(folder: Path, child: Child, workload: job.Workload, verdict: str) -> None:
    """Keep beside an accuracy log what `as_recorded` reads."""
    python = {"python": child.python, "users_python": child.users_python}
    stored.save(folder / SCORING, {**python, "workload": asdict(workload), "unofficial": verdict})


def take_options(folder: Path, options: dict[str, Any]) -> None:
    """Have a finished run scored again if these options of its scorer are new to it."""
    recorded = stored.load(folder / SCORING)
    earlier = recorded.get("workload", {}).get("options", {})
    if recorded and earlier | options != earlier:
        (folder / SCORES).unlink(missing_ok=True)
        recorded["workload"]["options"] = earlier | options
        stored.save(folder / SCORING, recorded)


def score_part(child: Child, workload: job.Workload, log: Path, accuracy_txt: Path) -> None:
    """Score a log that holds only some samples."""
    child.run(job.Score(workload, str(log), str(accuracy_txt), partial=True), "scoring")


def require_log(folder: Path) -> None:
    if not (folder / logs.ACCURACY).is_file():
        inner = folder / ACCURACY
        raise MlperfError(
            f"there is no {logs.ACCURACY} in `{folder}`",
            hint=f"did you mean `--result_dir={inner}`?"
            if inner.is_dir()
            else "give `--result_dir` the `accuracy` folder of one scenario",
        )


def as_recorded(step: Step, folder: Path) -> tuple[Child, job.Workload]:
    """The Python and the workload that made the log in `folder`."""
    recorded = stored.load(folder / SCORING)
    hint = "give `--model` and `--dataset`, and for text also `--tokenizer`"
    if not recorded:
        raise MlperfError(f"the log in `{folder}` is not one that mlcrun made", hint=hint)
    if not Path(recorded["python"]).exists():
        raise MlperfError(
            f"the Python that made `{folder}` is gone", hint=f"add `--rerun`, or {hint}"
        )
    child = Child(step, recorded["python"], users_python=recorded["users_python"])
    return child, job.Workload(**recorded["workload"])


def score(child: Child, workload: job.Workload, folder: Path) -> dict[str, float]:
    """accuracy.txt appears only once it is whole, since its presence means "scored"."""
    partial = folder / f".{SCORES}"
    outcome = child.run(job.Score(workload, str(folder / logs.ACCURACY), str(partial)), "scoring")
    if phase := stored.load(folder / phases.RECORD):
        accuracy.fit_to_round(partial, phase["subject"]["round"])
        accuracy.mark(partial, phase["unofficial"])
    stored.save(folder / accuracy.TASK_SCORES, {"scores": outcome.scores})
    partial.replace(folder / SCORES)
    return outcome.scores
