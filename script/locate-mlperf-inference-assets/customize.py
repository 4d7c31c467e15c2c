import mlc
from mlc_mlperf.benchmarks import sources
from mlc_mlperf.plugins.chosen import backend_of, benchmark_of
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner.request import locate


def run(step: mlc.Step) -> dict[str, str]:
    benchmark, what = benchmark_of(step), step.inputs["what"]
    given = {name: value or "" for name, value in step.inputs.items()}
    trial, mirror = bool(given["trial"]), given["mirror"]
    if what == "dataset":
        short = bool(given["short"])
        return sources.dataset_sources(benchmark, trial, short, given["dataset"], mirror)
    if what == "scorer":
        packages = benchmark.scoring_requirements or benchmark.requirements
        return packages.exports("MLC_SOURCE_TOOLS")
    checkpoint = locate(given["checkpoint"], step.user_dir)
    backend = backend_of(step, benchmark, checkpoint)
    pair = Pair(benchmark, backend, trial, checkpoint, given["precision"])
    if what == "model":
        return sources.model_sources(pair, given["tokenizer"], mirror)
    if not backend.converts:
        raise mlc.UsageError(
            f"{backend.name} converts no models", hint=f"it runs {', '.join(backend.reads)}"
        )
    every = sum(backend.converts.values(), Packages())
    return (backend.conversion(pair.source_type) or every).exports("MLC_SOURCE_TOOLS")
