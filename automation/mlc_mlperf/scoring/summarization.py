"""ROUGE of the logged summaries against the data set's own."""

from __future__ import annotations

from mlc_mlperf.harness.job import Workload
from mlc_mlperf.scoring.accuracy import AccuracyLog, Verdict
from mlc_mlperf.scoring.rouge import rouge
from mlc_mlperf.tasks.base import token_type
from mlc_mlperf.tasks.summarization import articles_of, load_tokenizer


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    articles, tokenizer = articles_of(workload), load_tokenizer(workload)
    answers = log.responses(len(articles), token_type(workload.task))
    summaries = [
        tokenizer.decode(tokens.tolist(), skip_special_tokens=True) for tokens in answers.values()
    ]
    scores = rouge(summaries, [articles[index].summary for index in answers])
    shown = {name: str(value) if "rouge" in name else value for name, value in scores.items()}
    return Verdict(scores, f"\nResults\n\n{shown}")
