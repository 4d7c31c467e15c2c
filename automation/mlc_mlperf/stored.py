"""Reads and writes mlcrun's own JSON files, each of which records its format version."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import write_json

FORMAT = 1


def save(path: Path, fields: dict[str, Any]) -> None:
    write_json(path, {"format": FORMAT, **fields})


def load(path: Path, hint: str = "delete it, and it will be made again") -> dict[str, Any]:
    """Return the file's fields, or `{}` if it is missing. `hint` is shown if it is damaged."""
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("format", FORMAT), int):
        raise MlperfError(f"`{path}` is damaged", hint=hint)
    if fields.pop("format", FORMAT) > FORMAT:
        raise MlperfError(f"`{path}` was written by a newer mlcrun", hint="upgrade mlcrun")
    return fields
