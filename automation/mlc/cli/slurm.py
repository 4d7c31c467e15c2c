"""`slurm-run`, `slurm-docker` and `slurm-apptainer`: that action as a Slurm job."""

from __future__ import annotations

import os
import shlex
from typing import Any

from mlc.cli.call import Call
from mlc.cli.commands import dispatch
from mlc.cli.handover import Relay, own_request, progress, pull_repos, script_flags
from mlc.cli.listing import Result, answer
from mlc.errors import UsageError
from mlc.resolve.flags import to_flags
from mlc.targets.python import module_command
from mlc.targets.slurm.batch import Job, sbatch_command
from mlc.targets.slurm.options import take_slurm_options
from mlc.targets.slurm.queue import require_slurm
from mlc.targets.slurm.run import new_job_folder, run_job
from mlc.targets.subject import Subject, is_measurement


def on_slurm(call: Call) -> Result:
    request, dry = own_request(call), call.switch("dry_run")
    request.pop("dry_run", None)
    options, action = take_slurm_options(request), call.action.removeprefix("slurm-")
    if options.array_limit:
        raise UsageError(
            "`--slurm_array_limit` is for a sweep", hint="leave it out, or use `slurm-experiment`"
        )
    if not dry:
        require_slurm()
        if options.pull_repos:
            pull_repos()
    subject, relay = Subject(script_flags(request)), Relay(call)
    offline = {"offline": True} if options.no_internet else {}
    flags, secrets = subject.inputs.split_secrets(to_flags(request | offline))
    arguments = [action, "script", *flags, *relay.flags]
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
        command = sbatch_command(job)
        text = f"would submit: {shlex.join(command)}\nwhich runs: mlc {shlex.join(arguments)}"
        return answer(call, [], text, sbatch=command, command=job.argv)
    if options.no_internet:
        _prefetch(script_flags(request))
    return relay.result(run_job(job, call.home, relay, progress(call)))


def _prefetch(request: dict[str, Any]) -> None:
    dispatch(Call("run", "script", [], {**request, "prefetch": True}, from_api=True))
