import os
from pathlib import Path

import mlc
from mlc.basics.cards import fields_of, text_of, visible_cards
from mlc.gpus import Gpu, Survey


def run(step: mlc.Step) -> dict[str, str]:
    return survey().exports()


def survey(root: Path = Path("/")) -> Survey:
    """List the cards from the kernel driver's compute nodes, in ROCm's order."""
    nodes = sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*"), key=lambda n: int(n.name))
    cards: list[Gpu] = []
    for node in nodes:
        facts = fields_of(node / "properties")
        render = f"renderD{facts.get('drm_render_minor')}"
        usable = os.access(root / "dev/dri" / render, os.R_OK | os.W_OK)
        if not (int(facts.get("simd_count", 0)) and usable):  # a CPU, or another job's card
            continue
        banks = (fields_of(path) for path in node.glob("mem_banks/*/properties"))
        size = sum(int(bank.get("size_in_bytes", 0)) for bank in banks)
        name = text_of(root / "sys/class/drm" / render / "device/product_name")
        unique = int(facts.get("unique_id", 0))
        cards.append(
            Gpu(
                card=len(cards),
                uuid=f"GPU-{unique:016x}" if unique else "",
                name=name or f"AMD GPU {_architecture(int(facts.get('gfx_target_version', 0)))}",
                memory_gib=size / 2**30 or None,
                driver=text_of(root / "sys/module/amdgpu/version"),
            )
        )
    if not cards:
        return Survey([], "/sys/class/kfd lists none that this user may open under /dev/dri")
    return visible_cards(cards, "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")


def _architecture(version: int) -> str:
    """Format a `gfx_target_version`: 90402 is gfx942, and 90010 is gfx90a."""
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
