"""What checking 50,000 exported files adds to a cache hit, against `find` on the same files.

Usage: python benchmarks/exported_files.py

`find` is asked for sizes and times, which are what the check compares. The figures are CPU-seconds,
the median of 7 rounds in which the commands take turns.
"""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FILES, ROUNDS = 50_000, 7
META = """
alias: many
uid: "aaaaaaaaaaaaaaaa"
automation_alias: script
automation_uid: 5b4e0237da074764
tags: [many]
cache: true
input_mapping: {count: COUNT}
new_env_keys: [FOLDER]
"""
RUN = """
mkdir files
seq -f files/%g "$COUNT" | xargs touch
echo "FOLDER=$PWD/files" > tmp-run-env.out
"""


def cpu_seconds(command: list[str], env: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        (script := Path(home, "local/script/many")).mkdir(parents=True)
        (script / "meta.yaml").write_text(META)
        (script / "run.sh").write_text(RUN)
        env = {**os.environ, "MLC_REPOS": home}
        run = [str(Path(sys.executable).with_name("mlcr")), "many", "--silent"]
        commands = {
            "many": [*run, f"--count={FILES}"],
            "one": [*run, "--count=1"],
            "find": ["find", f"{home}/local/cache", "-printf", "%s %T@ %C@\n"],
        }
        rounds = [{n: cpu_seconds(c, env) for n, c in commands.items()} for _ in range(ROUNDS + 1)]
    many, one, find = (statistics.median(row[name] for row in rounds[1:]) for name in commands)
    print(f"check {many - one:.3f} s, find {find:.3f} s, ratio {(many - one) / find:.2f}")


if __name__ == "__main__":
    main()
