"""One `mlc` command as a Slurm job, with its output shown as it comes."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.errors import Error
from mlc.home import Home
from mlc.logs import read_blocks
from mlc.run.diagnosis.causes import describe_status, diagnose
from mlc.targets.slurm.batch import Job
from mlc.targets.slurm.queue import Watch, submit

if TYPE_CHECKING:
    from mlc.targets.output import Output, Say


def new_job_folder(home: Home) -> Path:
    return Path(home.local, "slurm", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")


def run_job(job: Job, home: Home, output: Output, say: Say) -> int:
    """Run a job, and return the exit status of its `mlc`. Raise if something else ended it."""
    shown = {"stdout": 0, "stderr": 0}
    with Watch(submit(job), 1, job.folder, say) as watch:
        for _ in watch.ticks():
            for stream in shown:
                # Opened anew each time, since only then does NFS show what a node has added.
                for data in read_blocks(job.folder / f"0.{stream[3:]}", shown[stream]):
                    shown[stream] += len(data)
                    output(stream, data)
    status = watch.exit_status(0)
    if not watch.tasks[0].verdict and status in (0, 1, 2):
        return status
    cause, hint = explain(watch, 0, home)
    error = Error(f"slurm job {watch.job_id}: {cause}", hint=hint)
    error.log = task_log(watch, 0)
    raise error


def explain(watch: Watch, index: int, home: Home) -> tuple[str, str]:
    """Return why a task ended early, and a hint."""
    task, status, log = watch.tasks[index], watch.exit_status(index), task_log(watch, index)
    if task.verdict:
        return task.verdict
    if not log:
        return (
            f"the job wrote nothing to {watch.folder}",
            f"set MLC_REPOS to a folder that {task.node or 'every node'} can write to as well",
        )
    ending = "the job was killed" if status is None else describe_status(status)
    if finding := diagnose(log, status, home):
        return f"{finding.cause} ({ending})", finding.hint
    return ending, "read the log; `scontrol show job` has Slurm's own account"


def task_log(watch: Watch, index: int) -> str:
    path = watch.folder / f"{index}.err"
    return str(path) if path.exists() else ""
