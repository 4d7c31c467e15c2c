"""The SSH target: sends mlcrun, the repos and the inputs, runs there, and fetches the results."""

from __future__ import annotations

from mlc.resolve.flags import to_flags
from mlc.targets.interface import Handoff, Outcome, script_flags
from mlc.targets.output import OutputRelay
from mlc.targets.resolved_request import ResolvedRequest
from mlc.targets.ssh.connection import Connection
from mlc.targets.ssh.options import take_ssh_options
from mlc.targets.ssh.workspace import Workspace


def run(handoff: Handoff) -> Outcome:
    host, flags = handoff.host, dict(handoff.request.flags)
    options = take_ssh_options(flags)
    if options.pull_repos and not handoff.dry_run:
        host.pull_repos()
    for_script = script_flags(flags)
    for_inner_targets = {name: value for name, value in flags.items() if name not in for_script}
    work = handoff.read_work(for_script)
    inputs = ResolvedRequest(work.first_request).inputs

    relay = OutputRelay(as_data=handoff.as_data)
    with Connection(options, host.say) as connection:
        workspace = Workspace(connection, options, host.home)
        flags = work.relocated(inputs, workspace) | for_inner_targets
        status = workspace.run([*handoff.inner_command, *to_flags(flags), *relay.flags], relay)
        workspace.fetch_results()
    connection.raise_if_interrupted()
    status = status if status >= 0 else 128 - status
    return Outcome(workspace.localised(relay.result(status)), status)
