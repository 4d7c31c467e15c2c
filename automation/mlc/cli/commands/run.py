"""`mlc run script`."""

from __future__ import annotations

import time

from mlc.cli.render.terminal import Terminal, export_rows
from mlc.cli.streams import StdoutKeptForJson
from mlc.errors import UsageError
from mlc.run.requests import RequestRunner
from mlc.run.result import result_of
from mlc_cache import quick_json as json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.parse.call import Call
    from mlc.cli.render.listing import Result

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


def run_script(call: Call, *, masked: bool = False) -> Result:
    """Run or plan a request, here or in the container that it needs.

    With `masked`, the result holds no secret, so the caller may print it.
    """
    if call.switch("mlc_isolate"):
        from mlc.cli.commands.isolated_home import home_for

        with home_for(call):
            return _run_here(call, masked) or run_on_target(call, "docker")
    return _run_here(call, masked) or run_on_target(call, "docker")


def run_on_target(call: Call, action: str = "") -> Result:
    """Hand the request to the targets that `action` names, by default the call's own action."""
    from mlc.cli.commands.on_target import hand_over
    from mlc.target_table import NESTINGS

    return hand_over(call, NESTINGS[action or call.action], run_script)


def _run_here(call: Call, masked: bool) -> Result | None:
    """Run or plan the request, or return None if it belongs in a container."""
    terminal = Terminal.of(call)
    with StdoutKeptForJson(call.json and not call.from_api):
        runner = RequestRunner(call.request, [terminal])
        if runner.wants_container or _has_options_for_its_container(runner):
            return None
        outcome = _plan(runner) if runner.request.switch("dry_run") else _run(runner, terminal)
    if outcome is None:
        return None
    result, text = outcome
    mask = runner.session.secrets.mask
    if call.json:
        print(json.dumps(mask(result), indent=2, default=str))
    elif text and not call.from_api:
        print(mask(text, is_data=True))
    return mask(result) if masked else result


def _has_options_for_its_container(runner: RequestRunner) -> bool:
    """Check `--docker_*` flags without `--docker`, which need a step that requires a container."""
    options = [flag for flag in runner.flags if flag.startswith("docker_")]
    if not options or not runner.script.sealed or "docker" in runner.flags:
        return False
    from mlc.run.sealed.needs import requires_container

    if requires_container(runner.plan().node):
        return True
    raise UsageError(f"`--{options[0]}` has no effect without `--docker`", hint="add `--docker`")


def _run(runner: RequestRunner, terminal: Terminal) -> tuple[Result, str] | None:
    reporting = not _REPORT_FLAGS.isdisjoint(runner.flags)
    if reporting:
        from mlc.cli.render.reports import Reports

        reports = Reports(runner.session, time.monotonic())
    if (frame := runner.run_unless_in_need_of_container()) is None:
        return None
    if reporting:
        reports.give(frame)
    # A sealed step's output is folded away, so its exports are what there is to show.
    is_shown = frame.script.sealed and not (terminal.printed_data or terminal.silent)
    return result_of(frame), "\n".join(export_rows(frame.new_env)) if is_shown else ""


def _plan(runner: RequestRunner) -> tuple[Result, str] | None:
    from mlc.cli.render.plan import plan_data, plan_text
    from mlc.run.sealed.needs import requires_container, shortfalls

    frame = runner.plan()
    if frame.script.sealed and requires_container(frame.node):
        return None
    for shortfall in shortfalls(runner.session, frame.node):
        runner.session.say("warning", str(shortfall))
    return {"return": 0, "plan": plan_data(frame.node)}, plan_text(frame.node)
