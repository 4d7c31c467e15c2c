"""Llama 2 70B's task and scorer: greedy answers, scored by ROUGE against the reference answers."""

from mlc_mlperf.api import AccuracyLog, Decoding, Verdict, Workload
from mlc_mlperf.scoring.generated import lengths, read_answers, results_text
from mlc_mlperf.tasks.table_task import TableTask

from .data import LAYOUT


def open_task(workload: Workload) -> TableTask:
    return TableTask(workload, LAYOUT, Decoding(1, 1024))


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    from mlc_mlperf.scoring.rouge import rouge
    from mlc_mlperf.scoring.sentences import english_lines

    answers = read_answers(workload, log, LAYOUT)
    references = [str(answer.row["output"]) for answer in answers]
    scores = rouge([answer.text for answer in answers], references, english_lines)
    scores |= lengths(answers)
    return Verdict(scores, results_text(scores))
