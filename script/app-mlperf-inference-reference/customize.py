import json

import mlc
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.runner import layout, provenance, reference
from mlc_mlperf.runner.child import Child
from mlc_mlperf.runner.plan import ACCURACY, RunPlan
from mlc_mlperf.runner.scenario import run_scenario
from mlc_mlperf.runner.system import ResultMetadata
from mlc_mlperf.submission.names import SCORES


def plan(step: mlc.Step) -> mlc.Plan:
    chosen, scenario = RunPlan.from_json(step.inputs["plan"]), step.inputs["scenario"]
    unscored = f"{scenario.lower()}/{ACCURACY}" if ACCURACY in chosen.modes else ""
    batch, note = _batch_size(step, chosen), step.env.get("MLC_MLPERF_BATCH_SIZE_NOTE")
    from_row = str(batch) == step.env.get("MLC_MLPERF_BATCH_SIZE") and not chosen.batch_size
    weights, gpu_memory = reference.weight_bytes(chosen), step.inputs["gpu_memory"]
    if gpu_memory and weights > gpu_memory * 2**30:
        step.warn(
            f"the weights take {weights / 2**30:.0f} GiB and the GPU has {gpu_memory:.0f}; "
            "lower `--precision`, or use `--device=cpu`"
        )
    return mlc.Plan(
        memory=weights * _workers(step) if chosen.device == "cpu" else 0,
        settings={
            f"{scenario} batch size": f"{batch} ({note})" if note and from_row else str(batch)
        },
        exports={"MLC_MLPERF_UNSCORED_DIR": unscored},
    )


def run(step: mlc.Step) -> dict[str, str]:
    inputs = step.inputs
    chosen, scenario = RunPlan.from_json(inputs["plan"]), inputs["scenario"]
    model, dataset = Asset.from_json(inputs["model_info"]), Asset.from_json(inputs["dataset_info"])
    converted = inputs["converted_model"] or ""
    packages = json.loads(inputs["packages"])
    version = reference.framework_version(chosen, packages)
    metadata = ResultMetadata(
        unofficial_parts=provenance.unofficial_parts(chosen, model, dataset),
        origins={"model": model.origin, "data set": dataset.origin},
        measurements=reference.measurements(chosen, model, bool(converted)),
        description={
            **json.loads(inputs["description"]),
            "framework": f"{chosen.framework} {version}",
            "other_software_stack": ", ".join(f"{name} {v}" for name, v in packages.items()),
        },
        versions={chosen.framework: version, "mlcrun": mlc.__version__},
    )
    workload = reference.make_workload(
        chosen, model, converted, dataset, _workers(step), _batch_size(step, chosen)
    )
    harness = reference.Harness(
        chosen,
        workload,
        Child(step, inputs["python"], inputs["loadgen"] or "", chosen.users_python),
        reference.identity(model, dataset, inputs["python"] if chosen.users_python else ""),
        provenance.verdict(chosen, metadata.unofficial_parts),
    )
    folder = layout.model_folder(chosen, step.results_dir, version, metadata.unofficial_parts)
    run_scenario(chosen, scenario, harness, folder / scenario.lower(), step, metadata)

    scored = folder / scenario.lower() / ACCURACY
    unscored = ACCURACY in chosen.modes and not (scored / SCORES).exists()
    return {
        "MLC_MLPERF_MODEL_RESULTS_DIR": str(folder),
        "MLC_MLPERF_SUT_NAME": folder.parent.name,
        "MLC_MLPERF_UNSCORED_DIR": str(scored) if unscored else "",
    }


def _workers(step: mlc.Step) -> int:
    return step.inputs["num_gpus"] or step.inputs["num_workers"] or 1


def _batch_size(step: mlc.Step, chosen: RunPlan) -> int:
    row = str(step.env.get("MLC_MLPERF_BATCH_SIZE", ""))
    if row and not (row.isdecimal() and int(row)):
        raise mlc.Error(
            f"a GPU's row gives `{row}` as MLC_MLPERF_BATCH_SIZE",
            hint="write a whole number above 0 in the file under `extends/`",
        )
    return reference.batch_size(chosen, step.inputs["scenario"], int(row or 0))
