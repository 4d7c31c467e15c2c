"""The script repos that the benchmark generates, and the traces that their steps must leave."""

from __future__ import annotations

import hashlib
import math
import os
import random
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

Meta = dict[str, Any]

# (quantile, bytes) of the meta.yaml files in mlcommons/mlperf-automations.
META_SIZES = [(0.0, 200), (0.1, 444), (0.5, 1363), (0.9, 5300), (0.98, 14000), (1.0, 66000)]
LAYERS, WIDTH = 6, 10
NODES = LAYERS * WIDTH
GROWTH = 10
SLEEPERS, SLEEP_SECONDS = 8, 0.5
MODULUS = 1_000_003


@dataclass(frozen=True)
class Plan:
    library: int  # scripts in the library
    largest: int  # bytes to which a meta.yaml is padded at most
    rounds: int  # samples wanted of each workload
    patience: float  # seconds on one workload after which a slow executable gets no more samples
    cap: float  # seconds allowed to one command
    total: float  # seconds allowed to the whole run


FULL = Plan(library=400, largest=66000, rounds=7, patience=20, cap=180, total=math.inf)
QUICK = Plan(library=100, largest=1000, rounds=3, patience=1.5, cap=30, total=43)


def meta_sizes(count: int, largest: int) -> list[int]:
    """Return `count` file sizes spread like the real ones, in a fixed shuffled order."""
    sizes = []
    for index in range(count):
        quantile = (index + 0.5) / count
        for (low, small), (high, large) in pairwise(META_SIZES):
            if low <= quantile < high:
                sizes.append(round(small * (large / small) ** ((quantile - low) / (high - low))))
    random.Random(0).shuffle(sizes)
    return [min(size, largest) for size in sizes]


def to_yaml(meta: Meta) -> str:
    return yaml.dump(meta, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)


