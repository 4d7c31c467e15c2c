"""Decodes the answers in a language model's accuracy log, and formats their scores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mlc_mlperf.api import AccuracyLog, Workload, open_tokenizer
from mlc_mlperf.tasks.prompt_tables import Row, TableLayout


class GeneratedAnswer(NamedTuple):
    row: Row  # without its prompt
    text: str
    tokens: int


def read_answers(
    workload: Workload,
    log: AccuracyLog,
    layout: TableLayout,
    repeats: bool = False,
    special_tokens: bool = False,
) -> list[GeneratedAnswer]:
    """Decode the answers in the log's order. Without `repeats`, keep each sample's first only."""
    rows, tokenizer = layout.rows(workload), open_tokenizer(workload)
    answers, seen = [], set()
    for index, ids in log.token_entries(len(rows), workload.task_code.response):
        if repeats or index not in seen:
            seen.add(index)
            row = {k: v for k, v in rows[index].items() if k not in (*layout.ids, *layout.text)}
            answers.append(GeneratedAnswer(row, tokenizer.decode(ids, special_tokens), len(ids)))
    return answers


def lengths(answers: list[GeneratedAnswer]) -> dict[str, float]:
    tokens = sum(answer.tokens for answer in answers)
    return {"gen_tok_len": tokens, "tokens_per_sample": round(tokens / len(answers), 1)}


def results_text(scores: Mapping[str, object]) -> str:
    """Format accuracy.txt. Pass plain Python numbers: the checker cannot read `np.float64(…)`."""
    return f"\nResults\n\n{dict(scores)}"
