"""The `remote-*` commands: another action, carried out over SSH."""

from __future__ import annotations

import json
from typing import Any

from mlc.cli.commands.target_common import TARGET_PREFIXES, concluded, own_request, pull_repos
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result
from mlc.experiment.axes import Axes
from mlc.experiment.sweep import Sweep, read_sweep
from mlc.resolve.flags import to_flags
from mlc.targets.inputs import Inputs
from mlc.targets.output import Answer
from mlc.targets.resolved_request import ResolvedRequest
from mlc.targets.ssh.connection import Connection
from mlc.targets.ssh.options import take_ssh_options
from mlc.targets.ssh.run import Visit


def over_ssh(call: Call) -> Result:
    request = own_request(call)
    options = take_ssh_options(request)
    action = {"remote-slurm": "slurm-run"}.get(call.action, call.action.removeprefix("remote-"))
    for_targets = {
        key: request.pop(key) for key in list(request) if key.startswith(TARGET_PREFIXES)
    }
    if options.pull_repos and not call.switch("dry_run"):
        pull_repos()
    sweep = read_sweep(request) if action.endswith("experiment") else None
    inputs = ResolvedRequest(sweep.request_for(sweep.points()[0]) if sweep else request).inputs

    answer = Answer(as_data=call.json or call.from_api)
    with Connection(options, call.say) as connection:
        visit = Visit(connection, options, call.home)
        if sweep:
            request = _sweep_there(sweep, request, inputs, visit)
        else:
            request = inputs.relocated(request, visit.relocate)
        status = visit.run(
            [action, "script", *to_flags(request | for_targets), *answer.flags], answer
        )
        visit.fetch_results()
    connection.raise_if_interrupted()
    status = status if status >= 0 else 128 - status
    return concluded(call, visit.localised(answer.result(status)), status)


def _sweep_there(
    sweep: Sweep, typed: dict[str, Any], inputs: Inputs, visit: Visit
) -> dict[str, Any]:
    """The same sweep, with its paths as they are there, and the host as a label."""

    def relocated(axes: Axes) -> Axes:
        return inputs.relocated(axes, visit.relocate)

    file = {
        "axes": relocated(sweep.axes),
        "exclude": [relocated(rule) for rule in sweep.exclusions],
    }
    settings = {key: value for key, value in typed.items() if key.startswith("exp_")}
    settings |= {"exp_repeat": sweep.repeat or None, "exp_timeout": sweep.timeout}
    settings.pop("exp_file", None)
    return inputs.relocated(sweep.request | settings, visit.relocate) | {
        "exp_file": visit.write("sweep.json", json.dumps(file)),
        "exp_tags": [*sweep.labels, visit.options.host],
    }
