"""`mlc run script`."""

from __future__ import annotations

import contextlib
import os
import time

from mlc.cli.render.terminal import Terminal, export_rows
from mlc.cli.streams import StdoutKeptForJson
from mlc.errors import ContainerRequired, UsageError
from mlc.resolve.values import is_on
from mlc.run.requests import RequestRunner
from mlc.run.result import result_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.cli.parse.call import Call
    from mlc.resolve.values import Data

_REPORT_FLAGS = frozenset(
    {
        "dump_version_info",
        "mlc_output",
        "pause",
        "print_deps",
        "print_readme",
        "print_versions",
        "save_env",
        "shell",
        "space",
        "time",
    }
)


def run_script(call: Call, *, masked: bool = False) -> Data:
    """With `masked`, the result holds no secret, so the caller may print it."""
    with home_for(call):
        try:
            return _run_here(call, masked)
        except ContainerRequired:
            return run_on_target(call, "docker")


def run_on_target(call: Call, action: str = "") -> Data:
    """Hand the request to the targets that `action` names, by default the call's own action."""
    from mlc.cli.commands.on_target import hand_over
    from mlc.target_table import NESTINGS

    return hand_over(call, NESTINGS[action or call.action], run_script)


def _run_here(call: Call, masked: bool) -> Data:
    terminal = Terminal.of(call)
    flags = call.request
    with StdoutKeptForJson(call.json and not call.from_api):
        request = RequestRunner(flags, [terminal])
        if request.wants_container:
            raise ContainerRequired("`--docker` is given")
        _check_docker_flags(request)
        result, text = _plan(request) if is_on(flags.get("dry_run")) else _run(request, terminal)
    mask = request.session.secrets.mask
    if call.json:
        import json

        print(json.dumps(mask(result), indent=2, default=str))
    elif text and not call.from_api:
        print(mask(text))
    return mask(result) if masked else result


def _check_docker_flags(request: RequestRunner) -> None:
    """Without `--docker`, its options suit only a sealed request that implies a container."""
    options = [flag for flag in request.flags if flag.startswith("docker_")]
    if not options or not request.script.sealed or "docker" in request.flags:
        return
    from mlc.run.sealed.needs import requires_container

    if requires_container(request.plan().node):
        raise ContainerRequired("a step needs its container")
    raise UsageError(f"`--{options[0]}` has no effect without `--docker`", hint="add `--docker`")


def _run(request: RequestRunner, terminal: Terminal) -> tuple[Data, str]:
    reporting = not _REPORT_FLAGS.isdisjoint(request.flags)
    if reporting:
        from mlc.cli.render.reports import Reports

        reports = Reports(request.session, time.monotonic())
    frame = request.run()
    if reporting:
        reports.give(frame)
    # A sealed step's output is folded away, so its exports are what there is to show.
    is_shown = frame.script.sealed and not (terminal.printed_data or terminal.silent)
    return result_of(frame), "\n".join(export_rows(frame.new_env)) if is_shown else ""


def _plan(request: RequestRunner) -> tuple[Data, str]:
    from mlc.cli.render.plan import plan_data, plan_text
    from mlc.run.sealed.needs import requires_container, shortfalls

    frame = request.plan()
    if frame.script.sealed and requires_container(frame.node):
        raise ContainerRequired("a step needs its container")
    for shortfall in shortfalls(request.session, frame.node):
        request.session.say("warning", str(shortfall))
    return {"return": 0, "plan": plan_data(frame.node)}, plan_text(frame.node)


@contextlib.contextmanager
def home_for(call: Call) -> Iterator[None]:
    """Under `--mlc_isolate`, an empty home that knows the user's repos."""
    if not call.switch("mlc_isolate"):
        yield
        return
    import tempfile

    from mlc.catalog.repos import load_repos, register
    from mlc.home import Home

    with tempfile.TemporaryDirectory(prefix="mlc-") as folder:
        for repo in load_repos(call.home)[:-1]:
            register(Home(folder), repo.path)
        os.environ["MLC_REPOS"] = folder
        try:
            yield
        finally:
            os.environ["MLC_REPOS"] = call.home.root
