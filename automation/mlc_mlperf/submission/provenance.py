"""Reading mlcrun-result.json, in which mlcrun records how a run was made."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from mlc_mlperf.benchmarks.origins import STAND_IN
from mlc_mlperf.logs import DETAIL, LogError, read_detail
from mlc_mlperf.rounds import REQUIRED_DURATION_MS
from mlc_mlperf.submission.files import read_versioned
from mlc_mlperf.submission.names import PROVENANCE, RUN

# The rest of the file holds settings and local paths, which are not for publishing.
PUBLISHED = (
    "format",
    "benchmark",
    "round",
    "implementation",
    "official",
    "short",
    "unofficial_parts",
    "plugins",
    "own_benchmark",
)
OWN_HARNESS = "reference"
UNOFFICIAL_SUFFIX = re.compile(r"-(trial|unofficial)(-[0-9a-f]{6})?(-short)?$")
REHEARSAL_SUFFIXES = ("-trial", "-short")  # of a model's folder: on stand-ins, or on a subset


def read_provenance(folder: Path) -> dict[str, Any]:
    """Return the fields that may be published, or {} for a run that mlcrun did not make."""
    if not (folder / PROVENANCE).exists():
        return {}
    data = read_versioned(folder / PROVENANCE)
    return {key: data[key] for key in PUBLISHED if key in data}


def why_unofficial(provenance: dict[str, Any]) -> str:
    """Say why the closed division cannot accept a run, or return "" if it can."""
    if not provenance:
        return ""
    if provenance.get("official") is not True:
        parts = provenance.get("unofficial_parts")
        named = ", ".join(map(str, parts)) if isinstance(parts, list) else ""
        if named and STAND_IN not in named:
            return f"an unofficial run ({named})"
        return f"a trial run (not official: {named})" if named else "a trial run"
    return "a `_short` run on part of the data set" if provenance.get("short") else ""


def is_real_run(folder: Path) -> bool:
    """Whether a scenario's folder holds no rehearsal. One without a readable log counts as real."""
    if folder.parent.name.endswith(REHEARSAL_SUFFIXES):
        return False
    try:
        duration = read_detail(folder / RUN / DETAIL).number("effective_min_duration_ms")
    except LogError:
        return True
    return duration >= REQUIRED_DURATION_MS


def holds_real_runs(tree: Path) -> bool:
    """Whether a submission has results that a rehearsal must not replace or join."""
    return any(is_real_run(path) for path in tree.glob("*/*/results/*/*/*") if path.is_dir())


def model_name(folder_name: str, measurements: dict[str, Any]) -> str:
    """Return the model's real name. The folder of an unofficial run names only the benchmark."""
    suffix = UNOFFICIAL_SUFFIX.search(folder_name)
    if not suffix:
        return folder_name
    weights = str(measurements.get("starting_weights_filename", ""))
    if not weights or measurements.get("weight_transformations") == "not stated":
        weights = folder_name[: suffix.start()]  # mlcrun did not see the weights
    elif "://" in weights or weights.startswith("/"):
        weights = Path(weights).name
    return f"{weights} ({suffix[1]})"


def used_our_harness(provenance: dict[str, Any]) -> bool:
    return bool(provenance) and provenance.get("implementation", OWN_HARNESS) == OWN_HARNESS


def plugin_folders(provenance: dict[str, Any]) -> list[str]:
    """Return the names of the folders that hold copies of the run's outside plug-ins."""
    plugins = provenance.get("plugins")
    records = plugins.values() if isinstance(plugins, dict) else ()
    return [Path(str(each.get("source"))).name for each in records if isinstance(each, dict)]
