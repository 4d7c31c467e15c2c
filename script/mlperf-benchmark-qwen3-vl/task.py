"""Asks a chat model for a product's category, given its picture, title and description."""

from __future__ import annotations

import base64
import io
import json
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from PIL import Image
from pyarrow.parquet import ParquetFile

from mlc_mlperf.api import Decoding, MlperfError, Prompt, Workload

from .data import PICTURE, PROMPT_COLUMNS, parts_of

TRIAL_WORDING = {
    "system": "You file goods for a shop. Reply with one bare JSON object that has three keys: "
    '"category" (one of the offered paths, copied whole), "brand" (text) and "is_secondhand" '
    "(true or false).",
    "user": "Item: {product_title}\nSeller's notes: {product_description}\n"
    "Offered paths: {potential_product_categories}\n",
}


def open_task(workload: Workload) -> Catalogue:
    return Catalogue(workload)


class Catalogue:
    decoding = Decoding(0, 150, temperature=0.7, top_p=0.8, top_k=20)

    def __init__(self, workload: Workload) -> None:
        self._wording = _wording(workload)
        parts = [ParquetFile(path) for path in parts_of(workload.dataset)]
        self._groups = [(part, number) for part in parts for number in range(part.num_row_groups)]
        sizes = (part.metadata.row_group(number).num_rows for part, number in self._groups)
        self._starts = list(accumulate(sizes, initial=0))
        self._last_read: tuple[int, Any] = (-1, None)
        self.sample_count = min(self._starts[-1], workload.sample_limit or self._starts[-1])
        if workload.trial:
            # The stand-in would cut each picture into 17 tiles, and take 17 times as long.
            self.decoding = replace(self.decoding, template_options={"do_image_splitting": False})

    def prompt(self, index: int) -> Prompt:
        row = self._row(index)
        parts = [
            {"type": "text", "text": self._wording["user"].format_map(row)},
            {"type": "image_url", "image_url": {"url": _data_url(row[PICTURE], index)}},
        ]
        system = {"role": "system", "content": self._wording["system"]}
        return Prompt(messages=[system, {"role": "user", "content": parts}])

    def _row(self, index: int) -> Any:
        """Return a row. Samples load in order, so one cached row group is enough."""
        group = bisect_right(self._starts, index) - 1
        if self._last_read[0] != group:
            part, number = self._groups[group]
            self._last_read = (group, part.read_row_group(number, PROMPT_COLUMNS))
        return self._last_read[1].slice(index - self._starts[group], 1).to_pylist()[0]


def _wording(workload: Workload) -> Any:
    if workload.trial:
        return TRIAL_WORDING
    if "companion" not in workload.options:
        raise MlperfError(
            "outside a trial, Qwen3-VL needs MLCommons' prompt",
            hint="set the option `companion` to the file that `mlcr get,qwen3-vl-prompt` makes",
        )
    return json.loads(Path(workload.options["companion"]).read_bytes())


def _data_url(cell: Any, index: int) -> str:
    """Return the picture as a data URL, re-encoded in its own format as MLCommons' harnesses do."""
    saved = io.BytesIO()
    try:
        with Image.open(io.BytesIO(cell["bytes"] if isinstance(cell, dict) else cell)) as picture:
            picture.save(saved, picture.format)
    except (OSError, SyntaxError, TypeError, ValueError, Image.DecompressionBombError):
        raise MlperfError(
            f"cannot read the picture of product {index + 1}",
            hint=f"put an image file's bytes in its `{PICTURE}`, or remove the row",
        ) from None
    return f"data:image/{picture.format};base64,{base64.b64encode(saved.getvalue()).decode()}"
