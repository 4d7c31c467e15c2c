"""Describing the machine that this process runs on, for a system_meta.json."""

from __future__ import annotations

import os
import platform
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlc_mlperf.files import write_json
from mlc_mlperf.submission.files import read_fields

# The placeholder for a required field that only a person can fill in. The checker warns about it.
NOT_DETECTED = "not detected"
GIB = 1 << 30
_OPTIONAL = (
    *("system_type_detail", "hw_notes", "sw_notes", "host_processor_frequency"),
    *("host_processor_caches", "host_processor_interconnect", "accelerator_frequency"),
    *("accelerator_interconnect_topology", "accelerator_on-chip_memories"),
)
CACHES = ("L1D", "L1I", "L2", "L3")


def describe_system(
    facts: Mapping[str, str],
    *,
    system_name: str = "",
    framework: str = "",
    storage: Path = Path("/"),
    root: Path = Path("/"),
) -> dict[str, str]:
    """Return the fields of this machine's system description.

    `facts` are the exports of `detect,cpu`, and of `detect,gpu` if the run uses GPUs. `storage` is
    any path on the disk to describe, and `root` is the folder that holds /sys.
    """
    stack = [f"Python {platform.python_version()}"]
    if driver := facts.get("MLC_GPU_DRIVER"):
        stack.append(f"{facts.get('MLC_GPU_NAME', 'GPU')} driver {driver}")
    fields = {
        "system_name": system_name or platform.node(),
        "system_type_detail": "",
        "status": "available",
        "number_of_nodes": "1",
        "cooling": NOT_DETECTED,
        "framework": framework or NOT_DETECTED,
        "operating_system": _operating_system(),
        "other_software_stack": ", ".join(stack),
        "hw_notes": "",
        "sw_notes": "",
        **_processor(facts),
        **_memory(facts, root),
        **_storage(storage, root),
        **_network(root),
        **_accelerators(facts),
    }
    return dict(sorted(fields.items()))


def describe_unseen(own: Mapping[str, str]) -> dict[str, str]:
    """Return a description for a remote machine: the same fields as `own`, with placeholders.

    The two counts are "0" because MLCommons' checker accepts only numbers there.
    """
    kept = {key: own[key] for key in ("system_name", "status")}
    counts = {"number_of_nodes": "0", "accelerators_per_node": "0"}
    return dict.fromkeys(own, NOT_DETECTED) | dict.fromkeys(_OPTIONAL, "") | kept | counts


def unknown_fields(fields: Mapping[str, Any]) -> list[str]:
    """Return the names of the fields that a person still has to fill in."""
    unknown = [key for key, value in fields.items() if value == NOT_DETECTED]
    if str(fields.get("number_of_nodes")) == "0":
        unknown.append("number_of_nodes")
    if str(fields.get("accelerators_per_node")) == "0" and "accelerator_model_name" in unknown:
        unknown.append("accelerators_per_node")
    return unknown


def write_description(
    path: Path, fields: Mapping[str, Any], given: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Update a description file and return its fields.

    Values `given` by flags come first, then those already in the file, then the detected `fields`.
    """
    earlier = read_fields(path) if path.exists() else {}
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


def _operating_system() -> str:
    if sys.platform == "darwin":
        return f"macOS {platform.mac_ver()[0]}"
    try:
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        name = platform.system()
    return f"{name} (kernel {platform.release()})"


def _processor(facts: Mapping[str, str]) -> dict[str, str]:
    def fact(name: str) -> str:
        return facts.get(f"MLC_HOST_CPU_{name}", "")

    sizes = {level: fact(f"{level}_CACHE_SIZE") for level in CACHES}
    return {
        "host_processor_model_name": fact("MODEL_NAME"),
        "host_processors_per_node": fact("SOCKETS") or "1",
        "host_processor_core_count": fact("PHYSICAL_CORES_PER_SOCKET"),
        "host_processor_frequency": fact("MAX_MHZ") and f"{fact('MAX_MHZ')} MHz",
        "host_processor_caches": ", ".join(f"{k} {size}" for k, size in sizes.items() if size),
        "host_processor_interconnect": "",
    }


def _memory(facts: Mapping[str, str], root: Path) -> dict[str, str]:
    total = int(facts["MLC_HOST_CPU_MEMSIZE"])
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


def _accelerators(facts: Mapping[str, str]) -> dict[str, str]:
    count = int(facts.get("MLC_GPU_COUNT", 0))
    unknown = NOT_DETECTED if count else "N/A"
    memory = facts.get("MLC_GPU_MEMORY_GIB")
    return {
        "accelerators_per_node": str(count),
        "accelerator_model_name": facts.get("MLC_GPU_NAME", unknown),
        "accelerator_memory_capacity": f"{float(memory):.0f} GB" if memory else unknown,
        "accelerator_memory_configuration": unknown,
        "accelerator_host_interconnect": unknown,
        "accelerator_interconnect": NOT_DETECTED if count > 1 else "N/A",
        "accelerator_interconnect_topology": "",
        "accelerator_frequency": "",
        "accelerator_on-chip_memories": "",
    }
