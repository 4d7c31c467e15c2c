"""Sizes and durations, as people write and read them."""

from __future__ import annotations

from mlc.errors import UsageError

_BYTES = {"": 1, "b": 1}
for _power, _letter in enumerate("kmgt", start=1):
    _BYTES[_letter] = _BYTES[f"{_letter}b"] = 1000**_power
    _BYTES[f"{_letter}ib"] = 1024**_power
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _quantity(text: object, units: dict[str, int], kind: str, example: str) -> float:
    import re

    match = re.fullmatch(r"\s*(\d{1,18}(?:\.\d+)?)\s*([a-z]*)\s*", str(text).lower())
    if not match or match[2] not in units:
        raise UsageError(f"`{text}` is not a {kind}", hint=f"write it like {example}")
    return float(match[1]) * units[match[2]]


def parse_size(text: object) -> int:
    return round(_quantity(text, _BYTES, "size", "`500 MB` or `2 GiB`"))


def parse_duration(text: object) -> float:
    return _quantity(text, _SECONDS, "duration", "`90s`, `30m`, `12h` or `7d`")


def with_unit(text: str, example: str) -> str:
    """Require a unit for a limit that deletes: `30` for 30 days would be read as 30 seconds."""
    import re

    if re.fullmatch(r"[\d.\s]*[1-9][\d.\s]*", text):
        raise UsageError(f"`{text}` has no unit", hint=f"write it like `{text.strip()}{example}`")
    return text


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.0f} {unit}" if unit == "B" or size >= 100 else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    if seconds < 3600:
        return f"{seconds // 60:.0f} min {seconds % 60 // 1:.0f} s"
    if seconds < 86400:
        return f"{seconds // 3600:.0f} h {seconds % 3600 // 60:.0f} min"
    return f"{seconds // 86400:.0f} d {seconds % 86400 // 3600:.0f} h"
