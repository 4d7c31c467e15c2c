"""The CPU time to read and rank a round's published results, against only decoding their JSON.

    python benchmarks/published.py summary_results.json[.xz]

Each side is a whole process, start-up included: `mlcr compare,mlperf --published=FILE`, which reads
every row and ranks every benchmark, and a Python that calls `json.load`. The sides take turns,
after one run each to warm the page cache, and the medians are given.
"""

from __future__ import annotations

import argparse
import json
import lzma
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 7
DECODE = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"


def cpu_seconds(command: list[str], home: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env={**os.environ, "MLC_REPOS": home}, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path)
    given = parser.parse_args().summary
    data = lzma.decompress(given.read_bytes()) if given.suffix == ".xz" else given.read_bytes()
    with tempfile.TemporaryDirectory() as home:
        summary = Path(home, "summary_results.json")
        summary.write_bytes(data)
        sides = [
            [
                sys.executable,
                "-m",
                "mlc",
                "run",
                "script",
                "compare,mlperf",
                f"--published={summary}",
            ],
            [sys.executable, "-c", DECODE, str(summary)],
        ]
        turns = [[cpu_seconds(command, home) for command in sides] for _ in range(RUNS + 1)]
    ours, plain = (statistics.median(times) for times in zip(*turns[1:], strict=True))
    print(
        f"{len(json.loads(data)):,} rows: {ours:.2f} s of CPU, {ours / plain:.1f} times json.load"
    )


if __name__ == "__main__":
    main()
