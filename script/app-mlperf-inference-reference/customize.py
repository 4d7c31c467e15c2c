from collections.abc import Callable
from functools import partial

import mlc
from mlc_mlperf.runner import batch_size, provenance, reference, served
from mlc_mlperf.runner.child import Child
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.scenario import planned_exports, run_and_export
from mlc_mlperf.runner.supplies import Supplies


def plan(step: mlc.Step) -> mlc.Plan:
    inputs = step.inputs
    chosen, scenario = RunPlan.from_json(inputs["plan"]), inputs["scenario"]
    weights, gpu_memory = reference.weight_bytes(chosen), inputs["gpu_memory"]
    copies = inputs["num_workers"] or 1
    if inputs["service"]:
        weights, copies = int(weights * served.share_of_weights(chosen)), 1
    if gpu_memory and weights > gpu_memory * 2**30:
        step.warn(
            f"the weights take {weights / 2**30:.0f} GiB and the GPU has {gpu_memory:.0f}; "
            "lower `--precision`, or use `--device=cpu`"
        )
    batch = batch_size.for_own_harness(chosen, scenario, step.env, step.rows)
    batches = chosen.pair and not chosen.pair.backend.asynchronous
    return mlc.Plan(
        memory=0 if chosen.device.has_cards else weights * copies,
        settings={f"{scenario} batch size": str(batch)} if batches else {},
        exports=planned_exports(chosen, scenario),
    )


def run(step: mlc.Step) -> dict[str, str]:
    chosen, scenario = RunPlan.from_json(step.inputs["plan"]), step.inputs["scenario"]
    supplies = Supplies.from_inputs(step.inputs)
    make_harness: Callable[..., reference.Harness] = reference.Harness
    if step.inputs["service"]:
        chosen, supplies = served.with_server(chosen, supplies, step.env)
        make_harness = partial(served.ServedHarness, partial(step.service, "server"))
    metadata = supplies.metadata(chosen, mlc.__version__)
    batch = batch_size.for_own_harness(chosen, scenario, step.env, step.rows)
    harness = make_harness(
        chosen,
        reference.make_workload(chosen, supplies, batch.size),
        Child(step, supplies.python, supplies.loadgen, chosen.users_python, _secrets(step, chosen)),
        supplies.identity(chosen),
        provenance.verdict(chosen, metadata.unofficial_parts),
    )
    return run_and_export(chosen, scenario, harness, step.results_dir, step, metadata)


def _secrets(step: mlc.Step, chosen: RunPlan) -> dict[str, str]:
    """The plug-ins' flags that the plan, which is written to files, does not hold."""
    public = {name for plugin in chosen.plugins.values() for name in plugin.inputs}
    offers = filter(None, map(step.offer, ("model", "framework")))
    flags = {name: value for offer in offers for name, value in offer["inputs"].items()}
    return {name: str(value) for name, value in flags.items() if value and name not in public}
