"""The command that starts one of our modules elsewhere, and the user's commands around it."""

from __future__ import annotations

import shlex


def module_command(python: str, module: str) -> list[str]:
    """Return a `python -m` that ignores modules in the working folder, as 3.11's `-P` does."""
    own_path = "import sys;sys.path[:]=filter(None,sys.path)"
    run = f"import runpy;runpy.run_module('{module}',run_name='__main__')"
    return [python, "-c", f"{own_path};{run}"]


def pre_run_script(commands: list[str]) -> str:
    """Shell text that runs `pre_run_cmds` until one fails.

    They run in the shell itself, so that `module load` takes effect. Standard output is kept for
    the request.
    """
    steps = (_evaluated(command, "pre_run_cmds") for command in commands)
    return " && ".join(steps) or "true"


def with_pre_and_post_commands(before: list[str], run: list[str], after: list[str]) -> str:
    """Return a shell script that runs `before`, `run` and `after`, and keeps the first failure."""
    keep_first = "mlc_status=$((mlc_status ? mlc_status : $?))"
    lines = [
        *([f"{pre_run_script(before)} || exit"] if before else []),
        *run,
        "mlc_status=$?",
        *(f"{_evaluated(command, 'post_run_cmds')} || {keep_first}" for command in after),
        "exit $mlc_status",
    ]
    return "\n".join(lines)


def _evaluated(command: str, key: str) -> str:
    complaint = f'echo "error: one of the {key} failed with exit status $mlc_code" >&2'
    return f"{{ eval {shlex.quote(command)} >&2 || (mlc_code=$?; {complaint}; exit $mlc_code); }}"
