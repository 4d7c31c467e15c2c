"""The memory that this process may still take, within a container's or a job's limit."""

from __future__ import annotations

import resource
from collections.abc import Iterator
from pathlib import Path

from mlc.basics.host import linux_memory

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# The limit's file, the usage's file, and the counter of cached files that can be dropped.
VERSIONS = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def available() -> int:
    room = [_available_on_the_host()]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        room.append(address_space)  # `ulimit -v`
    for group in _groups():
        for limit_file, usage_file, droppable in VERSIONS:
            limit, usage = _text(group / limit_file), _text(group / usage_file)
            if limit.isdecimal() and usage.isdecimal():
                cached = _counters(group / "memory.stat").get(droppable, 0)
                room.append(max(0, int(limit) - int(usage) + cached))
    return min(room)


def _available_on_the_host() -> int:
    """Linux's figure is read directly, because every run asks and psutil is slow to import."""
    if (free := linux_memory("MemAvailable")) is not None:
        return free
    import psutil

    return int(psutil.virtual_memory().available)


def out_of_memory_kills() -> int | None:
    """How often the kernel has killed a process of this cgroup, where it keeps count."""
    files = (g / name for g in _groups() for name in ("memory.events", "memory.oom_control"))
    return next((c["oom_kill"] for c in map(_counters, files) if "oom_kill" in c), None)


def _groups() -> Iterator[Path]:
    """Our cgroup's folder, then its ancestors, whose limits bind it too."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (own, *own.parents))


def _counters(path: Path) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, _text(path).splitlines())}


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
