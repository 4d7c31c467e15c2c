"""The CPUs that this process may use, and its peak memory."""

from __future__ import annotations

import math
import os
import resource
import sys
from pathlib import Path

ROOT = Path("/")


def granted_cpus() -> list[int]:
    """Return the logical CPUs that `taskset`, a container or a scheduler allows this process."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def cpu_quota() -> float | None:
    """Return the cgroup's CPU limit, in CPUs. None if it is no lower than the granted CPUs."""
    quotas = []
    for line in _read_or_empty(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        own = Path(path.lstrip("/"))
        for group in (ROOT / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents)):
            version_1 = [
                _read_or_empty(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")
            ]
            quota, period = _read_or_empty(group / "cpu.max").split() or version_1
            if quota.isdecimal() and period.isdecimal():
                quotas.append(int(quota) / int(period))
    return min((quota for quota in quotas if quota < len(granted_cpus())), default=None)


def cores_for_each(workers: int) -> int:
    """Divide the granted cores equally among `workers`; each gets at least one."""
    return max(1, math.ceil(cpu_quota() or len(granted_cpus())) // workers)


def granted_processors() -> tuple[int, int] | None:
    """Return the granted sockets and physical cores per socket; None for the whole machine."""
    cpus, quota = granted_cpus(), cpu_quota()
    if not quota and len(cpus) >= (os.cpu_count() or 0):
        return None
    folders = [ROOT / f"sys/devices/system/cpu/cpu{number}/topology" for number in cpus]
    cores = len({_read_or_empty(folder / "thread_siblings_list") or folder for folder in folders})
    sockets = len({_read_or_empty(folder / "physical_package_id") for folder in folders})
    cores = min(cores, math.ceil(quota or cores))
    return (1, cores) if cores % sockets else (sockets, cores // sockets)


def peak_memory_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _read_or_empty(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
