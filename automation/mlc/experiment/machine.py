"""The facts about this machine that go into each row."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from mlc.gpus import survey


def describe_machine() -> dict[str, Any]:
    gpus = survey().gpus
    return {
        "host": os.environ.get("SLURMD_NODENAME") or platform.node(),
        "os": _os_name(),
        "cpu": _cpu_name(),
        "cpus": len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count(),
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


def _cpu_name() -> str:
    with suppress(OSError):
        if platform.system() == "Darwin":
            ask = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.run(ask, capture_output=True, text=True).stdout.strip()
        if named := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return named[1]
    return platform.machine()
