import shlex
from pathlib import Path

import mlc
from mlc import gpus
from mlc.memory import available
from mlc.units import format_size
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.runner import hardware, layout, memory, plan_summary, table
from mlc_mlperf.runner.forecast import ScenarioForecast
from mlc_mlperf.runner.phases import PhaseStore
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.submission.describe import unknown_fields
from mlc_mlperf.submission.files import read_object
from mlc_mlperf.submission.names import DESCRIPTION


def plan(step: mlc.Step) -> mlc.Plan:
    env = step.env
    run_plan = RunPlan.from_json(env["MLC_MLPERF_PLAN"])
    run_plan = run_plan.with_hardware(env.get("MLC_GPU_CARDS"), available())
    base = layout.base_folder(run_plan, step.results_dir)
    layout.check_writable(base)
    if too_large := memory.too_large_for_card(run_plan, float(env.get("MLC_GPU_MEMORY_GIB", 0))):
        if "MLC_GPU_IS_ASSUMED" not in env:
            raise too_large
        step.warn(str(too_large))
    forecasts = [
        ScenarioForecast(run_plan, scenario, step.results_dir) for scenario in run_plan.scenarios
    ]
    settings = {
        **plan_summary.settings(run_plan),
        "cards": _cards(run_plan),
        "cores": hardware.describe_cores(run_plan),
    }
    for forecast in forecasts:
        settings |= forecast.lines(_records(step, run_plan, forecast.scenario))
    settings["results"] = f"{base}/{run_plan.execution_mode}_results"
    shortfalls = filter(None, (forecast.shortfall for forecast in forecasts))
    return mlc.Plan(
        settings={name: value for name, value in settings.items() if value},
        memory=max(forecast.prepared_bytes for forecast in forecasts),
        shortfalls=[mlc.Error(str(error), hint=error.hint) for error in shortfalls],
    )


def _cards(run_plan: RunPlan) -> str:
    cards = [gpus.Gpu(**card) for card in run_plan.cards]
    numbers = ", ".join(str(gpu.card) for gpu in cards)
    return f"{gpus.summary(cards)} (number{'s' * (len(cards) > 1)} {numbers})" if cards else ""


def _dataset(step: mlc.Step) -> Asset | None:
    """Return the data set; None before it is fetched, or if the implementation has its own."""
    described = step.env.get("MLC_DATASET_INFO")
    return Asset.from_json(described) if described else None


def _records(step: mlc.Step, run_plan: RunPlan, scenario: str) -> int:
    if not (run_plan.trial or run_plan.dataset):
        return run_plan.rules.in_scenario(scenario).dataset_size
    return dataset.records if (dataset := _dataset(step)) else 0


def run(step: mlc.Step) -> dict[str, str]:
    run_plan = RunPlan.from_json(step.env["MLC_MLPERF_PLAN"])
    folder = Path(step.env["MLC_MLPERF_MODEL_RESULTS_DIR"])
    results = table.read_results(run_plan, folder)
    notice = table.read_notice(run_plan, folder)
    metrics = table.metrics(results)
    step.report({**metrics, "official": "no" if notice else "yes"})
    if notice:
        step.report({"notice": notice})

    lines = table.render(run_plan, results, official=not notice)
    lines += [f"Results: {folder / scenario.lower()}" for scenario in run_plan.scenarios]
    if run_plan.device.remote:
        lines += _ask_for_description(step, folder.parent / DESCRIPTION, run_plan.submission)
    if run_plan.submission:
        for scenario in run_plan.scenarios:
            PhaseStore(folder / scenario.lower()).clear_resumable()
    if run_plan.trial and notice:
        lines += _official_run(step, run_plan)
    step.print("\n".join([notice, *lines, notice] if notice else lines))
    return {f"MLC_MLPERF_RESULT_{name.upper()}": str(value) for name, value in metrics.items()}


def _official_run(step: mlc.Step, run_plan: RunPlan) -> list[str]:
    """Return the lines that follow a trial: the official run's command and download sizes."""
    if not (downloads := plan_summary.official_downloads(run_plan)):
        return []
    given = {name: step.inputs[name] for name in step.given}
    if not ((dataset := _dataset(step)) and dataset.official):
        given.pop("dataset", None)
    needed = [download for flag, download in downloads.items() if flag not in given]
    sizes = " and ".join(f"{what} ({format_size(size)})" for what, size in needed)
    lines = [f"The official run downloads {sizes or 'nothing more'}:"]
    lines += [f"  {plan_summary.official_command(run_plan, given)}"]
    if "checkpoint" in given and not run_plan.derived:
        lines += ["It is official only if `--checkpoint` is MLPerf's, or is declared `--derived`."]
    return lines


def _ask_for_description(step: mlc.Step, path: Path, has_tree: bool) -> list[str]:
    unknown = unknown_fields(read_object(path))
    if not unknown:
        return []
    named = ", ".join(unknown[:3]) + (f" and {len(unknown) - 3} more" if unknown[3:] else "")
    lines = [f"mlcrun cannot see the server's {named}.", f"  Fill them in: {path}"]
    if not has_tree:
        return [*lines, "  Or give them to the next run with `--system_description=FILE.json`."]
    return [
        *lines,
        "  Then rebuild the tree without measuring again:",
        f"  {_rebuild_command(step)}",
    ]


def _rebuild_command(step: mlc.Step) -> str:
    flags = {
        "results_dir": "MLC_MLPERF_RESULTS_BASE",
        "run_style": "MLC_MLPERF_RUN_STYLE",
        "systems": "MLC_MLPERF_SUT_NAME",
        "division": "MLC_MLPERF_SUBMISSION_DIVISION",
        "category": "MLC_MLPERF_SUBMISSION_SYSTEM_TYPE",
        "submission_dir": "MLC_MLPERF_INFERENCE_SUBMISSION_DIR",
        "output_dir": "MLC_MLPERF_SUMMARY_DIR",
        "short_run": "MLC_MLPERF_REHEARSAL",
    }
    words = (f"--{flag}={step.env[variable]}" for flag, variable in flags.items())
    return shlex.join(["mlcr", "generate,mlperf,inference,submission", *words])
