import mlc
from mlc_mlperf import community
from mlc_mlperf.benchmarks import sources
from mlc_mlperf.benchmarks.assets import File
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.chosen import backend_of, benchmark_of
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.runner.request import absolute_if_local


def run(step: mlc.Step) -> dict[str, str]:
    benchmark, what = benchmark_of(step), step.inputs["what"]
    given = {name: value or "" for name, value in step.inputs.items()}
    trial, mirror = bool(given["trial"]), given["mirror"]
    if what == "dataset":
        short = bool(given["short"])
        copy = "" if trial or given["dataset"] else _registered_copy(step, benchmark, short)
        found = sources.dataset_sources(benchmark, trial, short, given["dataset"] or copy, mirror)
        return {**found, "MLC_SOURCE_REGISTERED": copy} if copy else found
    if what == "scorer":
        packages = benchmark.scoring_requirements or benchmark.requirements
        return packages.exports("MLC_SOURCE_TOOLS")
    checkpoint = absolute_if_local(given["checkpoint"], step.user_dir)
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


def _registered_copy(step: mlc.Step, benchmark: Benchmark, short: bool) -> str:
    """Return the community's copy of the data set, unless mlcrun has downloaded its own.

    Earlier results were measured on that download, and would not be reused with another copy.
    """
    folder = community.registered_copy(step, benchmark.dataset)
    if folder is None:
        return ""
    origin = sources.dataset_files(sources.dataset_of(benchmark), short)[0]
    entries = step.cache_entries("download-file")
    fetched = [
        str(e["exports"].get("MLC_DOWNLOAD_DOWNLOADED_PATH")) for e in entries if e["builtin"]
    ]
    if isinstance(origin, File) and any(path.endswith(f"/{origin.name}") for path in fetched):
        return ""
    step.note(f"using the data set in {folder}, which another repo's script registered")
    return str(folder)
