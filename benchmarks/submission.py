"""Time our check and reports against MLCommons' checker and report, and on a tree ten times larger.

    python benchmarks/submission.py --results DIR --checkout DIR [--python PYTHON]

--results is a folder of systems, and --checkout is mlcommons/inference at the round's revision.
--python runs their two programs, and needs pandas and xlsxwriter.

The generator lays the results out once. The larger tree has ten copies of each system. Each side is
timed as whole processes, start-up included: `mlc run script` for ours, and submission_checker then
generate_final_report for theirs. The sides take turns, after one run each to warm the page cache,
and the table gives the medians. Every run must accept its tree.
"""

from __future__ import annotations

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from mlc_mlperf.submission.official import find_program

MLC = [sys.executable, "-m", "mlc", "run", "script", "--quiet"]
Command = tuple[list[str], Path]


def run(commands: list[Command]) -> tuple[float, float]:
    """Seconds on the clock and on the CPU."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, used = time.perf_counter(), cpu()
    for command, folder in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - started, cpu() - used


def lay_out(arguments: argparse.Namespace, scratch: Path, copies: int) -> Path:
    results, tree = scratch / f"results-{copies}", scratch / f"tree-{copies}"
    results.mkdir()
    for system in filter(Path.is_dir, arguments.results.resolve().iterdir()):
        for copy in range(copies):
            (results / f"{system.name}_{copy}").symlink_to(system)
    flags = [f"--results_dir={results}", f"--submission_dir={tree}", "--run_checker=no"]
    flags += [f"--version={arguments.version}", "--submitter=Example"]
    run([([*MLC, "--tags=generate,mlperf,inference,submission", *flags], scratch)])
    return tree


def ours(arguments: argparse.Namespace, tree: Path) -> list[Command]:
    flags = [f"--submission_dir={tree}", f"--version={arguments.version}"]
    return [([*MLC, "--tags=run,mlperf,inference,submission,checker", *flags], tree.parent)]


def theirs(arguments: argparse.Namespace, tree: Path) -> list[Command]:
    folder, program = find_program(arguments.checkout.resolve())
    summary = str(tree.parent / "theirs.csv")
    check = [*program, "--input", str(tree), "--version", arguments.version, "--csv", summary]
    report = [str(folder / "generate_final_report.py"), "--input", summary]
    report += ["--version", arguments.version.lstrip("v")]
    return [([arguments.python, *check], folder), ([arguments.python, *report], tree.parent)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--checkout", type=Path, required=True)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--version", default="v4.1")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["MLC_REPOS"] = f"{name}/home"
        # Neither side should pay for compiling its modules on every run.
        os.environ["PYTHONPYCACHEPREFIX"] = f"{name}/compiled"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        small, large = (lay_out(arguments, Path(name), copies) for copies in (1, 10))
        sides = {
            "MLCommons": theirs(arguments, small),
            "mlcrun": ours(arguments, small),
            "MLCommons, ten times the tree": theirs(arguments, large),
            "mlcrun, ten times the tree": ours(arguments, large),
        }
        turns = [[run(side) for side in sides.values()] for _ in range(arguments.runs + 1)][1:]
    wall, cpu = (
        [statistics.median(turn[side][kind] for turn in turns) for side in range(len(sides))]
        for kind in (0, 1)
    )
    rows = list(zip(sides, wall, cpu, strict=True))
    for label, top, bottom in (
        ("mlcrun / MLCommons (at most 0.5)", 1, 0),
        ("the same on the larger tree", 3, 2),
        ("mlcrun, larger / smaller (at most 11)", 3, 1),
    ):
        rows.append((label, wall[top] / wall[bottom], cpu[top] / cpu[bottom]))
    print(tabulate(rows, ["check and report", "wall s", "CPU s"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
