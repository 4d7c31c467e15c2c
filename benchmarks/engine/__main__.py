"""Time an `mlc` executable on generated script repos, alone or against a peer.

Usage: python benchmarks/engine --mlc PATH [--peer PATH]

Workloads (--only takes a name or a prefix, and may be repeated):

  find         `find script` in a library of 400 scripts
  cached       a cached script of that library, run again
  graph-cold   60 cached scripts (diamonds, variations, conditions), cache empty
  graph-warm   the same again: only the uncached root has work to do
  growth-cold  ten such graphs under one root, cache empty
  growth-warm  the same again
  growth-same  graph-warm's command among 10x the scripts and cache entries
  parallel     8 independent cached `parallel_safe` deps that each sleep 0.5 s
  sealed       60 cached sealed scripts, each depending on the next two (not for the peer)

Each workload has a floor, such as `python -c pass`. The floor and the executables
take turns in every round, so that a machine whose speed drifts slows them alike.

Every run is checked against a trace that the steps write, so an executable that
skips work fails. Registering and indexing a repo are not timed. CPU seconds
include child processes. A ratio is peer / mlc: above 1, mlc is the faster.
The exit status is 1 if any check fails or if mlc is over the time cap.
Needs Python 3.11 or later, and PyYAML.

--quick has 100 scripts in the library, small meta files, fewer samples and no
growth, so its figures do not compare with a full run's. On a busy machine it
shows "over cap" rather than run past 45 seconds.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from repos import FULL, QUICK, Plan
from sites import Engine, OverCap, Sample, WrongResult
from workloads import WORKLOADS, Workload

MLC_RESERVE = 8  # closing seconds of a --quick run that a slow peer may not use


@dataclass
class Series:
    samples: list[Sample] = field(default_factory=list)
    spent: float = 0.0
    over_cap: bool = False
    error: str = ""

    def summary(self) -> dict[str, Any]:
        if self.error:
            return {"status": "failed", "error": self.error}
        if not self.samples:
            return {"status": "over cap"}
        return {
            "status": "ok",
            "wall": round(statistics.median(sample.wall for sample in self.samples), 4),
            "cpu": round(statistics.median(sample.cpu for sample in self.samples), 4),
            "samples": len(self.samples),
        }


def measure(workload: Workload, engines: dict[str, Engine], plan: Plan) -> dict[str, Any]:
    """Sample the floor and the executables in turn, reversing their order each round."""
    turns = {"floor": partial(workload.floor, engines["mlc"])}
    for role, engine in engines.items():
        if role == "mlc" or workload.for_peer:
            turns[role] = partial(workload.sample, engine)
    series = {role: Series() for role in turns}
    for number in range(plan.rounds):
        for role in sorted(turns, reverse=number % 2 == 1):
            this = series[role]
            if this.error or this.over_cap or this.spent > plan.patience:
                continue
            try:
                this.samples.append(turns[role]())
                this.spent += this.samples[-1].wall
            except OverCap:
                this.over_cap = True
            except WrongResult as problem:
                this.error = str(problem)
    row: dict[str, Any] = {role: this.summary() for role, this in series.items()}
    row["floor"]["name"] = workload.floor_name
    for name, above, below in (("ratio", "peer", "mlc"), ("floors", "mlc", "floor")):
        if all(role in row and row[role]["status"] == "ok" for role in (above, below)):
            row[name] = {
                clock: round(row[above][clock] / max(row[below][clock], 1e-4), 2)
                for clock in ("wall", "cpu")
            }
    return row


def print_row(name: str, row: dict[str, Any], with_peer: bool) -> None:
    line = f"{name:<13}"
    for role in ("mlc", "peer") if with_peer else ("mlc",):
        side = row.get(role, {"status": "-"})
        if side["status"] == "ok":
            line += f"{side['wall']:>11.3f}{side['cpu']:>10.3f}{side['samples']:>3}"
        else:
            line += f"{side['status']:>21}   "
    if "ratio" in row:
        line += f"{row['ratio']['wall']:>12.2f}{row['ratio']['cpu']:>11.2f}"
    elif with_peer:
        line += " " * 23
    if "floors" in row:
        line += (
            f"  {row['floors']['wall']:.2f} x {row['floor']['name']} ({row['floor']['wall']:.3f})"
        )
    print(line.rstrip(), flush=True)
    for role in ("mlc", "peer", "floor"):
        if "error" in row.get(role, {}):
            print(f"  {role}: {row[role]['error']}", flush=True)


def leave_network() -> None:
    """Restart without a network where that is possible: mlcflow may try to reach GitHub."""
    if os.environ.get("ZBENCH_OFFLINE"):
        return
    for prefix in (["unshare", "-n"], ["unshare", "-rn"]) if shutil.which("unshare") else ():
        if subprocess.run([*prefix, "true"], stderr=subprocess.DEVNULL).returncode == 0:
            env = {**os.environ, "ZBENCH_OFFLINE": "1"}
            os.execvpe(prefix[0], [*prefix, sys.executable, *sys.argv], env)
    print("warning: unshare is not usable, so the network stays reachable", file=sys.stderr)


def executable(text: str) -> str:
    path = shutil.which(text)
    if path is None:
        raise argparse.ArgumentTypeError(f"not an executable: {text}")
    return os.path.abspath(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--mlc", required=True, type=executable, metavar="PATH")
    parser.add_argument("--peer", type=executable, metavar="PATH")
    parser.add_argument(
        "--peer-automation",
        type=Path,
        metavar="DIR",
        help="the automation/ folder of mlperf-automations, which mlcflow before 1.3 needs",
    )
    parser.add_argument("--quick", action="store_true", help="end within 45 seconds")
    parser.add_argument("--cap", type=float, metavar="SECONDS", help="time allowed to one command")
    parser.add_argument("--rounds", type=int, metavar="N", help="samples of each workload")
    parser.add_argument("--only", action="append", default=[], metavar="NAME")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    for prefix in args.only:
        if not any(name.startswith(prefix) for name in WORKLOADS):
            parser.error(f"no workload {prefix!r}; choose from {', '.join(WORKLOADS)}")
    return args


def main() -> int:
    args = parse_arguments()
    leave_network()
    plan = QUICK if args.quick else FULL
    plan = replace(plan, cap=args.cap or plan.cap, rounds=args.rounds or plan.rounds)
    deadline = time.monotonic() + plan.total
    if args.only:
        names = [name for name in WORKLOADS if name.startswith(tuple(args.only))]
    else:
        names = [name for name in WORKLOADS if not (args.quick and name.startswith("growth"))]
    if not args.json:
        print(f"median seconds; library of {plan.library} scripts")
        peer_columns = "  peer wall  peer cpu  n  wall ratio  cpu ratio" if args.peer else ""
        print(f"workload        mlc wall   mlc cpu  n{peer_columns}  mlc / floor", flush=True)
    rows = {}
    with tempfile.TemporaryDirectory(prefix="zbench-") as scratch:
        engines = {"mlc": Engine(args.mlc, Path(scratch, "a"), plan, deadline)}
        if args.peer:
            engines["peer"] = Engine(
                args.peer, Path(scratch, "b"), plan, deadline - MLC_RESERVE, args.peer_automation
            )
        for engine in engines.values():
            engine.root.mkdir()
        for name in names:
            rows[name] = measure(WORKLOADS[name], engines, plan)
            if not args.json:
                print_row(name, rows[name], bool(args.peer))
    if args.json:
        print(json.dumps({"library": plan.library, "workloads": rows}, indent=2))
    failed = any("floors" not in row or "error" in row.get("peer", {}) for row in rows.values())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
