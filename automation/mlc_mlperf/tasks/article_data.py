"""Checks and prepares the data sets of the benchmarks that summarise articles."""

from __future__ import annotations

import json
from pathlib import Path

from mlc_mlperf.api import DataSource
from mlc_mlperf.tasks.datasets import DEFAULT_INSTRUCTION, read_articles


def count_records(path: Path) -> int:
    return len(read_articles(path))


def prepare(source: DataSource) -> Path:
    """Make GPT-J's cnn_eval.json from the hub's Parquet file."""
    if source.path.suffix.lower() != ".parquet":
        return source.path
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(source.path, columns=["article", "highlights"]).to_pylist()
    articles = [
        {"instruction": DEFAULT_INSTRUCTION, "input": row["article"], "output": row["highlights"]}
        for row in rows
    ]
    target = source.folder / "cnn_eval.json"
    target.write_text(json.dumps(articles, indent=4, ensure_ascii=False), encoding="utf-8")
    return target
