"""Quick looks at this machine, which a failure rule can ask for to back up its finding."""

from __future__ import annotations

import glob
import os
import platform
import resource
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from mlc import gpus, memory
from mlc.home import Home
from mlc.units import format_size


def gpu_memory(home: Home) -> list[str]:
    cards = gpus.query("--query-gpu=index,memory.free,memory.total")
    holders = gpus.query("--query-compute-apps=pid,used_memory,process_name")
    return [f"GPU {i} now has {free} of {total} MiB free" for i, free, total in cards] + [
        f"process {pid} ({name}) holds {used} MiB" for pid, used, name in holders
    ]


def gpu_versions(home: Home) -> list[str]:
    cards = gpus.survey().gpus
    return sorted(
        {
            f"{gpu.name} has driver {gpu.driver}, compute capability {gpu.capability or 'unknown'}"
            for gpu in cards
        }
    )


def gpu_visibility(home: Home) -> list[str]:
    seen = gpus.survey()
    variable = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [
        f"here, {seen.problem or f'nvidia-smi shows {len(seen.gpus)} usable GPU(s)'}",
        "CUDA_VISIBLE_DEVICES is " + ("not set" if variable is None else f"`{variable}`"),
    ]


def cuda_libraries(home: Home) -> list[str]:
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    libraries = {
        os.path.realpath(path)
        for folder in folders
        for name in ("cublas", "cudart", "cudnn", "nvinfer")
        for path in glob.glob(f"{glob.escape(folder)}/lib{name}.so*")
    }
    return gpu_memory(home) + [f"on LD_LIBRARY_PATH: {path}" for path in sorted(libraries)]


def host_memory(home: Home) -> list[str]:
    facts = [f"{format_size(memory.available())} of memory is free now"]
    if (kills := memory.out_of_memory_kills()) is not None:
        facts.append(f"this cgroup has had {kills} out-of-memory kill(s)")
    return facts


def existing_parent(path: str) -> Path:
    """The path itself, or the folder that it would be made in."""
    return next(folder for folder in (Path(path), *Path(path).parents) if folder.exists())


def disk(home: Home) -> list[str]:
    facts = []
    for place in (home.root, tempfile.gettempdir(), *glob.glob("/dev/shm")):
        folder = existing_parent(place)
        counts = os.statvfs(folder)
        inodes = " and no inodes" if counts.f_files and not counts.f_favail else ""
        facts.append(f"{place} has {format_size(shutil.disk_usage(folder).free)} free{inodes}")
    return facts


def limits(home: Home) -> list[str]:
    kinds = {"nofile": resource.RLIMIT_NOFILE, "memlock": resource.RLIMIT_MEMLOCK}
    soft = {name: resource.getrlimit(kind)[0] for name, kind in kinds.items()}
    return [
        f"{name} is {'unlimited' if value == resource.RLIM_INFINITY else value}"
        for name, value in soft.items()
    ]


def cpu(home: Home) -> list[str]:
    flags = Path("/proc/cpuinfo").read_text().split() if os.path.exists("/proc/cpuinfo") else []
    wide = [flag for flag in ("avx", "avx2", "avx512f", "amx_tile") if flag in flags]
    return [f"this CPU is {platform.machine()}" + (f" with {', '.join(wide)}" if wide else "")]


LOOKS: dict[str, Callable[[Home], list[str]]] = {
    look.__name__: look
    for look in (
        gpu_memory,
        gpu_versions,
        gpu_visibility,
        cuda_libraries,
        host_memory,
        disk,
        limits,
        cpu,
    )
}
