"""`experiment script` and `slurm-experiment script`."""

from __future__ import annotations

from collections import Counter

from mlc.cli.call import Call
from mlc.cli.elsewhere import own_request, progress
from mlc.cli.experiments import Exports, present
from mlc.cli.listing import Item, Result, answer, table
from mlc.cli.main import main
from mlc.cli.slurm import describe_job, get_ready
from mlc.experiment.axes import label
from mlc.experiment.conduct import Conductor
from mlc.experiment.plan import Plan
from mlc.experiment.rows import load_rows
from mlc.experiment.sweep import read_sweep
from mlc.experiment.table import printable
from mlc.resolve.values import is_on
from mlc.targets.slurm.options import SlurmOptions, take_slurm_options


def here(call: Call) -> Result:
    return _sweep(call, own_request(call), None)


def on_slurm(call: Call) -> Result:
    request = own_request(call)
    options = take_slurm_options(request)
    if not call.switch("dry_run"):
        get_ready(options)
    return _sweep(call, request, options)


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
        facts = describe_job(job)
        return answer(call, items, f"{text}\nwould submit: {facts['command']}", slurm=facts)
    return answer(call, items, text)


def _load_what_points_use() -> None:
    """A point is a fork of this process, so what is imported here is imported once."""
    import mlc.cli.run
    import mlc.run.exchange
    import mlc.run.sealed_script  # noqa: F401
