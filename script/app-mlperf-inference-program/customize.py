from pathlib import Path

import mlc
from mlc.basics.graph_types import weights_beside
from mlc.basics.quantised import stored_types
from mlc.memory import available
from mlc_mlperf.runner import batch_size, program, provenance
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.resources import Resources
from mlc_mlperf.runner.scenario import planned_exports, run_and_export
from mlc_mlperf.runner.stored_types import with_fetched_types


def plan(step: mlc.Step) -> mlc.Plan:
    run_plan, scenario = RunPlan.from_json(step.inputs["plan"]), step.inputs["scenario"]
    program.check_program(run_plan)
    program.check_exports(run_plan, step.env)
    batch = _batch_size(step, run_plan)
    return mlc.Plan(
        settings={f"{scenario} batch size": str(batch) if batch.size else "the program's own"},
        exports=planned_exports(run_plan, scenario),
    )


def run(step: mlc.Step) -> dict[str, str]:
    resources, scenario = Resources.from_inputs(step.inputs), step.inputs["scenario"]
    run_plan = RunPlan.from_json(step.inputs["plan"]).with_hardware(
        step.inputs["cards"], available()
    )
    run_plan = program.with_loaded_samples(run_plan, resources)
    run_plan = with_fetched_types(
        run_plan, resources.model.path if resources.model else "", stored_types
    )
    metadata = resources.metadata(run_plan, mlc.__version__)
    offer = step.offer("implementation") or {}
    system = program.ProgramHarness(
        run_plan,
        resources,
        step,
        {**step.env, **offer["inputs"]},
        _batch_size(step, run_plan).size,
        provenance.notice(run_plan, metadata.unofficial_parts),
        weights_beside(Path(run_plan.checkpoint)),
    )
    return run_and_export(run_plan, scenario, system, step.results_dir, step, metadata)


def _batch_size(step: mlc.Step, run_plan: RunPlan) -> batch_size.BatchSize:
    if not run_plan.implementation.receives("batch_size"):
        return batch_size.BatchSize()
    return batch_size.chosen_by_user(run_plan, step.inputs["scenario"], step.env)
