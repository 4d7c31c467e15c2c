"""What a sweep costs for each point, in bare Python start-ups.

Method: in a scratch home, sweep a script whose run.sh is `true` and which has one cached
dependency, over 200 and then 2,000 points, timing the whole command. The unit is the median of
40 runs of `python -c pass` with the same interpreter. The targets: at most 4 start-ups a point,
and at most 11 times as long for 10 times the points.

Usage: python benchmarks/sweep.py [POINTS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

META = """\
alias: {name}
uid: '{uid:016}'
automation_alias: script
automation_uid: 5b4e0237da074764
tags: [bench, {name}]
"""
SCRIPTS = {"tool": "cache: true", "point": "input_mapping: {n: N}\ndeps: [{tags: 'bench,tool'}]"}


def seconds(*arguments: str, home: str = "") -> float:
    env = {**os.environ, "MLC_REPOS": home}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def sweep_seconds(points: int) -> float:
    with tempfile.TemporaryDirectory() as home:
        for uid, (name, keys) in enumerate(SCRIPTS.items(), 1):
            folder = Path(home, "local", "script", name)
            folder.mkdir(parents=True)
            (folder / "meta.yaml").write_text(META.format(name=name, uid=uid) + keys)
            (folder / "run.sh").write_text("true\n")
        seconds("-m", "mlc", "run", "script", "bench,tool", home=home)
        sweep = ("experiment", "script", "bench,point", f"--exp.n=1:{points}")
        return seconds("-m", "mlc", *sweep, home=home)


def main(points: int = 200) -> None:
    unit = statistics.median(seconds("-c", "pass") for _ in range(40))
    small, large = sweep_seconds(points), sweep_seconds(10 * points)
    print(f"one Python start-up: {unit * 1000:.1f} ms")
    print(f"{'points':>8} {'seconds':>8} {'start-ups a point':>18}")
    for count, taken in ((points, small), (10 * points, large)):
        print(f"{count:>8,} {taken:>8.2f} {taken / count / unit:>18.2f}")
    print(f"10 times the points took {large / small:.1f} times as long")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
