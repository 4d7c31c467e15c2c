"""Llama 3.1 405B's task and scorer. The three metrics keep the quirks of MLCommons' scorer."""

import re
from typing import Any

from mlc_mlperf.api import AccuracyLog, Decoding, Verdict, Workload
from mlc_mlperf.scoring.generated import lengths, read_answers, results_text
from mlc_mlperf.tasks.table_task import TableTask

from .data import LAYOUT

UUID = re.compile(r"\w{8}-\w{4}-\w{4}-\w{4}-\w{12}")


def open_task(workload: Workload) -> TableTask:
    return TableTask(workload, LAYOUT, Decoding(1, 2000))


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    import numpy as np
    from rouge_score.rouge_scorer import RougeScorer

    from mlc_mlperf.scoring.sentences import english_lines

    answers, scorer = read_answers(workload, log, LAYOUT), RougeScorer(["rougeL"], use_stemmer=True)
    texts = [english_lines(answer.text) for answer in answers]
    # Rows of other metrics stay NaN, as in MLCommons' scorer. Leaving them out would change the
    # order of summing, and so the mean's last digits.
    columns: dict[str, Any] = {}
    for at, (answer, text) in enumerate(zip(answers, texts, strict=True)):
        truth, metric = english_lines(str(answer.row["gt_output"])), answer.row["metric"].lower()
        if "rouge" in metric:
            name, score = "rougeL", 100 * scorer.score(truth, text)["rougeL"].fmeasure
        else:
            name, score = (
                "exact_match",
                (needle_score if "niah" in metric else question_score)(truth, text),
            )
        if name not in columns:
            columns[name] = np.full(len(answers), np.nan)
        columns[name][at] = score
    scores = {name: float(np.nanmean(column)) for name, column in columns.items()}
    scores |= {"gen_len": sum(map(len, texts)), "gen_num": len(answers), **lengths(answers)}
    return Verdict(scores, results_text(scores))


def needle_score(truth: str, text: str) -> float:
    """Score each UUID by the share of the expected one's characters that it has, in any order."""
    found = UUID.findall(text)
    shares = (
        sum(character.lower() in given.lower() for character in wanted) / len(wanted)
        for given, wanted in zip(found, UUID.findall(truth), strict=False)
    )
    return round(sum(shares) / len(found) * 100, 2) if found else 0.0


def question_score(truth: str, text: str) -> float:
    """Score 100 if the answer is part of the truth (even if empty) or contains an option of it."""
    given = text.rpartition("Answer: ")[2]
    holds_option = any(
        _without_spaces(option) in _without_spaces(given) for option in truth.split("|")
    )
    return 100.0 * (given in truth or holds_option)


def _without_spaces(text: str) -> str:
    return "".join(text.split()).lower()
