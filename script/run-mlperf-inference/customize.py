from pathlib import Path

import mlc
from mlc.units import format_size
from mlc_mlperf.runner import layout, outline, table
from mlc_mlperf.runner.phases import Phases
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.describe import unknown_fields
from mlc_mlperf.submission.files import read_object
from mlc_mlperf.submission.names import DESCRIPTION


def plan(step: mlc.Step) -> mlc.Plan:
    chosen = RunPlan.from_json(step.env["MLC_MLPERF_PLAN"])
    base = layout.base_folder(chosen, step.results_dir)
    layout.check_writable(base)
    settings = {**outline.settings(chosen), "results": f"{base}/{chosen.execution_mode}_results"}
    return mlc.Plan(settings=settings)


def run(step: mlc.Step) -> dict[str, str]:
    chosen = RunPlan.from_json(step.env["MLC_MLPERF_PLAN"])
    folder = Path(step.env["MLC_MLPERF_MODEL_RESULTS_DIR"])
    results = table.read_results(chosen, folder)
    verdict = table.read_verdict(chosen, folder)
    metrics = table.metrics(results)
    step.report({**metrics, "official": "no" if verdict else "yes"})
    if verdict:
        step.report({"notice": verdict})

    lines = table.render(chosen, results, official=not verdict)
    lines += [f"Results: {folder / scenario.lower()}" for scenario in chosen.scenarios]
    if chosen.device.remote:
        lines += _ask_for_description(folder.parent / DESCRIPTION)
    if chosen.submission:
        for scenario in chosen.scenarios:
            Phases(folder / scenario.lower()).end_resuming()
    if chosen.trial and verdict and (downloads := outline.official_downloads(chosen)):
        sizes = " and ".join(f"{what} ({format_size(size)})" for what, size in downloads)
        given = {name: step.inputs[name] for name in step.given}
        lines += [f"The official run downloads {sizes}:"]
        lines += [f"  {outline.official_command(chosen, given)}"]
    step.print("\n".join([verdict, *lines, verdict] if verdict else lines))
    return {f"MLC_MLPERF_RESULT_{name.upper()}": str(value) for name, value in metrics.items()}


def _ask_for_description(path: Path) -> list[str]:
    unknown = unknown_fields(read_object(path))
    if not unknown:
        return []
    named = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if unknown[3:] else "")
    return [
        f"mlcrun cannot see the server's {named}.",
        f"  Give them with `--system_description=FILE.json`, or fill them in: {path}",
    ]
