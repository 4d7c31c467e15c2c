"""The `--slurm_*` flags, and the sbatch arguments that they stand for."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import dataclass, field
from typing import Any

from mlc.errors import UsageError
from mlc.targets.flags import TargetFlags

# sbatch has an option of the same name for each.
_COUNTS = ("nodes", "ntasks", "ntasks_per_node", "cpus_per_task")
_TEXTS = (
    *("partition", "time", "gpus", "gpus_per_node", "gpus_per_task", "gres"),
    *("mem", "mem_per_cpu", "mem_per_gpu", "account", "qos", "constraint"),
)
_OURS = (
    *("job_name", "output", "error", "exclusive", "export", "srun_extra_args", "array_limit"),
    *("python_venv", "pull_mlc_repos", "pre_run_cmds", "post_run_cmds", "no_internet"),
)
FLAGS = (*_COUNTS, *_TEXTS, *_OURS)
_SHARED_HOME = "jobs use the home that you submit from; set MLC_REPOS to use another"
_REFUSED = {
    "mlcflow_upgrade": "jobs run the mlcrun that submits them; upgrade it here",
    "isolated": _SHARED_HOME,
    "isolated_base_dir": _SHARED_HOME,
    "copy_back_mlc_cache": _SHARED_HOME,
    "copy_back_mlc_cache_path": _SHARED_HOME,
}


@dataclass(frozen=True)
class SlurmOptions:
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


def take_slurm_options(request: dict[str, Any]) -> SlurmOptions:
    """Read the `slurm_*` keys of `request` and remove them from it."""
    flags = TargetFlags(request, "slurm_", FLAGS, _REFUSED)
    values = {name: str(flags.count(name) or "") for name in _COUNTS}
    values |= {name: flags.text(name) for name in _TEXTS}
    return SlurmOptions(
        resources=[f"--{name.replace('_', '-')}={text}" for name, text in values.items() if text],
        extra_args=_words(flags.texts("srun_extra_args")),
        job_name=flags.text("job_name"),
        output=_log_path(flags, "output"),
        error=_log_path(flags, "error"),
        export=flags.text("export") or "ALL",
        exclusive=flags.switch("exclusive") if "exclusive" in flags else None,
        array_limit=flags.count("array_limit"),
        python=_python(flags.text("python_venv")),
        pull_repos=flags.switch("pull_mlc_repos"),
        no_internet=flags.switch("no_internet"),
        pre_run_cmds=flags.texts("pre_run_cmds"),
        post_run_cmds=flags.texts("post_run_cmds"),
    )


def _log_path(flags: TargetFlags, name: str) -> str:
    """Slurm expands no `~`, and a job whose log has no folder fails without a word."""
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
