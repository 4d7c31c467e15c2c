from pathlib import Path

import mlc
from mlc_mlperf.benchmarks import benchmark, data, identify
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.runner.child import Child
from mlc_mlperf.tasks.datasets import count_records


def plan(step: mlc.Step) -> mlc.Plan:
    if step.inputs["dataset"] and "MLC_SOURCE_LABELS" not in step.env:
        count_records(benchmark(step.inputs["model"]).task, Path(step.inputs["dataset"]))
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    inputs, env, row = step.inputs, step.env, benchmark(step.inputs["model"])
    child = Child(step, env.get("MLC_PYTHON_BIN_WITH_PATH", ""), "", bool(inputs["python"]))
    if inputs["dataset"] and "MLC_LABELS" in env:
        images, labels = Path(inputs["dataset"]), Path(env["MLC_LABELS"])
        dataset = data.given_images(row, images, labels, step.work_dir)
    elif inputs["dataset"]:
        dataset = identify.given_dataset(row, Path(inputs["dataset"]))
    elif inputs["trial"]:
        dataset = data.stand_in(row, env.get("MLC_TRIAL_IMAGES", ""), step.work_dir)
    else:
        if "MLC_IMAGES" in env:
            path = data.label_images(
                Path(env["MLC_IMAGES"]), Path(env["MLC_LABELS"]), step.work_dir
            )
        else:
            path = data.unpack(row, Path(env["MLC_DATA"]), child)
        dataset = identify.downloaded_dataset(row, path, bool(inputs["short"]))
    return {
        "MLC_DATASET_PATH": dataset.path,
        "MLC_DATASET_IMAGES": env.get("MLC_IMAGES", ""),
        "MLC_DATASET_SIZE": str(dataset.records),
        "MLC_DATASET_INFO": dataset.to_json(),
    }


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    dataset = Asset.from_json(exports["MLC_DATASET_INFO"])
    if not Path(dataset.path).exists():
        return "the data set is gone"
    given, row = step.inputs["dataset"], benchmark(step.inputs["model"])
    if given and identify.dataset_stamp(row, Path(given)) != dataset.identity:
        return "the data set changed"
    return None