def uid(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def tags(name: str) -> str:
    return f"zbench,zbench-{name}"


def unused_variation(index: int) -> Meta:
    return {
        "group": f"option-group-{index // 4}",
        "env": {f"ZB_OPTION_{index}_NAME": f"option-{index}", f"ZB_OPTION_{index}_ON": "yes"},
        "deps": [{"tags": tags("never"), "names": [f"option-dependency-{index}"]}],
    }


def write_script(repo: Path, name: str, meta: Meta, body: str, size: int = 0) -> None:
    """Write one script, padding its meta.yaml to about `size` bytes with unused variations."""
    meta = {
        "alias": f"zbench-{name}",
        "uid": uid(name),
        "automation_alias": "script",
        "automation_uid": "5b4e0237da074764",
        "tags": tags(name).split(","),
        **meta,
    }
    each = len(to_yaml({"variations": {"option-10": unused_variation(10)}})) - len("variations:\n")
    for index in range(round((size - len(to_yaml(meta))) / each)):
        meta.setdefault("variations", {})[f"option-{index}"] = unused_variation(index)
    folder = repo / "script" / meta["alias"]
    folder.mkdir(parents=True)
    an_hour_ago = time.time() - 3600
    for file, text in (("meta.yaml", to_yaml(meta)), ("run.sh", f"#!/bin/bash\n{body}\n")):
        (folder / file).write_text(text)
        os.utime(folder / file, (an_hour_ago, an_hour_ago))


def record(repo: Path, words: str) -> str:
    """Return the shell line by which a step proves that it ran."""
    return f'echo "{words}" >> "{repo.parent / "trace"}"'


def write_library(repo: Path, plan: Plan) -> None:
    # Two more scripts make up the count: `single` below, and the site's `marker`.
    for index, size in enumerate(meta_sizes(plan.library - 2, plan.largest)):
        write_script(repo, f"lib{index:04}", {"cache": True}, record(repo, "unwanted"), size)
    body = [
        'token="token-$RANDOM-$RANDOM"',
        'echo "ZB_RESULT=$token" > tmp-run-env.out',
        record(repo, "$token"),
    ]
    meta = {"cache": True, "new_env_keys": ["ZB_RESULT"]}
    write_script(repo, "single", meta, "\n".join(body), 1363)


def node_name(graph: int, node: int) -> str:
    return f"g{graph}n{node:02}"


def node_key(graph: int, node: int) -> str:
    return f"ZB_G{graph}N{node:02}"


def node_inputs(node: int) -> list[int]:
    """Return two nodes of the layer below; neighbours share one, which makes the diamonds."""
    layer, column = divmod(node, WIDTH)
    return [(layer - 1) * WIDTH + (column + step) % WIDTH for step in (0, 1)] if layer else []


def node_dep(graph: int, node: int) -> Meta:
    dep: Meta = {"tags": tags(node_name(graph, node)) + (",_int8" if node % 2 else "")}
    if node % 3 == 0:
        dep["enable_if_env"] = {"ZB_MODE": ["full"]}
    return dep


def node_values() -> list[int]:
    """Return what each node computes from its variation and its inputs."""
    values: list[int] = []
    for node in range(NODES):
        inputs = sum(values[other] for other in node_inputs(node))
        values.append((31 * inputs + node + (8 if node % 2 else 32)) % MODULUS)
    return values


def write_graph(repo: Path, graph: int, plan: Plan) -> None:
    for node, size in enumerate(meta_sizes(NODES, plan.largest)):
        name, key = node_name(graph, node), node_key(graph, node)
        deps = [node_dep(graph, other) for other in node_inputs(node)]
        deps.append({"tags": tags("never"), "skip_if_env": {"ZB_MODE": ["full"]}})
        meta = {
            "cache": True,
            "new_env_keys": [key],
            "deps": deps,
            "variations": {
                "fp32": {"group": "precision", "default": True, "env": {f"{key}_BITS": "32"}},
                "int8": {"group": "precision", "env": {f"{key}_BITS": "8"}},
            },
        }
        inputs = " + ".join(f"${node_key(graph, other)}" for other in node_inputs(node)) or "0"
        body = [
            f"value=$(( (31 * ({inputs}) + {node} + ${key}_BITS) % {MODULUS} ))",
            f'echo "{key}=$value" > tmp-run-env.out',
            record(repo, f"{name} $value"),
        ]
        write_script(repo, name, meta, "\n".join(body), size)
    root = {
        "env": {"ZB_MODE": "full"},
        "deps": [node_dep(graph, node) for node in reversed(range(NODES))],
    }
    values = " ".join(f"${node_key(graph, node)}" for node in range(NODES))
    write_script(repo, f"root{graph}", root, record(repo, f"root{graph} {values}"))


def write_graphs(repo: Path, count: int, plan: Plan) -> None:
    for graph in range(count):
        write_graph(repo, graph, plan)
    write_script(repo, "never", {}, record(repo, "unwanted"))
    deps = [{"tags": tags(f"root{graph}")} for graph in range(count)]
    write_script(repo, "all", {"deps": deps}, record(repo, "all"))


def graph_trace(count: int, cold: bool) -> list[str]:
    values = node_values()
    lines = [" ".join([f"root{graph}", *map(str, values)]) for graph in range(count)]
    if cold:
        lines += [f"{node_name(g, n)} {v}" for g in range(count) for n, v in enumerate(values)]
    return [*lines, "all"] if count > 1 else lines


def write_sleepers(repo: Path) -> None:
    for index in range(SLEEPERS):
        meta = {"cache": True, "parallel_safe": True, "new_env_keys": [f"ZB_SLEPT{index}"]}
        body = [
            f"sleep {SLEEP_SECONDS}",
            f'echo "ZB_SLEPT{index}={index}" > tmp-run-env.out',
            record(repo, f"sleeper{index}"),
        ]
        write_script(repo, f"sleeper{index}", meta, "\n".join(body))
    deps = [{"tags": tags(f"sleeper{index}")} for index in range(SLEEPERS)]
    values = "".join(f"$ZB_SLEPT{index}" for index in range(SLEEPERS))
    write_script(repo, "waiter", {"deps": deps}, record(repo, f"waiter {values}"))


def write_sealed(repo: Path, reach: int) -> None:
    """Write a row of cached sealed scripts, each depending on the next `reach` of them."""
    for node in range(NODES):
        below = range(node + 1, min(node + 1 + reach, NODES))
        deps = [{"tags": tags(f"sealed{other}")} for other in below]
        meta = {"sealed": True, "cache": True, "deps": deps}
        write_script(repo, f"sealed{node}", meta, record(repo, f"sealed{node}"))
