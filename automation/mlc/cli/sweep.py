"""`experiment script` and `slurm-experiment script`."""

from __future__ import annotations

import shlex
from collections import Counter

from mlc.cli.call import Call
from mlc.cli.experiments import Exports, present
from mlc.cli.handover import own_request, progress, pull_repos
from mlc.cli.listing import Item, Result, answer, table
from mlc.cli.main import main
from mlc.errors import UsageError
from mlc.experiment.axes import label
from mlc.experiment.conduct import Conductor
from mlc.experiment.plan import Plan
from mlc.experiment.rows import load_rows
from mlc.experiment.sweep import read_sweep
from mlc.experiment.table import printable
from mlc.resolve.values import is_on
from mlc.targets.slurm.batch import sbatch_command
from mlc.targets.slurm.options import SlurmOptions, take_slurm_options
from mlc.targets.slurm.queue import require_slurm


def here(call: Call) -> Result:
    request = own_request(call)
    _refuse(request, "slurm_", "a cluster", "slurm-experiment")
    _refuse(request, "remote_host", "another machine", "remote-experiment")
    return _sweep(call, request, None)


def on_slurm(call: Call) -> Result:
    request = own_request(call)
    _refuse(request, "remote_host", "another machine", "remote-slurm-experiment")
    options = take_slurm_options(request)
    if not call.switch("dry_run"):
        require_slurm()
        if options.pull_repos:
            pull_repos()
    return _sweep(call, request, options)


def _refuse(request: dict[str, object], prefix: str, place: str, action: str) -> None:
    if name := next((name for name in request if name.startswith(prefix)), ""):
        raise UsageError(f"`--{name}` is for {place}", hint=f"run `mlc {action} script`")


def _sweep(call: Call, request: dict[str, object], slurm: SlurmOptions | None) -> Result:
    say, sweep = progress(call), read_sweep(request)
    dry, prefetch = (is_on(sweep.request.pop(name, None)) for name in ("dry_run", "prefetch"))
    exports = Exports(sweep.csv, sweep.html)
    for note in sweep.notes:
        say(f"note: {note}")
    plan = Plan(sweep, call.home, say, place="slurm" if slurm else "")
    conductor = Conductor(plan, slurm, main, say)
    if dry:
        return _preview(call, plan, conductor)
    if prefetch:
        built = conductor.prefetch()
        return answer(call, [], "", **({} if built else {"return": 1, "error": "set-up failed"}))
    _load_what_points_use()
    conductor.run()
    rows = load_rows(call.home, plan.experiment, plan.points)
    failed = sum(row.status != "ok" for row in rows)
    outcome = {"return": 1, "error": f"{failed} of {len(rows)} points failed"} if failed else {}
    return present(call, plan.experiment, rows, exports, outcome)


def _preview(call: Call, plan: Plan, conductor: Conductor) -> Result:
    runs = Counter(label(point) for point, _ in plan.due())
    items = [Item(plan.experiment.path, {}, config=p, runs=runs[label(p)]) for p in plan.points]
    words = {0: "done", 1: "would run"}
    lines = [
        (
            printable(label(item["config"])),
            words.get(item["runs"], f"would run {item['runs']} times"),
        )
        for item in items
    ]
    text = table(("POINT", "STATUS"), lines)
    if job := conductor.slurm_job():
        command = sbatch_command(job)
        return answer(call, items, f"{text}\nwould submit: {shlex.join(command)}", sbatch=command)
    return answer(call, items, text)


def _load_what_points_use() -> None:
    """A point is a fork of this process, so what is imported here is imported once."""
    import mlc.cli.run
    import mlc.run.exchange
    import mlc.run.sealed_script  # noqa: F401
