"""What the community library's scripts have left in the home: data, results and submissions."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf.benchmarks.assets import Dataset

_RESULTS = ("get,mlperf,inference,results,dir", "MLC_MLPERF_INFERENCE_RESULTS_DIR")
_SUBMISSIONS = ("get,mlperf,inference,submission,dir", "MLC_MLPERF_INFERENCE_SUBMISSION_DIR")


class CacheReader(Protocol):
    def cache_entries(self, tags: str, /) -> list[dict[str, Any]]: ...


def results_folders(step: CacheReader, run_style: str) -> list[Path]:
    """The folders that hold their runs of an execution mode, newest first."""
    folders = (folder / f"{run_style}_results" for folder in _folders(step, *_RESULTS))
    return [folder for folder in folders if is_nonempty_folder(folder)]


def submission_trees(step: CacheReader) -> list[Path]:
    return [
        folder
        for folder in _folders(step, *_SUBMISSIONS)
        if any(is_nonempty_folder(folder / division) for division in ("closed", "open", "network"))
    ]


def registered_copy(step: CacheReader, dataset: Dataset | None) -> Path | None:
    """A folder with a file for each record, which `--input=FOLDER` or a download registered."""
    if not (dataset and dataset.registered):
        return None
    for entry in step.cache_entries(dataset.registered.script):
        folder = Path(entry["exports"].get(dataset.registered.export) or "")
        is_there = not entry["builtin"] and folder.is_absolute() and is_nonempty_folder(folder)
        if is_there and ("_full" in entry["tags"] or len(os.listdir(folder)) >= dataset.records):
            return folder
    return None


def is_nonempty_folder(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and folder.is_dir() and any(folder.iterdir())


def _folders(step: CacheReader, tags: str, export: str) -> list[Path]:
    entries = (entry for entry in step.cache_entries(tags) if not entry["builtin"])
    return list(dict.fromkeys(Path(e["exports"].get(export) or e["folder"]) for e in entries))
