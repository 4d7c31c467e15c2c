"""DeepSeek-R1's task and scorer. The score is the share of right answers over all rows."""

from functools import partial

from mlc_mlperf.api import AccuracyLog, Decoding, Verdict, Workload
from mlc_mlperf.scoring import final_answers, graders
from mlc_mlperf.scoring.generated import read_answers, results_text
from mlc_mlperf.tasks.table_task import TableTask

from .data import LAYOUT


def open_task(workload: Workload) -> TableTask:
    return TableTask(workload, LAYOUT, Decoding(1, 20_000))


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    answers = read_answers(workload, log, LAYOUT)
    by_set = {
        "gpqa": graders.by_letter(partial(extract_letter, last="D")),
        "mmlu_pro": graders.by_letter(partial(extract_letter, last="J")),
        "math500": graders.by_expression,
        "aime": graders.by_integer,
    }
    grades = graders.grade(workload, answers, by_set, extract_program)
    if grades.complete:
        scores = {"exact_match": 100 * sum(map(sum, grades.by_set.values())) / len(answers)}
    else:
        scores = grades.percentages()
    scores["tokens_per_sample"] = sum(answer.tokens for answer in answers) / len(answers)
    return Verdict(
        scores | {"num_samples": len(answers)}, results_text(scores | {"num-samples": len(answers)})
    )


def extract_letter(text: str, last: str) -> str | None:
    text = final_answers.unescape(final_answers.strip_list_brackets(text))
    return final_answers.stated_letter(text, last) or final_answers.lone_letter(text, last)


def extract_program(text: str) -> str | None:
    """Return the first Python block, as MLCommons' scorer does, even if it is only a draft."""
    block, closed, _ = text.partition("```python")[2].partition("```")
    return block.strip() if closed else None
