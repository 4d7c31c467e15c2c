"""What this process may use of the machine, and what it has used."""

from __future__ import annotations

import os
import resource
import sys


def cores_for_each(workers: int) -> int:
    """An equal share of the cores that a container or a scheduler has granted."""
    granted = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (granted or 1) // workers)


def peak_memory_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
