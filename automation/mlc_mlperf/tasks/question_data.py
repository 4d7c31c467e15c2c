"""The data code of the benchmarks that answer SQuAD's questions."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.tasks.datasets import read_questions


def count_records(path: Path) -> int:
    """Questions, of which each makes one window or more."""
    return len(read_questions(path))
