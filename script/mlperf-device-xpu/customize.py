import json
import shutil
from pathlib import Path
from typing import Any

import mlc
from mlc.basics.cards import text_of, visible_cards
from mlc.gpus import Gpu, Survey, with_host_memory

INTEL = "0x8086"
INTEGRATED = "0000:00:02.0"  # the PCI address of a GPU that is part of the processor


def run(step: mlc.Step) -> dict[str, str]:
    cards = _from_tool(step) if shutil.which("xpu-smi") else []
    if not (cards := cards or from_kernel()):
        return Survey([], "neither `xpu-smi` nor /sys/class/drm lists one").exports()
    return visible_cards(cards, "ZE_AFFINITY_MASK").exports()


def _from_tool(step: mlc.Step) -> list[Gpu]:
    cards = []
    for listed in _discover(step).get("device_list", []):
        facts = listed | _discover(step, "-d", str(listed["device_id"]))
        size = int(facts.get("memory_physical_size_byte") or 0)
        gpu = Gpu(
            card=int(facts["device_id"]),
            uuid=facts.get("uuid", ""),
            name=facts["device_name"],
            memory_gib=size / 2**30 or None,
            driver=facts.get("driver_version", ""),
            unified=not size and facts.get("pci_bdf_address") == INTEGRATED,
        )
        cards.append(with_host_memory(gpu))
    return cards


def _discover(step: mlc.Step, *options: str) -> dict[str, Any]:
    done = step.run(["xpu-smi", "discovery", *options, "-j"], check=False)
    try:
        return dict(json.loads(done.output))
    except (ValueError, TypeError):
        return {}


def from_kernel(root: Path = Path("/")) -> list[Gpu]:
    """List Intel's GPUs from sysfs, which has neither their names nor their memory."""
    devices = sorted(path.resolve() for path in root.glob("sys/class/drm/renderD*/device"))
    intels = [device for device in devices if text_of(device / "vendor") == INTEL]
    return [
        with_host_memory(
            Gpu(n, "", f"Intel GPU {text_of(d / 'device')}", None, unified=d.name == INTEGRATED)
        )
        for n, d in enumerate(intels)
    ]
