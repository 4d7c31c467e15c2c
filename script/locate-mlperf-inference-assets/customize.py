import mlc
from mlc_mlperf.benchmarks import benchmark, sources
from mlc_mlperf.runner.request import locate


def run(step: mlc.Step) -> dict[str, str]:
    wanted = {name: value for name, value in step.inputs.items() if value}
    row = benchmark(wanted.pop("model"))
    if "checkpoint" in wanted:
        wanted["checkpoint"] = locate(wanted["checkpoint"], step.user_dir)
    if wanted.pop("what") == "model":
        return sources.model_sources(row, **wanted)
    return sources.dataset_sources(row, **wanted)
