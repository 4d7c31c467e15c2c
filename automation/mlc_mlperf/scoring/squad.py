"""Picks each question's answer from its windows' logits, and scores it as SQuAD v1.1 defines."""

from __future__ import annotations

import json
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlc_mlperf.api import AccuracyLog, Verdict, Workload
from mlc_mlperf.tasks.windows import WINDOW_TOKENS, SquadWindow, SquadWindows, spans

CANDIDATES = 20
ANSWER_TOKENS = 30

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    """Score the questions that have a window in the log, so a sample limit lowers no score."""
    windows = SquadWindows(workload)
    by_question = defaultdict(list)
    for index, logits in log.responses(len(windows.all), _logit_type(log, windows.all)).items():
        window = windows.all[index]
        if len(logits) % 2 or len(logits) < 2 * (window.lead + window.length):
            raise log.unusable(f"sample {index} does not fit this data set and tokenizer")
        by_question[window.question].append((window, logits.reshape(-1, 2)))
    exact, overlap = [], []
    for number, answered in by_question.items():
        question = windows.questions[number]
        answer = words_of(best_answer(question.context, windows.encode(question.context), answered))
        truths = [words_of(truth) for truth in question.answers]
        exact.append(answer in truths)
        overlap.append(max(f1(answer, truth) for truth in truths))
    scores = {"exact_match": 100 * fmean(exact), "f1": 100 * fmean(overlap)}
    return Verdict(scores, json.dumps(scores))


def _logit_type(log: AccuracyLog, windows: list[SquadWindow]) -> str:
    """Return the type in which every response has two logits a token, padded to a window or not."""
    sizes = [
        (len(data), windows[index].lead + windows[index].length + 1)
        for index, data in log.raw(len(windows)).items()
    ]
    for name in ("float32", "float16", "float64"):
        pair = 2 * np.dtype(name).itemsize
        if all(size in (pair * tokens, pair * WINDOW_TOKENS) for size, tokens in sizes):
            return name
    return "float32"  # padded to other lengths


def best_answer(context: str, tokens: Any, answered: list[tuple[SquadWindow, NDArray[Any]]]) -> str:
    """Return the span of the context with the highest sum of start and end logits."""
    candidates = (
        candidate
        for window, logits in answered
        for candidate in _candidates(window, logits, len(tokens))
    )
    best = max(candidates, key=lambda candidate: candidate[0], default=None)
    if best is None:
        return ""
    _, first, last = best
    return context[tokens.offsets[first][0] : tokens.offsets[last][1]]


def words_of(text: str) -> list[str]:
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def f1(answer: list[str], truth: list[str]) -> float:
    shared = (Counter(answer) & Counter(truth)).total()
    return 2 * shared / (len(answer) + len(truth)) if shared else 0.0


def _candidates(
    window: SquadWindow, logits: NDArray[Any], context_tokens: int
) -> Iterator[tuple[float, int, int]]:
    """Yield each allowed span's score, and its first and last token in the whole context."""
    starts, ends = np.argsort(-logits, axis=0, kind="stable")[:CANDIDATES].T.tolist()
    shift, limit = window.start - window.lead, window.lead + window.length
    siblings = list(spans(context_tokens, WINDOW_TOKENS - window.lead - 1))
    for start in starts:
        if (
            window.lead <= start < limit
            and _best_window_start(start + shift, siblings) == window.start
        ):
            for end in ends:
                if start <= end < min(limit, start + ANSWER_TOKENS):
                    yield (
                        float(logits[start, 0]) + float(logits[end, 1]),
                        start + shift,
                        end + shift,
                    )


def _best_window_start(token: int, siblings: list[tuple[int, int]]) -> int:
    """Return the start of the window in which this token is farthest from an edge."""

    def context(span: tuple[int, int]) -> float:
        start, length = span
        return min(token - start, start + length - 1 - token) + length / 100

    return max((span for span in siblings if 0 <= token - span[0] < span[1]), key=context)[0]
