"""`mlcd`, `mlcsr`, `mlcrr` and their like: hand a request to a target, and show its outcome."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Protocol

from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, report
from mlc.cli.render.terminal import Terminal
from mlc.cli.streams import StdoutKeptForJson
from mlc.errors import Error, UsageError
from mlc.resolve.engine_flags import CARRIED
from mlc.resolve.request import Request
from mlc.target_table import REMOTE, SLURM, SWEEP, Nesting, action_of, with_layer
from mlc.targets.interface import Handoff, OneRequest, Work, load_target

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.events import Listener

# With one of these flags and without its layer, an open script would run in the wrong place.
_PLACING_FLAGS = {SLURM: SLURM.prefix, REMOTE: "remote_host"}


class RunScript(Protocol):
    def __call__(self, call: Call, *, masked: bool = False) -> Result: ...


class LocalHost:
    """This process, as the `Host` of a target."""

    def __init__(self, call: Call, run_script: RunScript) -> None:
        self._call = call
        self._run_script = run_script
        self.home = call.home
        self.listener: Listener = Terminal.of(call)

    def say(self, text: str) -> None:
        self._call.say(text)

    def run(self, nesting: Nesting, flags: Data, *, as_data: bool) -> Result:
        call = Call(action_of(nesting), "script", [], flags, from_api=as_data)
        call.warned = self._call.warned
        if nesting:
            return hand_over(call, nesting, self._run_script)
        return self._run_script(call, masked=not self._call.from_api)

    def pull_repos(self) -> None:
        from mlc.cli.commands.repos import pull

        with redirect_stdout(sys.stderr):
            if problem := pull(Call("pull", "repo", [], {})).get("error"):
                raise Error(problem, hint="fix that, or leave out the flag that pulls the repos")


def hand_over(call: Call, nesting: Nesting, run_script: RunScript) -> Result:
    """Run a request on a target.

    `-j` and `mlc.access` get the other `mlc`'s result, and the shell gets its exit status.
    """
    was_moved = call.action == "run"
    handoff = Handoff(
        Request(flags_to_pass_on(call, nesting)),
        inner=nesting[1:],
        host=LocalHost(call, run_script),
        as_data=call.json or call.from_api,
        from_api=call.from_api,
        was_planned=was_moved and not call.switch("docker"),
        read_work=_read_sweep if SWEEP in nesting else OneRequest,
    )
    with StdoutKeptForJson(call.json):
        outcome = load_target(nesting[0]).run(handoff)
    result = report(call, outcome.result, outcome.text)
    if not call.from_api:
        return {"return": outcome.status}
    if was_moved and result["return"]:  # `mlc.access` raises for a failed `run`, wherever it ran
        raise Error(result["error"], hint=result.get("hint") or "")
    return result


def flags_to_pass_on(call: Call, nesting: Nesting) -> Data:
    """Return the request without `-j`, which each layer passes on in its own way."""
    flags = {k: v for k, v in call.request.items() if k not in {"j", "json", *CARRIED}}
    if nesting[0] in (REMOTE, SLURM, SWEEP):
        _refuse_other_places(flags, nesting)
    return flags


def _refuse_other_places(flags: Data, nesting: Nesting) -> None:
    for layer, start in _PLACING_FLAGS.items():
        if layer not in nesting and (name := next((n for n in flags if n.startswith(start)), "")):
            raise UsageError(
                f"`mlc {action_of(nesting)} script` has no flag `--{name}`",
                hint=f"run `mlc {action_of(with_layer(nesting, layer))} script`",
            )


def _read_sweep(flags: Data) -> Work:
    from mlc.experiment.remote_sweep import RemoteSweep

    return RemoteSweep(flags)
