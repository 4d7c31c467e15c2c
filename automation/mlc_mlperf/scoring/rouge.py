"""ROUGE as MLPerf reports it: stemmed F-measures from 0 to 100."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer

from mlc_mlperf.scoring.sentences import plain_lines

ROUGE_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
Splitter = Callable[[str], str]  # puts a sentence on each line, for rougeLsum


def rouge_of_pairs(
    candidates: Sequence[str], references: Sequence[str], split: Splitter = plain_lines
) -> list[dict[str, float]]:
    """Score each candidate against its reference."""
    scorer = RougeScorer(list(ROUGE_TYPES), use_stemmer=True)
    pairs = (
        scorer.score(split(reference), split(candidate))
        for candidate, reference in zip(candidates, references, strict=True)
    )
    return [{name: 100 * pair[name].fmeasure for name in ROUGE_TYPES} for pair in pairs]


def rouge(
    candidates: Sequence[str], references: Sequence[str], split: Splitter = plain_lines
) -> dict[str, float]:
    """Mean scores, with the candidates' length in characters (`gen_len`) and count (`gen_num`)."""
    pairs = rouge_of_pairs(candidates, references, split)
    return {
        **{name: round(fmean(pair[name] for pair in pairs), 4) for name in ROUGE_TYPES},
        "gen_len": sum(len(split(candidate)) for candidate in candidates),
        "gen_num": len(candidates),
    }
