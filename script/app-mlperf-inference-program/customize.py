from pathlib import Path

import mlc
from mlc.basics.graph_types import weights_beside
from mlc.basics.quantised import stored_types
from mlc.memory import available
from mlc_mlperf.runner import batch_size, program, provenance
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.scenario import planned_exports, run_and_export
from mlc_mlperf.runner.stored_types import with_fetched_types
from mlc_mlperf.runner.supplies import Supplies


def plan(step: mlc.Step) -> mlc.Plan:
    chosen, scenario = RunPlan.from_json(step.inputs["plan"]), step.inputs["scenario"]
    program.check_program(chosen)
    batch = _batch_size(step, chosen)
    return mlc.Plan(
        settings={f"{scenario} batch size": str(batch) if batch.size else "the program's own"},
        exports=planned_exports(chosen, scenario),
    )


def run(step: mlc.Step) -> dict[str, str]:
    supplies, scenario = Supplies.from_inputs(step.inputs), step.inputs["scenario"]
    chosen = RunPlan.from_json(step.inputs["plan"]).on_machine(step.inputs["cards"], available())
    chosen = program.with_loaded_samples(chosen, supplies)
    chosen = with_fetched_types(chosen, supplies.model.path if supplies.model else "", stored_types)
    metadata = supplies.metadata(chosen, mlc.__version__)
    offer = step.offer("implementation") or {}
    system = program.Program(
        chosen,
        supplies,
        step,
        {**step.env, **offer["inputs"]},
        _batch_size(step, chosen).size,
        provenance.verdict(chosen, metadata.unofficial_parts),
        weights_beside(Path(chosen.checkpoint)),
    )
    return run_and_export(chosen, scenario, system, step.results_dir, step, metadata)


def _batch_size(step: mlc.Step, chosen: RunPlan) -> batch_size.BatchSize:
    if not chosen.implementation.is_given("batch_size"):
        return batch_size.BatchSize()
    return batch_size.chosen_by_user(chosen, step.inputs["scenario"], step.env)
