"""`slurm-run`, `slurm-docker` and `slurm-apptainer`: that action as a Slurm job."""

from __future__ import annotations

import os
import shlex
from typing import Any

from mlc.cli.commands.target_common import concluded, own_request, pull_repos, script_flags
from mlc.cli.dispatch import dispatch
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, report
from mlc.errors import Error, UsageError
from mlc.resolve.flags import to_flags
from mlc.targets.docker.keys import DOCKER
from mlc.targets.docker.settings import check_flags
from mlc.targets.flags import take_prefixed
from mlc.targets.output import Answer
from mlc.targets.resolved_request import ResolvedRequest, is_measurement
from mlc.targets.shell_commands import module_command
from mlc.targets.slurm.batch import Job, batch_script, sbatch_command
from mlc.targets.slurm.options import SlurmOptions, take_slurm_options
from mlc.targets.slurm.queue import require_slurm
from mlc.targets.slurm.run import new_job_folder, run_job


def on_slurm(call: Call) -> Result:
    request, dry = own_request(call), call.switch("dry_run")
    request.pop("dry_run", None)
    options, action = take_slurm_options(request), call.action.removeprefix("slurm-")
    if options.array_limit:
        raise UsageError(
            "`--slurm_array_limit` is for a sweep", hint="leave it out, or use `slurm-experiment`"
        )
    if not dry:
        get_ready(options)
    subject = ResolvedRequest(script_flags(request), call.say if dry else lambda _: None)
    check_flags(take_prefixed(dict(request), DOCKER.prefix), strict=subject.script.sealed)
    answer = Answer(as_data=call.json or call.from_api)
    offline = {"offline": True} if options.no_internet else {}
    flags, secrets = subject.inputs.split_secrets(to_flags(request | offline))
    arguments = [action, "script", *flags, *answer.flags]
    job = Job(
        options,
        name=subject.script.alias,
        argv=[*module_command(options.python, "mlc"), *arguments],
        home=call.home.root,
        cwd=os.getcwd(),
        folder=new_job_folder(call.home),
        measures=options.exclusive is None and is_measurement(script_flags(request)),
        secret_args=secrets,
    )
    if dry:
        facts = describe_job(job)
        text = f"would submit: {facts['command']}\nwhich runs: mlc {shlex.join(arguments)}"
        return report(call, {"return": 0, "slurm": facts}, text)
    if options.no_internet:
        _prefetch(action, request)
    status = run_job(job, call.home, answer, call.say)
    return concluded(call, answer.result(status), status)


def get_ready(options: SlurmOptions) -> None:
    require_slurm()
    if options.pull_repos:
        pull_repos()


def describe_job(job: Job) -> dict[str, str]:
    return {"command": shlex.join(sbatch_command(job)), "script": batch_script(job)}


def _prefetch(action: str, request: dict[str, Any]) -> None:
    """In the same image as the job, if it has one: a container cannot use the host's set-up."""
    if action == "apptainer":
        action, request = "run", script_flags(request)
    result = dispatch(Call(action, "script", [], {**request, "prefetch": True}, from_api=True))
    if result["return"]:
        raise Error(result["error"], hint=result.get("hint", ""))
