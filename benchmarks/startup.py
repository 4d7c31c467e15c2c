"""Time and memory from the main command to the start of the harness, with everything cached.

Method: the command runs with `--rerun` in a home that `--prefetch` has filled, under a hook on
Python's `os.posix_spawn` audit event. When the engine is about to start the harness, the hook
prints its peak resident memory and ends the process, so the wall time is all the engine's. The peer
is `python -c pass` on the same interpreter. The two take turns, and medians are compared.

Usage: python benchmarks/startup.py [--runs N]. MLC_TEST_HOME names a home to reuse; without it the
first step downloads PyTorch and the trial model into a temporary one.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

from tabulate import tabulate

REQUEST = ["run", "script", "--tags=run-mlperf,inference", "--model=gptj-99"]
UP_TO_THE_HARNESS = """
import os, resource, sys

def stop_at_harness(event, args):
    if event == "os.posix_spawn" and "mlc_mlperf.harness" in args[1]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        os.write(1, b"%d" % (peak if sys.platform == "darwin" else peak * 1024))
        os._exit(0)

sys.addaudithook(stop_at_harness)
from mlc.cli.main import main
main(sys.argv[1:])
sys.exit("the harness was never started")
"""


def timed(argv: list[str], env: dict[str, str]) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *argv], env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "MLC_REPOS": os.environ.get("MLC_TEST_HOME", f"{scratch}/home")}
        request = [*REQUEST, f"--results_dir={scratch}/results"]
        timed(["-m", "mlc", *request, "--prefetch"], env)
        engine = ["-c", UP_TO_THE_HARNESS, *request, "--rerun"]
        timed(engine, env)  # stages the harness and fills the file cache
        pairs = [(timed(["-c", "pass"], env)[0], *timed(engine, env)) for _ in range(runs)]
    bare, ours, peak = (
        statistics.median(map(float, column)) for column in zip(*pairs, strict=True)
    )
    rows = [
        ["python -c pass", f"{bare * 1000:.0f}", "1.0", ""],
        [
            "the main command, to the harness",
            f"{ours * 1000:.0f}",
            f"{ours / bare:.1f}",
            f"{peak / 1e6:.0f}",
        ],
        ["target", "", "20", "60"],
    ]
    print(tabulate(rows, ["", "ms", "start-ups", "peak MB"], disable_numparse=True))


if __name__ == "__main__":
    main()
