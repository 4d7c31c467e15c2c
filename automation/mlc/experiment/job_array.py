"""A sweep's trials as one Slurm job array. Run as a module, this is one task of that array."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlc.experiment.machine import describe_machine
from mlc.experiment.outcome import OUTPUT
from mlc.experiment.point import TrialRequest, TrialRunner
from mlc.experiment.store import FORMAT, Trial, read_record
from mlc.home import Home
from mlc.targets.shell_commands import module_command
from mlc.targets.slurm.batch import Job
from mlc.targets.slurm.options import SlurmOptions
from mlc.targets.slurm.queue import Watch, look_again, max_array_size, submit
from mlc.targets.slurm.run import explain, task_log
from mlc_cache.files import remove_tree, write_atomic

if TYPE_CHECKING:
    from mlc.targets.output import Say

Trials = Generator[tuple[TrialRequest, Trial], None, None]  # closing it early cancels the job

_STATUS_OF = {"TIMEOUT": "timeout", "CANCELLED": "cancelled", "GONE": "cancelled"}
_STATUS_OF |= dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), "lost")


class JobArray:
    """The job array of one experiment. `queued.json` names the job until its rows are all in."""

    def __init__(self, folder: Path, options: SlurmOptions, say: Say) -> None:
        self.folder = folder
        self.options = options
        self.say = say
        self._queued = folder / "queued.json"

    def job(self, trials: int, runner: TrialRunner) -> Job:
        """Describe the job. Past Slurm's limit on an array's size, a task takes several trials."""
        folder = self.folder / "slurm" / os.urandom(4).hex()
        values = [json.dumps(runner.secret_values)] if runner.secret_values else []
        return Job(
            self.options,
            name=self.folder.name,
            argv=[
                *module_command(self.options.python, "mlc.experiment.job_array"),
                str(folder / "orders.json"),
            ],
            home=runner.home.root,
            cwd=os.getcwd(),
            folder=folder,
            measures=True,
            tasks=min(trials, max_array_size()),
            secret_args=[*runner.secret_flags, *values],
        )

    def run(self, requests: list[TrialRequest], runner: TrialRunner) -> Trials:
        job = self.job(len(requests), runner)
        if job.tasks < len(requests):
            self.say(f"note: an array holds {job.tasks:,} tasks here, so each runs several points")
        content = {
            "format": FORMAT,
            "timeout": runner.timeout,
            "describe_machine": runner.machine is not None,
            "tasks": [[asdict(o) for o in requests[n :: job.tasks]] for n in range(job.tasks)],
        }
        write_atomic(job.folder / "orders.json", json.dumps(content))
        for request in requests:
            remove_tree(request.folder)
        yield from self._follow(submit(job), job.folder, job.tasks, runner.home)

    def follow_earlier(self, home: Home) -> Trials:
        """Collect the trials of a job that an earlier sweep left in the queue, if any."""
        if queued := read_record(self._queued):
            yield from self._follow(queued["job"], Path(queued["folder"]), queued["tasks"], home)

    def _follow(self, job_id: str, folder: Path, size: int, home: Home) -> Trials:
        watch = Watch(job_id, size, folder, self.say)
        try:
            with watch:
                queued = {"format": FORMAT, "job": job_id, "folder": str(folder), "tasks": size}
                write_atomic(self._queued, json.dumps(queued))
                waiting = dict(enumerate(_tasks(read_record(folder / "orders.json"))))
                for _ in watch.ticks():
                    for index in [index for index in waiting if watch.tasks[index].ended]:
                        for request in waiting.pop(index):
                            yield request, _trial_of(request, watch, index, home)
        finally:
            if watch.ended:
                self._queued.unlink(missing_ok=True)


def _trial_of(request: TrialRequest, watch: Watch, index: int, home: Home) -> Trial:
    """The trial that the task stored, or one that says why it stored none."""
    folder, task = Path(request.folder), watch.tasks[index]
    look_again(folder.parent)
    trial = Trial.load(folder)
    killed_by_slurm = trial and task.verdict and trial.signal in ("SIGTERM", "SIGKILL")
    if trial and not killed_by_slurm:
        return trial
    log = str(folder / OUTPUT) if (folder / OUTPUT).exists() else task_log(watch, index)
    trial = trial or Trial("", log=log and os.path.relpath(log, home.root))
    trial.status = _STATUS_OF.get(task.state, "failed")
    trial.cause, trial.hint = explain(watch, index, home)
    trial.environment = trial.environment or ({"host": task.node} if task.node else {})
    trial.save(folder)
    return trial


def _tasks(content: dict[str, Any]) -> list[list[TrialRequest]]:
    return [[TrialRequest(**request) for request in task] for task in content.get("tasks", [])]


def _run_task(requests_path: str, *secrets: str) -> None:
    """Run one task of the array. `secrets` holds secret flags, then JSON for the references."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    content = read_record(Path(requests_path))
    machine = describe_machine() if content["describe_machine"] else None
    flags = [text for text in secrets if text.startswith("-")]
    values = json.loads(secrets[-1]) if len(flags) < len(secrets) else {}
    runner = TrialRunner(Home.current(), content["timeout"], machine, flags, values)
    trials = [runner.run(o) for o in _tasks(content)[int(os.environ["SLURM_ARRAY_TASK_ID"])]]
    sys.exit(any(trial.status != "done" for trial in trials))


if __name__ == "__main__":
    _run_task(*sys.argv[1:])
