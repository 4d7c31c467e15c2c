"""Choosing the batch size, from the flag and from the rows of the script's meta.yaml."""

from __future__ import annotations

import re
from typing import NamedTuple

from mlc_mlperf.errors import MlperfError


class BatchSizeChoice(NamedTuple):
    size: int  # 0 leaves it to NVIDIA's config
    reason: str


class BatchSizeRows(NamedTuple):
    """What the variations set, as text."""

    size: str = ""
    size_before_v5: str = ""
    note: str = ""
    presets: str = ""  # such as `rtx_4090=256 l4=16`


def choose(
    given: int | None, *tables: BatchSizeRows, scenario: str, code: str, gpu_name: str
) -> BatchSizeChoice:
    """The first of `tables` that has anything for this card decides."""
    if given:
        return BatchSizeChoice(given, "given")
    for rows in tables:
        for preset, _, size in (row.partition("=") for row in rows.presets.split()):
            if _words(preset) in _words(gpu_name):
                return BatchSizeChoice(_count(size), f"the `{preset}` preset")
        size = rows.size_before_v5 if code < "v5.0" and rows.size_before_v5 else rows.size
        if size and _count(size):
            return BatchSizeChoice(_count(size), rows.note or "by GPU memory")
        if size:
            break
    if scenario == "SingleStream":
        return BatchSizeChoice(1, "one sample at a time")
    return BatchSizeChoice(0, "no row applies")


def _words(name: str) -> str:
    """Spaced so that `l4` is found in `NVIDIA L4` and not in `NVIDIA L40S`."""
    return f" {' '.join(re.findall('[a-z0-9]+', name.lower()))} "


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise MlperfError(
            f"a row gives the batch size `{text}`, which is not a whole number",
            hint="correct it in the file under `extends` that adds the row",
        )
    return int(text)
