"""Calls the optional functions of a benchmark's data code, in mlcrun's own Python."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mlc_mlperf.benchmarks import origins
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import released
from mlc_mlperf.harness.code import call, load_code, reporting_plugin_errors, wrong_result
from mlc_mlperf.plugins.benchmark import Benchmark


def has(benchmark: Benchmark, function: str) -> bool:
    with reporting_plugin_errors():
        return bool(benchmark.data_code) and hasattr(load_code(benchmark.data_module), function)


def count_records(benchmark: Benchmark, path: Path) -> int:
    """Check a whole data set and count its records; 0 if the benchmark has no code for that."""
    if not benchmark.data_code and not path.exists():
        raise MlperfError(f"there is no data set at `{path}`", hint="check `--dataset`")
    count: int = _call_if_defined(benchmark, "count_records(path)", path, 0)
    return count


def lacks_labels(benchmark: Benchmark, path: Path) -> bool:
    """Whether the official labels must be fetched for a user's copy."""
    has_labels = benchmark.dataset and benchmark.dataset.labels
    return bool(has_labels and _call_if_defined(benchmark, "lacks_labels(path)", path, False))


def stamp(benchmark: Benchmark, path: Path) -> str:
    """Return text that changes when a user's data set does, without reading its samples."""
    if not (files := _call_if_defined(benchmark, "list_files(path)", path, [])):
        # 0.1.0's tasks read no subfolders, and their stored results have the shallow stamp.
        return origins.stamp(path, deep=benchmark.task not in released.TASKS)
    listing, *named = map(Path, files)
    return f"{listing.parent.name}/{origins.stamp(listing)} {origins.stamp_of_all(named)}"


def _call_if_defined(benchmark: Benchmark, signature: str, path: Path, default: Any) -> Any:
    if not has(benchmark, signature.partition("(")[0]):
        return default
    with reporting_plugin_errors():
        answer = call(benchmark.data_module, signature, path)
    if type(answer) is not type(default):
        raise wrong_result(benchmark.data_module, signature, answer, type(default).__name__)
    return answer
