"""ROUGE as MLPerf reports it: stemmed F-measures from 0 to 100."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

from nltk.tokenize import PunktSentenceTokenizer
from rouge_score.rouge_scorer import RougeScorer

ROUGE_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")


def rouge_of_pairs(candidates: Sequence[str], references: Sequence[str]) -> list[dict[str, float]]:
    """The scores of each candidate against its reference."""
    scorer = RougeScorer(list(ROUGE_TYPES), use_stemmer=True)
    pairs = (
        scorer.score(_sentence_per_line(reference), _sentence_per_line(candidate))
        for candidate, reference in zip(candidates, references, strict=True)
    )
    return [{name: 100 * pair[name].fmeasure for name in ROUGE_TYPES} for pair in pairs]


def rouge(candidates: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    """Mean scores, with the candidates' length in characters (`gen_len`) and count (`gen_num`)."""
    pairs = rouge_of_pairs(candidates, references)
    return {
        **{name: round(fmean(pair[name] for pair in pairs), 4) for name in ROUGE_TYPES},
        "gen_len": sum(len(_sentence_per_line(candidate)) for candidate in candidates),
        "gen_num": len(candidates),
    }


def _sentence_per_line(text: str) -> str:
    # Untrained, the splitter needs no download. It breaks after abbreviations too, which can move
    # rougeLsum, the one score that has no target.
    return "\n".join(PunktSentenceTokenizer().tokenize(text.strip()))
