"""What the commands share that hand a request to an `mlc` somewhere else."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import Any

from mlc.cli.dispatch import dispatch
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, report
from mlc.errors import Error, UsageError
from mlc.resolve.engine_flags import CARRIED

# Flags of the targets that lie between here and the script.
TARGET_PREFIXES = ("docker_", "apptainer_", "slurm_")
# For an action that lacks a target, the one that has it too.
_WITH_SLURM = {
    "experiment": "slurm-experiment",
    "remote-run": "remote-slurm",
    "remote-experiment": "remote-slurm-experiment",
}
_WITH_REMOTE = {
    "experiment": "remote-experiment",
    "slurm-run": "remote-slurm",
    "slurm-experiment": "remote-slurm-experiment",
}


def own_request(call: Call) -> dict[str, Any]:
    """The request without `-j`, which each command passes on in its own way."""
    request = {k: v for k, v in call.request.items() if k not in {"j", "json", *CARRIED}}
    if "slurm" not in call.action:
        _refuse(call, request, "slurm_", _WITH_SLURM)
    if "remote" not in call.action:
        _refuse(call, request, "remote_host", _WITH_REMOTE)
    return request


def _refuse(call: Call, request: dict[str, Any], prefix: str, instead: dict[str, str]) -> None:
    """An open script would only warn of such a flag, and then run in the wrong place."""
    if name := next((name for name in request if name.startswith(prefix)), ""):
        action = instead.get(call.action)
        raise UsageError(
            f"`mlc {call.action} script` has no flag `--{name}`",
            hint=f"run `mlc {action} script`" if action else "leave it out",
        )


def script_flags(request: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in request.items() if not key.startswith(TARGET_PREFIXES)}


def pull_repos() -> None:
    with redirect_stdout(sys.stderr):
        if problem := dispatch(Call("pull", "repo", [], {})).get("error"):
            raise Error(problem, hint="mend that, or leave out the flag that pulls the repos")


def concluded(call: Call, result: Result, status: int) -> Result:
    """`-j` and `mlc.access` get the other `mlc`'s result, and the shell gets its exit status."""
    report(call, result, "")
    return result if call.from_api else {"return": status}
