"""The Docker target, for `mlcd` and for `--docker` on a built-in script."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import contextmanager

from mlc.resolve.flags import to_flags
from mlc.resolve.values import is_true, merge
from mlc.targets.docker.job import DockerJob, plannable
from mlc.targets.docker.keys import BUILD_KEYS, PREFIX
from mlc.targets.docker.launch import Launcher
from mlc.targets.interface import Handoff, Outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data

_EXPLAINED_INSIDE = (0, 1, 2, 130)  # the exit statuses of `mlc` itself
_NOT_REPEATED = ("detached", "interactive", "keep_detached", "reuse_existing", "push_image")


def run(handoff: Handoff) -> Outcome:
    host = handoff.host
    hooks = sys.modules.get("mlc.compat.hooks")
    request = handoff.request
    job = DockerJob(request, host.listener, from_hook=bool(hooks and hooks.running_hooks()))
    if job.declines:
        reason = f"`{job.alias}` has `docker.run: false`, so nothing ran"
        host.listener.message("warning", f"{reason}; `--docker_run_override` runs it all the same")
        return Outcome({"return": 0, "warning": reason})
    if job.is_open and is_true(job.settings.written.get("pass_docker_to_script")):
        return Outcome(host.run((), {**request.flags, "docker": True}, as_data=handoff.as_data))
    job.resolve()
    for warning in job.warnings:
        host.listener.message("warning", warning)
    for note in job.notes():
        host.listener.message("note", note)
    launch = Launcher(
        job, lambda text: host.listener.message("info", job.mask(text)), capture=handoff.as_data
    )
    return _preview(handoff, job, launch) if job.dry_run else _start(handoff, job, launch)


def _preview(handoff: Handoff, job: DockerJob, launch: Launcher) -> Outcome:
    facts = launch.describe()
    flags = plannable(job.flags) | ({"silent": True} if handoff.was_planned else {})
    with _in_place(facts["place"]):
        plan = handoff.host.run((), flags, as_data=handoff.as_data)
    if not handoff.from_api:
        plan = job.mask(plan)
    state = "is built" if facts["built"] else "would be built"
    text = (
        f"\n# The image {facts['image']} {state} from:\n{facts['dockerfile']}\n"
        f"# The equivalent command:\n{facts['command']}"
    )
    return Outcome({**plan, "docker": facts}, text="" if handoff.as_data else text)


def _start(handoff: Handoff, job: DockerJob, launch: Launcher) -> Outcome:
    status, result = launch.run()
    say = handoff.host.listener.message
    if name := result.get("container", ""):
        state = f"`docker logs -f {name}` follows it" if launch.detached else "it is left running"
        say("info", f"the container is {name}: {state}, and `docker rm -f` removes it")
    if handoff.from_api:
        _update_callers_tables(handoff.request.flags, result)
    else:
        if status not in _EXPLAINED_INSIDE and not launch.shell:
            say("warning", f"the container ended with exit status {status}")
        say("info", f"to continue in the same image:\n  {_continuation(job, result)}")
    return Outcome(result, status, name if launch.detached and not handoff.as_data else "")


def _update_callers_tables(flags: Data, result: Data) -> None:
    """Community hooks read the exports from the `env` and `state` that they passed in."""
    if isinstance(env := flags.get("env"), dict):
        merge(env, result.get("new_env", {}))
        if "container" in result:
            env["MLC_DOCKER_CONTAINER_ID"] = result["container"]
    if isinstance(state := flags.get("state"), dict):
        merge(state, result.get("new_state", {}))


def _continuation(job: DockerJob, result: Data) -> str:
    """Return the command that opens a shell in the same image, with the same mounts."""
    flags = dict(job.flags)
    for key, value in job.settings.given.items():
        flags.update({} if key in (*BUILD_KEYS, *_NOT_REPEATED) else {PREFIX + key: value})
    flags |= {"docker_image": result["image"], "docker_it": True, "docker_skip_run_cmd": True}
    return shlex.join(["mlcd", *(flag for flag in to_flags(flags) if job.mask(flag) == flag)])


@contextmanager
def _in_place(place: str) -> Iterator[None]:
    """Make a plan on the host see the cache entries that the container would see."""
    before = os.environ.get("MLC_PLACE")
    os.environ["MLC_PLACE"] = place
    try:
        yield
    finally:
        del os.environ["MLC_PLACE"]
        os.environ.update({} if before is None else {"MLC_PLACE": before})
