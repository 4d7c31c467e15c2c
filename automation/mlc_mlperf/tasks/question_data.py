"""Checks the data sets of the benchmarks that answer SQuAD's questions."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.tasks.datasets import read_questions


def count_records(path: Path) -> int:
    """Count the questions. Each becomes one or more samples."""
    return len(read_questions(path))
