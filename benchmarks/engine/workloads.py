"""Each workload prepares what it needs and returns one checked sample."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from repos import (
    FULL,
    GROWTH,
    NODES,
    SLEEP_SECONDS,
    SLEEPERS,
    graph_trace,
    write_graphs,
    write_library,
    write_sealed,
    write_sleepers,
)
from sites import Engine, Sample, Site, expect, timed


def library(engine: Engine) -> Site:
    return engine.site("library", lambda repo: write_library(repo, engine.plan))


def graphs(engine: Engine, count: int) -> Site:
    return engine.site(f"graphs{count}", lambda repo: write_graphs(repo, count, engine.plan))


def find(engine: Engine) -> Sample:
    return library(engine).find("single")


def cached(engine: Engine) -> Sample:
    site = library(engine)
    if not site.token:
        site.run("single", None)
        expect(len(site.trace()) == 1, "the first run did not execute the step once")
        site.token = site.trace()[0]
    sample = site.run("single", [], "-j")
    expect(site.token in sample.output, "-j did not print the cached result")
    return sample


def cold(engine: Engine, count: int) -> Sample:
    site = graphs(engine, count)
    if site.runs:
        site.reset()
    return site.run("all" if count > 1 else "root0", graph_trace(count, cold=True))


def warm(engine: Engine, count: int, used: int) -> Sample:
    """Run `used` graphs again out of the `count` that are installed and cached."""
    site = graphs(engine, count)
    if not site.runs:
        cold(engine, count)
    if site.runs == 1:  # Lets the executable index its new cache entries.
        site.run("root0", graph_trace(1, cold=False))
    return site.run("all" if used > 1 else "root0", graph_trace(used, cold=False))


def parallel(engine: Engine) -> Sample:
    site = engine.site("sleepers", write_sleepers)
    if site.runs:
        site.reset()
    digits = "".join(map(str, range(SLEEPERS)))
    sample = site.run("waiter", [f"sleeper{digit}" for digit in digits] + [f"waiter {digits}"])
    expect(sample.wall >= SLEEP_SECONDS, "the steps did not sleep")
    return sample


def sealed(engine: Engine, reach: int) -> Sample:
    site = engine.site(f"sealed{reach}", lambda repo: write_sealed(repo, reach))
    if not site.runs:
        site.run("sealed0", [f"sealed{node}" for node in range(NODES)])
    return site.run("sealed0", [])


def floor(engine: Engine, command: list[str], times: int) -> Sample:
    samples = [timed(command, engine.root, dict(os.environ), FULL.cap) for _ in range(times)]
    return Sample(sum(each.wall for each in samples), sum(each.cpu for each in samples))


def python_floor(engine: Engine) -> Sample:
    """Start the Python that sits beside the executable, or else this one."""
    beside = Path(engine.path).with_name("python")
    return floor(engine, [str(beside) if beside.exists() else sys.executable, "-c", "pass"], 1)


@dataclass(frozen=True)
class Workload:
    sample: Callable[[Engine], Sample]
    floor: Callable[[Engine], Sample]
    floor_name: str
    for_peer: bool = True


bash_floor = partial(floor, command=["bash", "-c", "true"], times=NODES + 1)
step_floor = partial(floor, command=["bash", "-c", f"sleep {SLEEP_SECONDS}"], times=1)
graph_cold, graph_warm = partial(cold, count=1), partial(warm, count=1, used=1)

WORKLOADS = {
    "find": Workload(find, python_floor, "Python's start"),
    "cached": Workload(cached, python_floor, "Python's start"),
    "graph-cold": Workload(graph_cold, bash_floor, f"{NODES + 1} starts of bash"),
    "graph-warm": Workload(graph_warm, python_floor, "Python's start"),
    "growth-cold": Workload(partial(cold, count=GROWTH), graph_cold, "graph-cold"),
    "growth-warm": Workload(partial(warm, count=GROWTH, used=GROWTH), graph_warm, "graph-warm"),
    "growth-same": Workload(partial(warm, count=GROWTH, used=1), graph_warm, "graph-warm"),
    "parallel": Workload(parallel, step_floor, "one step"),
    "sealed": Workload(
        partial(sealed, reach=2), partial(sealed, reach=1), "a chain", for_peer=False
    ),
}
