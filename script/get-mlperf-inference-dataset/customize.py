from dataclasses import replace
from pathlib import Path

import mlc
from mlc_mlperf.benchmarks import data_code
from mlc_mlperf.benchmarks.origins import Asset
from mlc_mlperf.plugins.chosen import benchmark_of

# If any of these is set, a user's data must be prepared before it can be checked.
PREPARED_WITH = {"MLC_SOURCE_LABELS", "MLC_SOURCE_LABELS_ARCHIVE", "MLC_SOURCE_TOOLS"}


def plan(step: mlc.Step) -> mlc.Plan:
    if step.inputs["dataset"] and PREPARED_WITH.isdisjoint(step.env):
        data_code.count_records(benchmark_of(step), Path(step.inputs["dataset"]))
    return mlc.Plan()


def run(step: mlc.Step) -> dict[str, str]:
    from mlc_mlperf.benchmarks.data import DatasetPreparer
    from mlc_mlperf.runner.harness_process import HarnessProcess

    inputs, env = step.inputs, step.env
    process = None
    if "MLC_SOURCE_TOOLS" in env:
        process = HarnessProcess(step, env["MLC_PYTHON_BIN_WITH_PATH"], "", bool(inputs["python"]))
    labels = Path(env["MLC_LABELS"]) if "MLC_LABELS" in env else None
    preparation = DatasetPreparer(benchmark_of(step), step.work_dir, labels, process)
    if given := _given(step):
        dataset = preparation.given(Path(given))
    elif inputs["trial"]:
        dataset = preparation.stand_in(_from_script(step))
    else:
        download = _from_script(step) or env.get("MLC_UNPACKED") or env["MLC_DATA"]
        dataset = preparation.downloaded(Path(download), bool(inputs["short"]))
    dataset = replace(dataset, scoring_data=_from_script(step, "MLC_SOURCE_SCORING"))
    return {
        "MLC_DATASET_PATH": dataset.path,
        "MLC_DATASET_IMAGES": env.get("MLC_UNPACKED") or env.get("MLC_SOURCE_REGISTERED", ""),
        "MLC_DATASET_SIZE": str(dataset.records),
        "MLC_DATASET_INFO": dataset.to_json(),
    }


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    dataset = Asset.from_json(exports["MLC_DATASET_INFO"])
    if not Path(dataset.path).exists():
        return "the data set is gone"
    given = _given(step)
    if given and data_code.stamp(benchmark_of(step), Path(given)) != dataset.identity:
        return "the data set changed"
    return None


def _given(step: mlc.Step) -> str:
    return step.inputs["dataset"] or step.env.get("MLC_SOURCE_REGISTERED", "")


def _from_script(step: mlc.Step, tags: str = "MLC_SOURCE_SCRIPT") -> str:
    if not (export := step.env.get(f"{tags}_EXPORT")):
        return ""
    if export not in step.env:
        raise mlc.Error(
            f"the script `{step.env[tags]}` does not export {export}",
            hint=f"list it in that script's `new_env_keys`, or correct `export` in "
            f"{benchmark_of(step).plugin.meta_path}",
        )
    return step.env[export]
