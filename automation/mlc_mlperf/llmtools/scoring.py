"""Scores pairs of texts on a pool of workers."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from mlc_mlperf.harness.pool import WorkerPool
from mlc_mlperf.llmtools.child import send
from mlc_mlperf.llmtools.texts import read_pairs
from mlc_mlperf.machine import cores_for_each

Scores = dict[str, float]


class Rouge:
    def __init__(self) -> None:
        from mlc_mlperf.scoring.rouge import rouge_of_pairs

        self._rouge = rouge_of_pairs

    def score(self, pairs: list[tuple[str, str]]) -> list[Scores]:
        candidates, references = zip(*pairs, strict=True)
        return self._rouge(candidates, references)


def _regressor(*arguments: Any) -> object:
    """Create the model in a worker, so that only workers import PyTorch."""
    from mlc_mlperf.llmtools.regressor import Regressor

    return Regressor(*arguments)


def start_workers(
    model: str | None, device: str, workers: int, threads: int | None, max_length: int
) -> WorkerPool:
    note = partial(send, "note")
    if model is None:
        return WorkerPool(Rouge, workers=workers, on_note=note)
    threads = threads or (cores_for_each(workers) if workers > 1 else None)
    arguments = (model, device, threads, max_length)
    variable = "CUDA_VISIBLE_DEVICES" if device == "cuda" else ""
    return WorkerPool(
        _regressor, arguments, workers=workers, device_variable=variable, on_note=note
    )


def score_pairs(
    pool: WorkerPool,
    candidates: Sequence[str],
    references: Sequence[str],
    batch_size: int,
    on_progress: Callable[[int], None] = lambda count: None,
) -> list[Scores]:
    """Return the scores in the pairs' order. Pairs are batched by length, to reduce padding."""
    pairs = list(zip(candidates, references, strict=True))
    order = sorted(range(len(pairs)), key=lambda number: -sum(map(len, pairs[number])))
    groups = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    scores: dict[int, Scores] = {}
    results = pool.map("score", ([pairs[number] for number in group] for group in groups))
    for group, result in zip(groups, results, strict=True):
        scores.update(zip(group, result, strict=True))
        on_progress(len(group))
    return [scores[number] for number in range(len(pairs))]


def score_files(
    *, candidates: str, references: str, output: str, batch_size: int, scorer: dict[str, Any]
) -> dict[str, float]:
    """Write each pair's scores as a line of JSON, and return their means."""
    texts = read_pairs(candidates, references)
    with start_workers(**scorer) as pool:
        scores = score_pairs(pool, *texts, batch_size, partial(send, "progress"))
    Path(output).write_text("".join(f"{json.dumps(pair)}\n" for pair in scores))
    means = {name: round(fmean(pair[name] for pair in scores), 4) for name in scores[0]}
    return {**means, "pairs": len(scores)}
