from collections.abc import Callable
from functools import partial

import mlc
from mlc.basics.quantised import stored_types
from mlc.memory import available
from mlc_mlperf.runner import batch_size, hardware, memory, provenance, reference, served
from mlc_mlperf.runner.child import Child
from mlc_mlperf.runner.forecast import Forecast
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.scenario import planned_exports, run_and_export
from mlc_mlperf.runner.stored_types import with_fetched_types
from mlc_mlperf.runner.supplies import Supplies


def plan(step: mlc.Step) -> mlc.Plan:
    chosen, scenario = _run_plan(step), step.inputs["scenario"]
    batch = _batch_size(step, chosen)
    model = memory.weight_bytes(chosen) + memory.cache_bytes(chosen, batch.used)
    queries = Forecast(chosen, scenario, step.results_dir).prepared_bytes
    batches = chosen.pair and not chosen.pair.backend.asynchronous
    settings = {f"{scenario} batch size": str(batch)} if batches else {}
    if chosen.device.has_cards and model:
        settings[f"{scenario} card memory"] = f"{model / memory.GIB:.3g} GiB" + (
            ", with the attention cache" if memory.cache_bytes(chosen, 1) else " for the weights"
        )
    return mlc.Plan(
        memory=queries + (0 if chosen.device.has_cards else model * _copies(step)),
        settings=settings,
        exports=planned_exports(chosen, scenario),
        shortfalls=_lack_of_cards(step, chosen),
    )


def run(step: mlc.Step) -> dict[str, str]:
    chosen, scenario = _run_plan(step), step.inputs["scenario"]
    cards = hardware.selection(chosen)
    supplies = Supplies.from_inputs(step.inputs)
    make_harness: Callable[..., reference.Harness] = reference.Harness
    if step.inputs["service"]:
        chosen, supplies = served.with_server(chosen, supplies, step.env)
        make_harness = partial(served.ServedHarness, partial(step.service, "server", env=cards))
    chosen = with_fetched_types(chosen, supplies.model.path if supplies.model else "", stored_types)
    metadata = supplies.metadata(chosen, mlc.__version__)
    batch = _batch_size(step, chosen)
    secrets = _secrets(step, chosen)
    harness = make_harness(
        chosen,
        reference.make_workload(chosen, supplies, batch.size),
        Child(step, supplies.python, supplies.loadgen, chosen.users_python, secrets, cards),
        supplies.identity(chosen),
        provenance.verdict(chosen, metadata.unofficial_parts),
    )
    if batch.lowered_to:
        harness.batch_size = batch.lowered_to
        step.note(f"{scenario} batch size: {batch}")
    return run_and_export(chosen, scenario, harness, step.results_dir, step, metadata)


def _run_plan(step: mlc.Step) -> RunPlan:
    return RunPlan.from_json(step.inputs["plan"]).on_machine(step.inputs["cards"], available())


def _copies(step: mlc.Step) -> int:
    """Of the model, on the CPU. A server's replicas may share its file's pages."""
    return 1 if step.inputs["service"] else step.inputs["num_workers"] or 1


def _batch_size(step: mlc.Step, chosen: RunPlan) -> batch_size.BatchSize:
    card = (step.inputs["gpu_memory"] or 0) * memory.GIB
    room = card if chosen.device.has_cards else chosen.free_memory / _copies(step)
    return batch_size.for_own_harness(chosen, step.inputs["scenario"], step.env, step.rows, room)


def _lack_of_cards(step: mlc.Step, chosen: RunPlan) -> list[mlc.Error]:
    wanted, count = int(step.env.get("MLC_SERVER_GPUS_PER_NODE") or 0), step.inputs["num_gpus"]
    if 0 < wanted < len(chosen.devices):
        raise mlc.UsageError(
            f"`--devices` names {len(chosen.devices)} cards, and the server would use {wanted}",
            hint="make `--replicas` times `--tp_size` their number",
        )
    if not count or wanted <= count:
        return []
    problem = f"the server needs {wanted} cards on this machine, and the run has {count}"
    return [mlc.Error(problem, hint="lower `--replicas` or `--tp_size`, or widen `--devices`")]


def _secrets(step: mlc.Step, chosen: RunPlan) -> dict[str, str]:
    """The plug-ins' flags that the plan, which is written to files, does not hold."""
    public = {name for plugin in chosen.plugins.values() for name in plugin.inputs}
    offers = filter(None, map(step.offer, ("model", "framework")))
    flags = {name: value for offer in offers for name, value in offer["inputs"].items()}
    return {name: str(value) for name, value in flags.items() if value and name not in public}
