"""The precision of a quantised checkpoint or a model's one file, as its own files declare it."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import Any, BinaryIO

from mlc.basics.graph_types import graph_types
from mlc.errors import Error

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
# llama.cpp's numbers for a file's main type.
_BY_FILE_TYPE = {0: "float32", 1: "float16", 32: "bfloat16", 7: "int8", 38: "mxfp4"}
_BY_FILE_TYPE.update(dict.fromkeys((2, 3, 14, 15, 25, 30), "int4"))
_GGUF_STRING, _GGUF_ARRAY = 8, 9
_GGUF_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


def stored_precision(model: Path) -> str | None:
    """Return the stored precision: None if a folder is not quantised, empty if it is unknown."""
    return _of_gguf(model) if model.is_file() else _of_folder(model)


def stored_types(model: Path) -> tuple[str, str]:
    """The types of the weights and of the inputs; empty for a folder of floats, or if unknown."""
    if model.is_file() and model.suffix.lower() != ".gguf":
        return graph_types(model)
    try:
        return stored_precision(model) or "", ""
    except (Error, OSError, ValueError, AttributeError, TypeError):
        return "", ""  # whatever loads the model says what is wrong with it


def _of_gguf(path: Path) -> str:
    wanted = b"general.file_type"
    try:
        with path.open("rb") as file:
            magic, _, _, count = struct.unpack("<4sIQQ", file.read(24))
            if magic != b"GGUF":
                raise ValueError(magic)
            for _ in range(count):
                key, kind = file.read(_number(file, 8) & 0xFFFF), _number(file, 4)
                if key == wanted:
                    return _BY_FILE_TYPE.get(_number(file, 4), "")
                _skip_value(file, kind)
    except (struct.error, ValueError, KeyError, OverflowError, RecursionError):
        raise Error(
            f"`{path}` is not a GGUF file, or is cut short", hint="download or convert it again"
        ) from None
    return ""


def _skip_value(file: BinaryIO, kind: int) -> None:
    if kind != _GGUF_ARRAY:
        file.seek(_number(file, 8) if kind == _GGUF_STRING else _GGUF_SIZES[kind], 1)
        return
    kind, count = _number(file, 4), _number(file, 8)
    if kind in _GGUF_SIZES:
        file.seek(count * _GGUF_SIZES[kind], 1)
    else:
        for _ in range(count):
            _skip_value(file, kind)


def _number(file: BinaryIO, size: int) -> int:
    return int(struct.unpack("<Q" if size == 8 else "<I", file.read(size))[0])


def _of_folder(folder: Path) -> str | None:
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
