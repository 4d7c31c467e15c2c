"""ROUGE of the logged summaries against the data set's own."""

from __future__ import annotations

from mlc_mlperf.api import AccuracyLog, Verdict, Workload, open_tokenizer
from mlc_mlperf.scoring.rouge import rouge
from mlc_mlperf.tasks.summarization import articles_of


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    articles, tokenizer = articles_of(workload), open_tokenizer(workload)
    answers = log.token_ids(len(articles), workload.task_code.response)
    summaries = [tokenizer.decode(ids) for ids in answers.values()]
    scores = rouge(summaries, [articles[index].summary for index in answers])
    shown = {name: str(value) if "rouge" in name else value for name, value in scores.items()}
    return Verdict(scores, f"\nResults\n\n{shown}")
