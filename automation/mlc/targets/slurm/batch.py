"""A job as a batch script and an sbatch command. Nothing here talks to Slurm."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from mlc.targets.shell_commands import with_pre_and_post_commands
from mlc.targets.slurm.options import SlurmOptions

_SCRIPT = """\
#!/usr/bin/env bash
files={{ job.folder | quote }}/{{ "$SLURM_ARRAY_TASK_ID" if job.tasks else 0 }}
{% if options.output or options.error %}
exec > >(tee "$files.out") 2> >(tee "$files.err" >&2)
{% else %}
exec >"$files.out" 2>"$files.err"
{% endif %}
trap 'exit 143' TERM
trap 'echo $? >"$files.status"' EXIT
export MLC_REPOS={{ job.home | quote }}
{{ commands }}
"""


@dataclass(frozen=True)
class Job:
    """One `mlc` command, or an array of them, to submit."""

    options: SlurmOptions
    name: str
    argv: list[str]
    home: str
    cwd: str
    folder: Path  # holds each task's TASK.out, TASK.err and TASK.status
    measures: bool
    tasks: int = 0  # the size of the array; 0 for a plain job
    secret_args: list[str] = field(default_factory=list)

    @property
    def secret_arg_variables(self) -> dict[str, str]:
        return {f"MLCRUN_ARG_{n}_SECRET": text for n, text in enumerate(self.secret_args)}

    @property
    def secret_env(self) -> dict[str, str]:
        """Return the variables that carry the job's secrets, so that its script holds none."""
        return self.secret_arg_variables | self.options.secret_commands


def batch_script(job: Job) -> str:
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    run = " ".join([shlex.join(job.argv), *(f'"${name}"' for name in job.secret_arg_variables)])
    commands = with_pre_and_post_commands(
        job.options.pre_run_cmds, [run], job.options.post_run_cmds
    )
    return templates.from_string(_SCRIPT).render(job=job, options=job.options, commands=commands)


def sbatch_command(job: Job) -> list[str]:
    """The command that submits `job`, given its script on standard input."""
    options = job.options
    own_output = f"{str(job.folder).replace('%', '%%')}/slurm-%j.log"
    command = [
        "sbatch",
        "--parsable",
        # A lost node is then reported, where Slurm would quietly start the job again.
        "--no-requeue",
        f"--job-name={options.job_name or job.name}",
        f"--chdir={job.cwd}",
        f"--output={options.output or own_output}",
        f"--export={_export(job)}",
        *options.resources,
    ]
    if options.error:
        command.append(f"--error={options.error}")
    if _is_exclusive(job):
        command.append("--exclusive")
    if job.tasks:
        limit = f"%{options.array_limit}" if options.array_limit else ""
        command.append(f"--array=0-{job.tasks - 1}{limit}")
    return command + options.extra_args


def _is_exclusive(job: Job) -> bool:
    if job.options.exclusive is not None:
        return job.options.exclusive
    own_choice = ("--oversubscribe", "-s", "--exclusive")
    return job.measures and not any(arg.startswith(own_choice) for arg in job.options.extra_args)


def _export(job: Job) -> str:
    names = job.options.export.split(",")
    if not job.secret_env or "ALL" in map(str.upper, names):
        return job.options.export
    return ",".join([*(name for name in names if name.upper() != "NONE"), *job.secret_env])
