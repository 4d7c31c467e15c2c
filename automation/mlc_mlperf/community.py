"""Finds the data, results and submissions that the community library's scripts have cached."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf.benchmarks.assets import Dataset

_RESULTS = ("get,mlperf,inference,results,dir", "MLC_MLPERF_INFERENCE_RESULTS_DIR")
_SUBMISSIONS = ("get,mlperf,inference,submission,dir", "MLC_MLPERF_INFERENCE_SUBMISSION_DIR")


class CacheReader(Protocol):
    """The part of a script's step that lists cache entries."""

    def cache_entries(self, tags: str, /) -> list[dict[str, Any]]: ...


def results_folders(step: CacheReader, run_style: str) -> list[Path]:
    """Return the community's results folders for an execution mode, newest first."""
    folders = (folder / f"{run_style}_results" for folder in _folders(step, *_RESULTS))
    return [folder for folder in folders if is_nonempty_folder(folder)]


def submission_trees(step: CacheReader) -> list[Path]:
    """Return the community's submission folders that are not empty."""
    return [
        folder
        for folder in _folders(step, *_SUBMISSIONS)
        if any(is_nonempty_folder(folder / division) for division in ("closed", "open", "network"))
    ]


def registered_copy(step: CacheReader, dataset: Dataset | None) -> Path | None:
    """Return the folder of a complete copy of `dataset` that a community script registered."""
    if not (dataset and dataset.registered):
        return None
    for entry in step.cache_entries(dataset.registered.script):
        folder = Path(entry["exports"].get(dataset.registered.export) or "")
        is_usable = not entry["builtin"] and folder.is_absolute() and is_nonempty_folder(folder)
        if is_usable and ("_full" in entry["tags"] or len(os.listdir(folder)) >= dataset.records):
            return folder
    return None


def is_nonempty_folder(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and folder.is_dir() and any(folder.iterdir())


def _folders(step: CacheReader, tags: str, export: str) -> list[Path]:
    entries = (entry for entry in step.cache_entries(tags) if not entry["builtin"])
    return list(dict.fromkeys(Path(e["exports"].get(export) or e["folder"]) for e in entries))
