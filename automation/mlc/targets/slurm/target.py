"""The Slurm target: submits the request as one job, and follows it to its end."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from mlc.errors import Error, UsageError
from mlc.resolve.flags import to_flags
from mlc.target_table import APPTAINER, DOCKER
from mlc.targets.docker.settings import check_flags
from mlc.targets.flags import take_prefixed
from mlc.targets.interface import Handoff, Host, Outcome, script_flags
from mlc.targets.output import OutputRelay
from mlc.targets.resolved_request import ResolvedRequest, is_measurement
from mlc.targets.shell_commands import module_command
from mlc.targets.slurm.batch import Job, batch_script, sbatch_command
from mlc.targets.slurm.options import SlurmOptions, take_slurm_options
from mlc.targets.slurm.queue import require_slurm
from mlc.targets.slurm.run import new_job_folder, run_job

if TYPE_CHECKING:
    from mlc.resolve.values import Data


def run(handoff: Handoff) -> Outcome:
    host, dry_run = handoff.host, handoff.dry_run
    flags = {name: value for name, value in handoff.request.flags.items() if name != "dry_run"}
    options = take_slurm_options(flags)
    if options.array_limit:
        raise UsageError(
            "`--slurm_array_limit` is for a sweep", hint="leave it out, or use `slurm-experiment`"
        )
    if not dry_run:
        prepare_to_submit(options, host)
    resolved = ResolvedRequest(script_flags(flags), host.say if dry_run else lambda _: None)
    # A mistyped flag is refused now, and not after a wait in the queue.
    check_flags(take_prefixed(dict(flags), DOCKER.prefix), strict=resolved.script.sealed)
    relay = OutputRelay(as_data=handoff.as_data)
    offline = {"offline": True} if options.no_internet else {}
    public, secret = resolved.inputs.split_secrets(to_flags(flags | offline))
    arguments = [*handoff.inner_command, *public, *relay.flags]
    job = Job(
        options,
        name=resolved.script.alias,
        argv=[*module_command(options.python, "mlc"), *arguments],
        home=host.home.root,
        cwd=os.getcwd(),
        folder=new_job_folder(host.home),
        measures=options.exclusive is None and is_measurement(script_flags(flags)),
        secret_args=secret,
    )
    if dry_run:
        facts = describe_job(job)
        text = f"would submit: {facts['command']}\nwhich runs: mlc {shlex.join(arguments)}"
        return Outcome({"return": 0, "slurm": facts}, text=text)
    if options.no_internet:
        _prefetch(handoff, flags)
    status = run_job(job, host.home, relay, host.say)
    return Outcome(relay.result(status), status)


def prepare_to_submit(options: SlurmOptions, host: Host) -> None:
    require_slurm()
    if options.pull_repos:
        host.pull_repos()


def describe_job(job: Job) -> dict[str, str]:
    return {"command": shlex.join(sbatch_command(job)), "script": batch_script(job)}


def _prefetch(handoff: Handoff, flags: Data) -> None:
    """Fetch in the job's own image, if it has one: a container cannot use the host's set-up."""
    nesting = handoff.inner
    if APPTAINER in nesting:
        nesting, flags = (), script_flags(flags)
    result = handoff.host.run(nesting, {**flags, "prefetch": True}, as_data=True)
    if result["return"]:
        raise Error(result["error"], hint=result.get("hint", ""))
