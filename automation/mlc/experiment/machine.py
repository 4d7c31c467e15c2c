"""The facts about this machine that go into each row."""

from __future__ import annotations

import os
import platform
from contextlib import suppress

import psutil

from mlc.basics.host import describe_cpu
from mlc.experiment.store import Environment
from mlc.gpus import survey


def describe_machine() -> Environment:
    gpus = survey().gpus
    machine: Environment = {
        "host": os.environ.get("SLURMD_NODENAME") or platform.node(),
        "os": _os_name(),
        "cpu": describe_cpu().get("MLC_HOST_CPU_MODEL_NAME", ""),
        "cpus": _usable_cpus(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "gpu": ", ".join(dict.fromkeys(gpu.name for gpu in gpus)),
        "gpus": len(gpus),
    }
    if gpus:
        machine |= {"gpu_memory_gib": gpus[0].memory_gib, "gpu_driver": gpus[0].driver}
    machine["python"] = platform.python_version()
    return machine


def _os_name() -> str:
    kernel = f"{platform.system()} {platform.release()} {platform.machine()}"
    with suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {kernel}"
    return kernel


def _usable_cpus() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
