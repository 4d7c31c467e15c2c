"""The `--slurm_*` flags, and the sbatch arguments that they stand for."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import dataclass, field
from typing import Any

from mlc import target_table
from mlc.errors import UsageError
from mlc.run.secrets import Secrets
from mlc.targets.flags import Family, Flags, flag_name

# sbatch has an option of the same name for each.
_RESOURCES = {
    "partition=NAME": "The partition to submit to",
    "account=NAME": "The account to charge",
    "qos=NAME": "The quality of service",
    "constraint=TEXT": "Features that the nodes must have",
    "time=TIME": "The time limit: minutes, or `[DAYS-]HH:MM:SS`",
    "gpus=[TYPE:]N": "GPUs for the whole job",
    "gpus_per_node=[TYPE:]N": "GPUs on each node",
    "gpus_per_task=[TYPE:]N": "GPUs for each task",
    "mem=SIZE": "Memory on each node, such as `64G`",
    "mem_per_cpu=SIZE": "Memory for each CPU",
    "mem_per_gpu=SIZE": "Memory for each GPU",
    "nodes=N": "How many nodes; the script runs once, on the first",
    "ntasks=N": "How many tasks the script may start with `srun`",
    "ntasks_per_node=N": "Tasks on each node",
    "cpus_per_task=N": "CPUs for each task",
}
_SHARED_HOME = "jobs use the home that you submit from; set MLC_REPOS to use another"
SLURM = Family(
    target_table.SLURM.prefix,
    {
        **_RESOURCES,
        "exclusive=yes|no": "Whether the job has whole nodes; by default, only a measurement does",
        "job_name=NAME": "The job's name; by default the script's",
        "export=NAMES": "The environment variables that the job gets (default `ALL`)",
        "output=PATH": "A further copy of the job's output",
        "error=PATH": "A further copy of its standard error",
        "srun_extra_args=TEXT": "Further options, written as for `sbatch`",
        "array_limit=N": "At most N points of a sweep at once",
        "pre_run_cmds=COMMAND": "Shell commands to run on the node before the request",
        "post_run_cmds=COMMAND": "Shell commands to run on the node after it",
        "python_venv=PATH": "The environment whose mlcrun the nodes run",
        "no_internet": "The nodes have no network: download and build here, then run offline",
        "pull_mlc_repos": "Update the repos here first",
    },
    hint="`mlcsr --help` lists them; any other option of sbatch goes in `--slurm_srun_extra_args`",
    refused={
        "mlcflow_upgrade": "jobs run the mlcrun that submits them; upgrade it here",
        "isolated": _SHARED_HOME,
        "isolated_base_dir": _SHARED_HOME,
        "copy_back_mlc_cache": _SHARED_HOME,
        "copy_back_mlc_cache_path": _SHARED_HOME,
    },
)
USAGE = SLURM.usage


@dataclass(frozen=True)
class SlurmOptions:
    """The `--slurm_*` flags, checked."""

    resources: list[str] = field(default_factory=list)
    extra_args: list[str] = field(default_factory=list)
    job_name: str = ""
    output: str = ""
    error: str = ""
    export: str = "ALL"
    exclusive: bool | None = None  # None: only for a measurement
    array_limit: int = 0
    python: str = sys.executable
    pull_repos: bool = False
    no_internet: bool = False
    pre_run_cmds: list[str] = field(default_factory=list)
    post_run_cmds: list[str] = field(default_factory=list)
    # Those of the commands that hold a secret, each by the variable that carries it to the job.
    secret_commands: dict[str, str] = field(default_factory=dict)


def take_slurm_options(request: dict[str, Any]) -> SlurmOptions:
    """Read the `slurm_*` keys of `request` and remove them from it."""
    mask = Secrets.of_command(request).mask
    flags = SLURM.take(request)
    secret_commands: dict[str, str] = {}

    def without_secret(command: str) -> str:
        if mask(command) == command:
            return command
        variable = f"MLCRUN_COMMAND_{len(secret_commands)}_SECRET"
        secret_commands[variable] = command
        return f'eval "${variable}"'

    return SlurmOptions(
        resources=_resources(flags),
        extra_args=_words(flags.texts("srun_extra_args")),
        job_name=flags.text("job_name"),
        output=_log_path(flags, "output"),
        error=_log_path(flags, "error"),
        export=flags.text("export", "ALL"),
        exclusive=flags.switch("exclusive") if "exclusive" in flags else None,
        array_limit=flags.count("array_limit"),
        python=_python(flags.text("python_venv")),
        pull_repos=flags.switch("pull_mlc_repos"),
        no_internet=flags.switch("no_internet"),
        pre_run_cmds=list(map(without_secret, flags.texts("pre_run_cmds"))),
        post_run_cmds=list(map(without_secret, flags.texts("post_run_cmds"))),
        secret_commands=secret_commands,
    )


def _resources(flags: Flags) -> list[str]:
    options = []
    for typed in _RESOURCES:
        name = flag_name(typed)
        if value := flags.count(name) if typed.endswith("=N") else flags.text(name):
            options.append(f"--{name.replace('_', '-')}={value}")
    return options


def _log_path(flags: Flags, name: str) -> str:
    """Expand and check a log's path. Slurm expands no `

    `, and fails silently without a folder.
    """
    path = os.path.expanduser(flags.text(name))
    folder = os.path.dirname(path)
    if folder and "%" not in folder and not os.path.isdir(folder):
        raise UsageError(
            f"the folder of `--slurm_{name}` does not exist: {folder}", hint="make it first"
        )
    return path


def _words(texts: list[str]) -> list[str]:
    try:
        return [word for text in texts for word in shlex.split(text)]
    except ValueError as problem:
        raise UsageError(
            f"cannot split `--slurm_srun_extra_args` into words: {str(problem).lower()}",
            hint="quote it as you would in a shell",
        ) from None


def _python(venv: str) -> str:
    if not venv:
        return sys.executable
    python = os.path.abspath(os.path.expanduser(f"{venv}/bin/python"))
    if not os.path.lexists(python):
        raise UsageError(
            f"`--slurm_python_venv={venv}` is not a Python environment",
            hint="name one that holds mlcrun, or leave the flag out to use this one",
        )
    return python
