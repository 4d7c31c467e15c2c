"""The facts about this machine that go into each row."""

from __future__ import annotations

import os
import platform
from contextlib import suppress
from typing import Any

import psutil

from mlc.basics.host import describe_cpu
from mlc.gpus import survey


def describe_machine() -> dict[str, Any]:
    gpus = survey().gpus
    return {
        "host": os.environ.get("SLURMD_NODENAME") or platform.node(),
        "os": _os_name(),
        "cpu": describe_cpu().get("MLC_HOST_CPU_MODEL_NAME", ""),
        "cpus": _usable_cpus(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "gpu": ", ".join(dict.fromkeys(gpu.name for gpu in gpus)),
        "gpus": len(gpus),
        **({"gpu_memory_gib": gpus[0].memory_gib, "gpu_driver": gpus[0].driver} if gpus else {}),
        "python": platform.python_version(),
    }


def _os_name() -> str:
    kernel = f"{platform.system()} {platform.release()} {platform.machine()}"
    with suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']}, {kernel}"
    return kernel


def _usable_cpus() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
