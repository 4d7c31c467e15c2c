"""Submitting a job, following it through the queue, and saying how its tasks ended."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.errors import Error
from mlc.targets.slurm.batch import Job, batch_script, sbatch_command

if TYPE_CHECKING:
    from mlc.targets.output import Say

DEFAULT_MAX_ARRAY_SIZE = 1001
LONGEST_POLL_SECONDS = 10.0
CANCEL_WAIT_SECONDS = 40.0

_JOB_ID = re.compile(r"^\d+(;.+)?$", re.MULTILINE)
_NODE_LOST = ("the node was lost", "run it again; `sinfo -R` says what happened to the node")
# The final states in which Slurm, not the job, decided: the cause and the next step.
_VERDICTS = {
    "TIMEOUT": ("the job reached its time limit", "ask for more with `--slurm_time`"),
    "DEADLINE": ("the job could not finish by its deadline", "run it again with a later one"),
    "CANCELLED": ("the job was cancelled", "run it again"),
    "PREEMPTED": ("a job of higher priority took the node", "run it again, or use `--slurm_qos`"),
    "OUT_OF_MEMORY": ("the job ran out of memory", "ask for more with `--slurm_mem`"),
    "NODE_FAIL": _NODE_LOST,
    "BOOT_FAIL": _NODE_LOST,
    "GONE": ("the job left the queue unfinished, most likely cancelled", "run it again"),
}
_FINAL = {*_VERDICTS, "COMPLETED", "FAILED"}
# squeue prints these in place of a reason for waiting when there is none.
_NO_REASON = ("", "None")


@dataclass(frozen=True)
class Task:
    """What Slurm last said of a job, or of one task of an array."""

    state: str
    node: str = ""
    reason: str = ""

    @property
    def ended(self) -> bool:
        return self.state in _FINAL

    @property
    def verdict(self) -> tuple[str, str] | None:
        """Return the cause and a hint if Slurm itself ended the task."""
        if self.state not in _VERDICTS:
            return None
        cause, hint = _VERDICTS[self.state]
        return f"{cause} ({self.state}{self.node and ' on '}{self.node})", hint


def require_slurm() -> None:
    for program in ("sbatch", "squeue", "scancel"):
        if not shutil.which(program):
            raise Error(
                f"Slurm's `{program}` is not on the PATH",
                hint="run this on a login node, or reach one with "
                "`mlc remote-slurm script … --remote_host=HOST`",
            )


def submit(job: Job) -> str:
    """Queue `job` and return its id, which is `NUMBER;CLUSTER` if it went to another cluster."""
    script = batch_script(job)
    job.folder.mkdir(parents=True, exist_ok=True)
    (job.folder / "batch.sh").write_bytes(os.fsencode(script))
    with _start(sbatch_command(job), job.secret_env) as sbatch:
        try:
            answer, complaint = sbatch.communicate(script)
        except KeyboardInterrupt:
            _cancel_submission(sbatch)
            raise
    job_id = _JOB_ID.search(answer)
    if sbatch.returncode or not job_id:
        shutil.rmtree(job.folder)
        raise Error(
            "Slurm refused the job",
            details=(complaint or answer).strip().splitlines(),
            hint="check the `--slurm_*` flags against `sinfo -o '%P %l %c %m %G'`",
        )
    return job_id[0]


def _about(job_id: str, number_option: str = "") -> list[str]:
    """The arguments that name a job to squeue, sacct or scancel."""
    number, _, cluster = job_id.partition(";")
    return [*([f"--clusters={cluster}"] if cluster else []), number_option + number]


def _cancel_submission(sbatch: subprocess.Popen[str]) -> None:
    """Cancel a submission that was interrupted. Only sbatch can tell the job's id."""
    try:
        if job_id := _JOB_ID.search(sbatch.communicate(timeout=LONGEST_POLL_SECONDS)[0]):
            _ask(["scancel", *_about(job_id[0])])
    except subprocess.TimeoutExpired:
        sbatch.kill()


def max_array_size() -> int:
    config = _ask(["scontrol", "show", "config"]).stdout if shutil.which("scontrol") else ""
    limits = re.findall(r"(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)", config, re.MULTILINE)
    # Where arrays are off, an array of one lets sbatch say so.
    return max(1, min(map(int, limits), default=DEFAULT_MAX_ARRAY_SIZE))


def parse_tasks(listing: str) -> dict[int, Task]:
    """Read `ID|STATE|NODES[|REASON]` lines, as squeue and sacct print them."""
    tasks = {}
    pattern = r"^\d+(?:_(\d{1,9}))?\|([A-Z_]+)[^|\n]*\|([^|\n]*)\|?(.*)$"
    for index, state, node, reason in re.findall(pattern, listing, re.MULTILINE):
        tasks[int(index or 0)] = Task(state, node.replace("None assigned", ""), reason)
    return tasks


