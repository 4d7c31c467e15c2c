"""Scores an accuracy run's folder."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf import logs, stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import job
from mlc_mlperf.runner import accuracy, phases
from mlc_mlperf.runner.child import Child, Step
from mlc_mlperf.runner.plan import ACCURACY
from mlc_mlperf.runner.reference import SCORING
from mlc_mlperf.submission.names import SCORES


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
    if record := stored.load(folder / phases.RECORD):
        accuracy.fit_to_round(partial, record["subject"]["round"])
        accuracy.mark(partial, record["unofficial"])
    partial.replace(folder / SCORES)
    return outcome.scores
