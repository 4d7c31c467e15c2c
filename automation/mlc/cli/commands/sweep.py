"""`experiment script` and `slurm-experiment script`."""

from __future__ import annotations

from collections import Counter

from mlc.cli.commands.experiments import Exports
from mlc.cli.commands.on_target import LocalHost, flags_to_pass_on
from mlc.cli.commands.run import run_script
from mlc.cli.main import main
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, report
from mlc.experiment.axes import label
from mlc.experiment.exports import to_json
from mlc.experiment.plan import SweepPlan
from mlc.experiment.rows import OUTDATED, load_rows
from mlc.experiment.run_sweep import SweepRun
from mlc.experiment.sweep import read_sweep
from mlc.resolve.values import is_on
from mlc.target_table import NESTINGS
from mlc.targets.slurm.options import SlurmOptions, take_slurm_options
from mlc.targets.slurm.target import describe_job, prepare_to_submit
from mlc_report.text import printable


def here(call: Call) -> Result:
    return _sweep(call, flags_to_pass_on(call, NESTINGS[call.action]), None)


def on_slurm(call: Call) -> Result:
    request = flags_to_pass_on(call, NESTINGS[call.action])
    options = take_slurm_options(request)
    if not call.switch("dry_run"):
        prepare_to_submit(options, LocalHost(call, run_script))
    return _sweep(call, request, options)


def _sweep(call: Call, request: dict[str, object], slurm: SlurmOptions | None) -> Result:
    sweep = read_sweep(request)
    dry, prefetch = (is_on(sweep.request.pop(name, None)) for name in ("dry_run", "prefetch"))
    exports = Exports(call, sweep.csv, sweep.html)
    for note in sweep.notes:
        call.say(f"note: {note}")
    if slurm:
        sweep.labels.append("slurm")
    plan = SweepPlan(sweep, call.home, call.say, dry=dry)
    sweep_run = SweepRun(plan, slurm, main, call.say)
    if dry:
        return _preview(call, plan, sweep_run)
    if prefetch:
        failures = sweep_run.prefetch()
        for point, trial in failures:
            call.say(printable(f"warning: {label(point)}: {trial.cause}"))
        return report(call, _outcome(len(failures), len(plan.points)), "")
    _load_what_points_use()
    sweep_run.run()
    rows = load_rows(call.home, plan.experiment, plan.points)
    result = _outcome(sum(row.status not in ("done", OUTDATED) for row in rows), len(rows))
    if call.json or call.from_api:
        result |= to_json(plan.experiment, rows)
    report(call, result, exports.text_beside(plan.experiment, rows))
    exports.write(plan.experiment, rows)
    return result


def _outcome(failed: int, points: int) -> Result:
    return (
        {"return": 1, "error": f"{failed} of {points} points failed"} if failed else {"return": 0}
    )


def _preview(call: Call, plan: SweepPlan, sweep_run: SweepRun) -> Result:
    plan.load()
    runs = Counter(label(due.point) for due in plan.due())
    labels = list(map(label, plan.points))
    due = [{"config": p, "runs": runs[text]} for p, text in zip(plan.points, labels, strict=True)]
    result: Result = {"return": 0, "due": due}
    # `tabulate` is too slow for 100,000 lines.
    words = {0: "done", 1: "would run"}
    lines = [("POINT", "STATUS")]
    lines += [(printable(t), words.get(runs[t]) or f"would run {runs[t]} times") for t in labels]
    width = max(len(point) for point, _ in lines)
    text = "\n".join(f"{point:<{width}}  {status}" for point, status in lines)
    if job := sweep_run.slurm_job(runs.total()):
        result["slurm"] = describe_job(job)
        text += f"\nwould submit: {result['slurm']['command']}"
    return report(call, result, text)


def _load_what_points_use() -> None:
    """Import what trials need now. Each trial is a fork, and then need not import it again."""
    import mlc.cli.dispatch
    import mlc.run.open.exchange
    import mlc.run.sealed.script  # noqa: F401
