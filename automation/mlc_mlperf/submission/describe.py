"""Describing the machine that this process runs on, for a system_meta.json."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlc_mlperf.files import write_json
from mlc_mlperf.submission.files import read_object

# For a field that must not be empty and that only a person can fill. The checker warns of it.
NOT_DETECTED = "not detected"
DESCRIPTION = "system_meta.json"
GIB = 1 << 30


def describe_system(
    *,
    system_name: str = "",
    framework: str = "",
    software: str = "",
    gpus: Mapping[str, Any] | None = None,
    storage: Path = Path("/"),
    root: Path = Path("/"),
) -> dict[str, str]:
    """`gpus` (count, name, memory_gib, driver) is given only if the run uses them.

    `storage` is any path on the disk to describe, and `root` the folder that holds /proc and /sys.
    """
    stack = [software or f"Python {platform.python_version()}"]
    if gpus and gpus.get("driver"):
        stack.append(f"NVIDIA driver {gpus['driver']}")
    fields = {
        "system_name": system_name or platform.node(),
        "system_type_detail": "",
        "status": "available",
        "number_of_nodes": "1",
        "cooling": NOT_DETECTED,
        "framework": framework or NOT_DETECTED,
        "operating_system": _operating_system(root),
        "other_software_stack": ", ".join(stack),
        "hw_notes": "",
        "sw_notes": "",
        **(_mac_processor() if sys.platform == "darwin" else _linux_processor(root)),
        **_memory(root),
        **_storage(storage, root),
        **_network(root),
        **_accelerators(gpus),
    }
    return dict(sorted(fields.items()))


def write_description(
    path: Path, fields: Mapping[str, Any], given: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The file's own values beat the detected `fields`, and those `given` by flags beat both."""
    earlier = read_object(path) if path.exists() else {}
    kept = {key: value for key, value in earlier.items() if value not in ("", None, NOT_DETECTED)}
    merged = {**earlier, **fields, **kept, **(given or {})}
    if merged != earlier:
        write_json(path, merged)
    return merged


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _operating_system(root: Path) -> str:
    if sys.platform == "darwin":
        return f"macOS {platform.mac_ver()[0]}"
    name = re.search(r'^PRETTY_NAME="?([^"\n]+)', _read(root / "etc/os-release"), re.MULTILINE)
    return f"{name[1] if name else platform.system()} (kernel {platform.release()})"


def _linux_processor(root: Path) -> dict[str, str]:
    folder = root / "sys/devices/system/cpu"
    cores = {
        (_read(each / "physical_package_id"), _read(each / "core_id"))
        for each in folder.glob("cpu[0-9]*/topology")
    }
    sockets = len({socket for socket, _ in cores}) or 1
    info = _read(root / "proc/cpuinfo")
    name = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    top = _read(folder / "cpu0/cpufreq/cpuinfo_max_freq")
    caches = [
        f"L{_read(each / 'level')} {_read(each / 'type').lower()} {_read(each / 'size')}"
        for each in sorted(folder.glob("cpu0/cache/index*"))
    ]
    return {
        "host_processor_model_name": name[1] if name else _arm_name(),
        "host_processors_per_node": str(sockets),
        "host_processor_core_count": str((len(cores) or os.cpu_count() or 1) // sockets),
        "host_processor_frequency": f"{int(top) // 1000} MHz" if top.isdecimal() else "",
        "host_processor_caches": ", ".join(caches),
        "host_processor_interconnect": "",
    }


def _arm_name() -> str:
    """On ARM, /proc/cpuinfo has only part numbers, which lscpu turns into a name."""
    name = re.search(r"^Model name:\s*(.+)", _output("lscpu"), re.MULTILINE)
    return name[1] if name else platform.machine()


def _mac_processor() -> dict[str, str]:
    sockets = int(_output("sysctl", "-n", "hw.packages") or 1)
    cores = int(_output("sysctl", "-n", "hw.physicalcpu") or os.cpu_count() or 1)
    name = _output("sysctl", "-n", "machdep.cpu.brand_string")
    return {
        "host_processor_model_name": name or platform.machine(),
        "host_processors_per_node": str(sockets),
        "host_processor_core_count": str(cores // sockets),
        "host_processor_frequency": "",
        "host_processor_caches": "",
        "host_processor_interconnect": "",
    }


def _output(*command: str) -> str:
    import subprocess

    try:
        env = {**os.environ, "LC_ALL": "C"}
        return subprocess.run(command, capture_output=True, text=True, env=env).stdout.strip()
    except OSError:
        return ""


def _memory(root: Path) -> dict[str, str]:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    modules = Counter(
        f"{int(size) // 1024} GB {_read(each / 'dimm_mem_type')}"
        for each in root.glob("sys/devices/system/edac/mc/mc*/dimm*")
        if (size := _read(each / "size")).isdecimal()
    )
    layout = ", ".join(f"{count}x {module}" for module, count in sorted(modules.items()))
    return {
        "host_memory_capacity": f"{total / GIB:.0f} GB",
        "host_memory_configuration": layout or NOT_DETECTED,
    }


def _storage(path: Path, root: Path) -> dict[str, str]:
    path = next(each for each in (path, *path.absolute().parents) if each.exists())
    usage, device = os.statvfs(path), path.stat().st_dev
    block = (root / f"sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    # A partition has no queue of its own.
    spins = _read(block / "queue/rotational") or _read(block.parent / "queue/rotational")
    kind = {"0": "NVMe SSD" if block.name.startswith("nvme") else "SSD", "1": "HDD"}
    return {
        "host_storage_capacity": f"{usage.f_blocks * usage.f_frsize / 1e9:.0f} GB",
        "host_storage_type": kind.get(spins, NOT_DETECTED),
    }


def _network(root: Path) -> dict[str, str]:
    cards = [each.parent for each in sorted(root.glob("sys/class/net/*/device"))]
    kinds = Counter(map(_card, cards))
    return {
        "host_network_card_count": str(len(cards)) if cards else NOT_DETECTED,
        "host_networking": ", ".join(f"{n}x {kind}" for kind, n in kinds.items()) or NOT_DETECTED,
        "host_networking_topology": NOT_DETECTED,
    }


def _card(folder: Path) -> str:
    if (folder / "wireless").exists():
        return "Wi-Fi"
    kind = "InfiniBand" if _read(folder / "type") == "32" else "Ethernet"
    speed = _read(folder / "speed")
    return f"{int(speed) / 1000:g} Gb/s {kind}" if speed.isdecimal() else kind


def _accelerators(gpus: Mapping[str, Any] | None) -> dict[str, str]:
    gpus = gpus or {}
    count = int(gpus.get("count") or 0)
    unknown = NOT_DETECTED if count else "N/A"
    memory = gpus.get("memory_gib") if count else None
    return {
        "accelerators_per_node": str(count),
        "accelerator_model_name": str(gpus.get("name") or unknown) if count else unknown,
        "accelerator_memory_capacity": f"{float(memory):.0f} GB" if memory else unknown,
        "accelerator_memory_configuration": unknown,
        "accelerator_host_interconnect": unknown,
        "accelerator_interconnect": NOT_DETECTED if count > 1 else "N/A",
        "accelerator_interconnect_topology": "",
        "accelerator_frequency": "",
        "accelerator_on-chip_memories": "",
    }
