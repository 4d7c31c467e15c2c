"""Chooses the batch size for NVIDIA's harness, from `--batch_size` or the script's rows."""

from __future__ import annotations

import re
from typing import NamedTuple

from mlc_mlperf.errors import MlperfError


class BatchSizeChoice(NamedTuple):
    size: int  # 0 leaves it to NVIDIA's config
    reason: str


class BatchSizeRows(NamedTuple):
    """The values that the matching variations set, as text."""

    size: str = ""
    size_before_v5: str = ""
    note: str = ""
    presets: str = ""  # such as `rtx_4090=256 l4=16`


def choose(
    given: int | None, *tables: BatchSizeRows, scenario: str, code: str, gpu_name: str
) -> BatchSizeChoice:
    """Return the given size, or that of the first of `tables` with an entry for this card."""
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
    """Surround each word with spaces, so that `l4` matches `NVIDIA L4` but not `NVIDIA L40S`."""
    return f" {' '.join(re.findall('[a-z0-9]+', name.lower()))} "


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise MlperfError(
            f"a row gives the batch size `{text}`, which is not a whole number",
            hint="correct it in the file under `extends` that adds the row",
        )
    return int(text)
