from collections.abc import Callable
from functools import partial

import mlc
from mlc.basics.quantised import stored_types
from mlc.memory import available
from mlc_mlperf.runner import batch_size, hardware, memory, provenance, reference, served
from mlc_mlperf.runner.forecast import ScenarioForecast
from mlc_mlperf.runner.harness_process import HarnessProcess
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.resources import Resources
from mlc_mlperf.runner.scenario import planned_exports, run_and_export
from mlc_mlperf.runner.stored_types import with_fetched_types


def plan(step: mlc.Step) -> mlc.Plan:
    run_plan, scenario = _run_plan(step), step.inputs["scenario"]
    batch = _batch_size(step, run_plan)
    model = memory.weight_bytes(run_plan) + memory.cache_bytes(run_plan, batch.used)
    queries = ScenarioForecast(run_plan, scenario, step.results_dir).prepared_bytes
    batches = run_plan.pair and not run_plan.pair.backend.asynchronous
    settings = {f"{scenario} batch size": str(batch)} if batches else {}
    if run_plan.device.has_cards and model:
        settings[f"{scenario} card memory"] = f"{model / memory.GIB:.3g} GiB" + (
            ", with the attention cache" if memory.cache_bytes(run_plan, 1) else " for the weights"
        )
    return mlc.Plan(
        memory=queries + (0 if run_plan.device.has_cards else model * _copies(step)),
        settings=settings,
        exports=planned_exports(run_plan, scenario),
        shortfalls=_check_server_cards(step, run_plan),
    )


def run(step: mlc.Step) -> dict[str, str]:
    run_plan, scenario = _run_plan(step), step.inputs["scenario"]
    cards = hardware.card_variables(run_plan)
    resources = Resources.from_inputs(step.inputs)
    make_harness: Callable[..., reference.ReferenceHarness] = reference.ReferenceHarness
    if step.inputs["service"]:
        run_plan, resources = served.with_server(run_plan, resources, step.env)
        make_harness = partial(served.ServedHarness, partial(step.service, "server", env=cards))
    run_plan = with_fetched_types(
        run_plan, resources.model.path if resources.model else "", stored_types
    )
    metadata = resources.metadata(run_plan, mlc.__version__)
    batch = _batch_size(step, run_plan)
    secrets = _secrets(step, run_plan)
    harness = make_harness(
        run_plan,
        reference.make_workload(run_plan, resources, batch.size),
        HarnessProcess(
            step, resources.python, resources.loadgen, run_plan.users_python, secrets, cards
        ),
        resources.identity(run_plan),
        provenance.notice(run_plan, metadata.unofficial_parts),
    )
    if batch.lowered_to:
        harness.batch_size = batch.lowered_to
        step.note(f"{scenario} batch size: {batch}")
    return run_and_export(run_plan, scenario, harness, step.results_dir, step, metadata)


def _run_plan(step: mlc.Step) -> RunPlan:
    return RunPlan.from_json(step.inputs["plan"]).with_hardware(step.inputs["cards"], available())


def _copies(step: mlc.Step) -> int:
    """Count the model's copies in host memory. A server's replicas may share one mapped file."""
    return 1 if step.inputs["service"] else step.inputs["num_workers"] or 1


def _batch_size(step: mlc.Step, run_plan: RunPlan) -> batch_size.BatchSize:
    card = (step.inputs["gpu_memory"] or 0) * memory.GIB
    room = card if run_plan.device.has_cards else run_plan.free_memory / _copies(step)
    return batch_size.for_reference_harness(
        run_plan, step.inputs["scenario"], step.env, step.rows, room
    )


def _check_server_cards(step: mlc.Step, run_plan: RunPlan) -> list[mlc.Error]:
    wanted, count = int(step.env.get("MLC_SERVER_GPUS_PER_NODE") or 0), step.inputs["num_gpus"]
    if 0 < wanted < len(run_plan.devices):
        raise mlc.UsageError(
            f"`--devices` names {len(run_plan.devices)} cards, and the server would use {wanted}",
            hint="make `--replicas` times `--tp_size` their number",
        )
    if not count or wanted <= count:
        return []
    problem = f"the server needs {wanted} cards on this machine, and the run has {count}"
    return [mlc.Error(problem, hint="lower `--replicas` or `--tp_size`, or widen `--devices`")]


def _secrets(step: mlc.Step, run_plan: RunPlan) -> dict[str, str]:
    """Return the plug-ins' secret flags. The plan leaves them out, since it is written to files."""
    public = {name for plugin in run_plan.plugins.values() for name in plugin.inputs}
    offers = filter(None, map(step.offer, ("model", "framework")))
    flags = {name: value for offer in offers for name, value in offer["inputs"].items()}
    return {name: str(value) for name, value in flags.items() if value and name not in public}
