"""The task for a table of ready-made prompts, with text, token ids or both. It logs token ids."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.api import Decoding, Prompt, Workload, note, open_tokenizer
from mlc_mlperf.tasks.prompt_tables import Row, TableLayout, first_of


class TableTask:
    def __init__(self, workload: Workload, layout: TableLayout, decoding: Decoding) -> None:
        self._layout, self._rows = layout, layout.rows(workload)
        self._tokenizer = open_tokenizer(workload)
        self.sample_count = len(self._rows)
        self._takes_ids = self._ids_fit(self._rows[0])
        if not self._takes_ids:
            note("the data set's token ids are for another tokenizer, so its text is used instead")
        longest = _trial_limit(workload, self._rows[0], decoding.max_new_tokens)
        self.decoding = replace(decoding, max_new_tokens=longest)

    def prompt(self, index: int) -> Prompt:
        row = self._rows[index]
        ids, text = first_of(row, self._layout.ids), first_of(row, self._layout.text)
        if ids and self._takes_ids:
            return Prompt(text or "", ids)
        if not text:
            hint = "give `--checkpoint` the model that the ids were made for"
            raise self._rows.row_error(index, "has no text to encode", hint)
        return Prompt(text)

    def _ids_fit(self, row: Row) -> bool:
        """Return whether the row's ids decode to at least half of the words in its text."""
        ids, text = first_of(row, self._layout.ids), first_of(row, self._layout.text)
        if not (ids and text):
            return True
        words = set(text.split())
        return 2 * len(words & set(self._tokenizer.decode(ids, True).split())) >= len(words)


def _trial_limit(workload: Workload, first: Row, official_limit: int) -> int:
    """Return the limit on an answer's tokens, which a trial lowers for its small stand-in model."""
    if not workload.trial:
        return official_limit
    limit = min(official_limit, int(first.get("max_new_tokens") or official_limit))
    config = Path(workload.model, "config.json")
    if workload.backend_code.asynchronous or not config.is_file():
        return limit
    context = json.loads(config.read_bytes()).get("max_position_embeddings", 0)
    if 0 < context <= limit:
        limit = context // 8
        note(f"the model's context is {context} tokens, so this trial limits answers to {limit}")
    return limit
