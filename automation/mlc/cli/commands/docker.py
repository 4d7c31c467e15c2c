"""`mlc docker script`, `mlcd`, and `--docker` on a built-in script."""

from __future__ import annotations

import json
import os
import shlex
import sys
from contextlib import contextmanager

from mlc.cli.commands.run import run_script, stdout_kept_for_json
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import report
from mlc.cli.render.terminal import Terminal
from mlc.errors import Error
from mlc.resolve.flags import to_flags
from mlc.resolve.values import is_true, merge
from mlc.targets.docker.job import Job, plannable
from mlc.targets.docker.keys import BUILD_KEYS, PREFIX
from mlc.targets.docker.launch import Launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data

_EXPLAINED_INSIDE = (0, 1, 2, 130)  # the exit statuses of `mlc` itself
_NOT_REPEATED = ("detached", "interactive", "keep_detached", "reuse_existing", "push_image")


def docker_script(call: Call) -> Data:
    terminal = Terminal.of(call)
    hooks = sys.modules.get("mlc.compat.hooks")
    job = Job(call.request, terminal, from_hook=bool(hooks and hooks.running_hooks()))
    if job.declines:
        reason = f"`{job.alias}` has `docker.run: false`, so nothing ran"
        terminal.message("warning", f"{reason}; `--docker_run_override` runs it all the same")
        return report(call, {"return": 0, "warning": reason}, "")
    if job.is_open and is_true(job.settings.written.get("pass_docker_to_script")):
        flags = {**call.request, "docker": True}
        return run_script(Call("run", "script", [], flags, from_api=call.from_api))
    with stdout_kept_for_json(call.json):
        job.resolve()
    for warning in job.warnings:
        terminal.message("warning", warning)
    for note in job.notes():
        terminal.message("note", note)
    launch = Launch(
        job,
        lambda text: terminal.message("info", job.mask(text)),
        capture=call.json or call.from_api,
    )
    return _show(call, job, launch) if job.dry_run else _run(call, job, launch, terminal)


def _show(call: Call, job: Job, launch: Launch) -> Data:
    facts = launch.describe()
    flags = {k: v for k, v in plannable(job.request).items() if k not in ("j", "json")}
    if call.action == "run" and not call.switch("docker"):
        flags["silent"] = True  # the plan that led here has given its notes
    quietly = call.json or call.from_api
    planning = Call("run", "script", [], flags, from_api=quietly)
    planning.warned = call.warned
    with _in_place(facts["place"]), stdout_kept_for_json(call.json):
        result = run_script(planning)
    if not quietly:
        state = "is built" if facts["built"] else "would be built"
        print(f"\n# The image {facts['image']} {state} from:\n{facts['dockerfile']}")
        print(f"# The equivalent command:\n{facts['command']}")
    if call.json:
        result = json.loads(job.mask(json.dumps(result, default=str)))
    return report(call, {**result, "docker": facts}, "")


def _run(call: Call, job: Job, launch: Launch, terminal: Terminal) -> Data:
    status, result = launch.run()
    if name := result.get("container"):
        if launch.detached and not (call.json or call.from_api):
            print(name, flush=True)
        state = f"`docker logs -f {name}` follows it" if launch.detached else "it is left running"
        terminal.message("info", f"the container is {name}: {state}, and `docker rm -f` removes it")
    if call.from_api:
        return _for_api(call, report(call, result, ""))
    report(call, result, "")
    if status not in _EXPLAINED_INSIDE and not launch.shell:
        terminal.message("warning", f"the container ended with exit status {status}")
    terminal.message("info", f"to continue in the same image:\n  {_continuation(job, result)}")
    return {"return": status}


def _for_api(call: Call, result: Data) -> Data:
    if result["return"] and call.action == "run":
        raise Error(result["error"], hint=result.get("hint") or "")
    if isinstance(env := call.flags.get("env"), dict):
        merge(env, result.get("new_env", {}))
        env.update(
            {"MLC_DOCKER_CONTAINER_ID": result["container"]} if "container" in result else {}
        )
    if isinstance(state := call.flags.get("state"), dict):
        merge(state, result.get("new_state", {}))
    return result


def _continuation(job: Job, result: Data) -> str:
    """The same request, so the same mounts, but with a shell in place of the run."""
    flags = {key: value for key, value in job.request.items() if key not in ("j", "json")}
    for key, value in job.settings.given.items():
        flags.update({} if key in (*BUILD_KEYS, *_NOT_REPEATED) else {PREFIX + key: value})
    flags |= {"docker_image": result["image"], "docker_it": True, "docker_skip_run_cmd": True}
    return shlex.join(["mlcd", *(flag for flag in to_flags(flags) if job.mask(flag) == flag)])


@contextmanager
def _in_place(place: str) -> Iterator[None]:
    """A plan made here shows what the container would find in the cache."""
    before = os.environ.get("MLC_PLACE")
    os.environ["MLC_PLACE"] = place
    try:
        yield
    finally:
        del os.environ["MLC_PLACE"]
        os.environ.update({} if before is None else {"MLC_PLACE": before})
