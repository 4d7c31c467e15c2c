"""Makes GPT-J's cnn_eval.json from the hub's Parquet file: `python -m THIS SOURCE TARGET`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from mlc_mlperf.tasks.datasets import DEFAULT_INSTRUCTION


def convert(source: Path, target: Path) -> None:
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(source, columns=["article", "highlights"]).to_pylist()
    articles = [
        {"instruction": DEFAULT_INSTRUCTION, "input": row["article"], "output": row["highlights"]}
        for row in rows
    ]
    target.write_text(json.dumps(articles, indent=4, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
