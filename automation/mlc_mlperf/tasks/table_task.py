"""The task of a benchmark whose prompts come templated and tokenised. A response is token ids."""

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
            note("the data set's token ids are another tokenizer's, so its text is encoded again")
        longest = _trial_limit(workload, self._rows[0], decoding.max_new_tokens)
        self.decoding = replace(decoding, max_new_tokens=longest)

    def prompt(self, index: int) -> Prompt:
        row = self._rows[index]
        ids, text = first_of(row, self._layout.ids), first_of(row, self._layout.text)
        if ids and self._takes_ids:
            return Prompt(text or "", ids)
        if not text:
            hint = "give `--checkpoint` the model that the ids were made for"
            raise self._rows.fault(index, "has no text to encode", hint)
        return Prompt(text)

    def _ids_fit(self, row: Row) -> bool:
        """Through any other tokenizer than their own, the ids give none of the text's words."""
        ids, text = first_of(row, self._layout.ids), first_of(row, self._layout.text)
        if not (ids and text):
            return True
        words = set(text.split())
        return 2 * len(words & set(self._tokenizer.decode(ids, True).split())) >= len(words)


def _trial_limit(workload: Workload, first: Row, ruled: int) -> int:
    """A stand-in rambles, and its context is shorter than some of the rules' answers."""
    if not workload.trial:
        return ruled
    limit = min(ruled, int(first.get("max_new_tokens", ruled)))
    config = Path(workload.model, "config.json")
    if workload.backend_code.asynchronous or not config.is_file():
        return limit
    context = json.loads(config.read_bytes()).get("max_position_embeddings", 0)
    if 0 < context <= limit:
        limit = context // 8
        note(f"the model holds {context} tokens, so this trial's answers end at {limit}")
    return limit