def summary(tasks: list[Task]) -> str:
    """Describe tasks, as in `2 running on n1, n2; 4 pending (Resources)`."""
    parts = []
    for state, count in sorted(Counter(task.state for task in tasks).items(), reverse=True):
        alike = [task for task in tasks if task.state == state]
        words = state.lower().replace("_", " ")
        if state == "RUNNING":
            nodes = sorted({task.node for task in alike})
            words += f" on {', '.join(nodes) if len(nodes) < 5 else f'{len(nodes)} nodes'}"
        elif state == "PENDING" and alike[0].reason not in _NO_REASON:
            words += f" ({alike[0].reason})"
        parts.append(f"{count} {words}" if len(tasks) > 1 else words)
    return "; ".join(parts)


class Watch:
    """Follows one job. Leaving the `with` block early cancels it."""

    def __init__(self, job_id: str, size: int, folder: Path, say: Say) -> None:
        self.job_id = job_id
        self.folder = folder
        self.tasks = dict.fromkeys(range(size), Task("PENDING"))
        self._say = say
        self._said = ""

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.ended:
            self._cancel()

    @property
    def ended(self) -> bool:
        return all(task.ended for task in self.tasks.values())

    def ticks(self) -> Iterator[None]:
        """Yields a few times a second, and once more after the end. Slurm is asked less often."""
        started = next_poll = time.monotonic()
        while not self.ended:
            if time.monotonic() >= next_poll:
                self._show(self._poll())
                look_again(self.folder)
                waited = time.monotonic() - started
                next_poll = time.monotonic() + min(0.5 + waited / 20, LONGEST_POLL_SECONDS)
            else:
                time.sleep(0.2)
            yield

    def exit_status(self, index: int) -> int | None:
        look_again(self.folder)
        try:
            return int((self.folder / f"{index}.status").read_text())
        except (OSError, ValueError):
            return None

    def _poll(self) -> str:
        """Bring `tasks` up to date, and describe them."""
        queue = ["squeue", "--noheader", "--array", "--states=all", "--format=%i|%T|%N|%r"]
        done = _ask([*queue, *_about(self.job_id, "--jobs=")])
        if done.returncode and "Invalid job id" not in done.stderr:
            # Jobs run on while the controller restarts.
            return f"waiting for Slurm to answer ({done.stderr.strip()})"
        listed = parse_tasks(done.stdout)
        live = [index for index, task in self.tasks.items() if not task.ended]
        past = self._accounted() if set(live) - set(listed) else {}
        for index in live:
            self.tasks[index] = listed.get(index) or past.get(index) or self._from_files(index)
        return summary(list(self.tasks.values()))

    def _accounted(self) -> dict[int, Task]:
        """Ask sacct for tasks that have left the queue. Without accounting there is no answer."""
        if not shutil.which("sacct"):
            return {}
        history = ["sacct", "-nPX", "--format=JobID,State,NodeList"]
        return parse_tasks(_ask([*history, *_about(self.job_id, "--jobs=")]).stdout)

    def _from_files(self, index: int) -> Task:
        status = self.exit_status(index)
        state = "GONE" if status is None else "FAILED" if status else "COMPLETED"
        return Task(state, self.tasks[index].node)

    def _show(self, state: str) -> None:
        if state != self._said:
            self._say(f"slurm job {self.job_id}: {state}")
            self._said = state

    def _cancel(self) -> None:
        command = ["scancel", *_about(self.job_id)]
        done = _ask(command)
        if done.returncode:
            self._show(f"could not be cancelled; run `{' '.join(command)}`")
            return
        self._show("cancelled")
        deadline = time.monotonic() + CANCEL_WAIT_SECONDS
        while self._poll() and not self.ended and time.monotonic() < deadline:
            time.sleep(0.3)


def look_again(folder: Path) -> None:
    """Open a folder, which makes NFS forget that a file in it was absent."""
    with suppress(OSError):
        os.scandir(folder).close()


def _ask(argv: list[str]) -> subprocess.CompletedProcess[str]:
    with _start(argv, {}) as process:
        answer, complaint = process.communicate()
    return subprocess.CompletedProcess(argv, process.returncode, answer, complaint)


def _start(argv: list[str], env: dict[str, str]) -> subprocess.Popen[str]:
    # A user's own filters would hide the job from these commands.
    filters = ("SQUEUE_", "SCANCEL_")
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(filters)}
    return subprocess.Popen(
        argv,
        env=inherited | env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
        start_new_session=True,  # out of Ctrl-C's reach, since cancelling needs its answer
    )
