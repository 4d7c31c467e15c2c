"""ROUGE of the logged summaries against the data set's own."""

from __future__ import annotations

from mlc_mlperf.api import AccuracyLog, Verdict, Workload, open_tokenizer
from mlc_mlperf.scoring.generated import results_text
from mlc_mlperf.scoring.rouge import rouge
from mlc_mlperf.scoring.sentences import english_lines, plain_lines
from mlc_mlperf.tasks.summarization import articles_of


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    articles, tokenizer = articles_of(workload), open_tokenizer(workload)
    answers = log.token_ids(len(articles), workload.task_code.response)
    summaries = [tokenizer.decode(ids) for ids in answers.values()]
    split = english_lines if workload.options.get("english_sentences") else plain_lines
    scores = rouge(summaries, [articles[index].summary for index in answers], split)
    shown = {name: str(value) if "rouge" in name else value for name, value in scores.items()}
    return Verdict(scores, results_text(shown))
