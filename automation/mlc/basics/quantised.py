"""Which precision a quantised checkpoint is stored in, as its own files declare it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

# NVIDIA's Model Optimizer, and the methods that are named after their one type.
_BY_NAME = {
    "nvfp4": "nvfp4",
    "mxfp4": "mxfp4",
    "fp8": "fp8",
    "w4a": "int4",
    "int4": "int4",
    "w8a": "int8",
    "int8": "int8",
}


def stored_precision(folder: Path) -> str | None:
    """None for a model that is not quantised, and empty text for one of a kind not known here."""
    settings = _read(folder / "hf_quant_config.json").get("quantization") or _read(
        folder / "config.json"
    ).get("quantization_config")
    if not isinstance(settings, dict):
        return None
    name = str(settings.get("quant_algo") or settings.get("quant_method")).lower()
    if named := next((kind for part, kind in _BY_NAME.items() if part in name), None):
        return named
    if name == "bitsandbytes":
        return "int4" if settings.get("load_in_4bit") else "int8"
    groups = (settings.get("config_groups") or {}).values()  # compressed-tensors
    kinds = {_of_group(group.get("weights") or {}) for group in groups}
    if len(kinds) == 1:
        return kinds.pop()
    return {4: "int4", 8: "int8"}.get(settings.get("bits", 0), "")  # GPTQ and AWQ


def _of_group(weights: dict[str, Any]) -> str:
    kind = f"{weights.get('type')}{weights.get('num_bits')}"
    four_bit_float = "mxfp4" if weights.get("group_size") == 32 else "nvfp4"
    return {"int4": "int4", "int8": "int8", "float8": "fp8", "float4": four_bit_float}.get(kind, "")


def _read(path: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
    return settings
