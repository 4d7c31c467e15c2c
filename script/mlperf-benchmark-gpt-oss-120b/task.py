"""gpt-oss's task and scorer. The data repeats each question, and the score weighs each one once."""

import re
from functools import partial

from mlc_mlperf.api import AccuracyLog, Decoding, Verdict, Workload
from mlc_mlperf.scoring import final_answers, graders
from mlc_mlperf.scoring.generated import read_answers, results_text
from mlc_mlperf.tasks.table_task import TableTask

from .data import LAYOUT

REPEATS = {"aime25": 8, "gpqa_diamond": 5, "livecodebench_v6": 3}
FINAL_CHANNEL = re.compile(
    r"<\|channel\|>final[^<]*<\|message\|>(.*?)(?:<\|return\|>|$)", re.DOTALL
)


def open_task(workload: Workload) -> TableTask:
    longest = 32_768 if workload.phase == "accuracy" else 10_240
    return TableTask(workload, LAYOUT, Decoding(1, longest, temperature=1.0))


def judge(workload: Workload, log: AccuracyLog) -> Verdict:
    answers = read_answers(workload, log, LAYOUT, repeats=True, special_tokens=True)
    by_set = {
        "gpqa": graders.by_letter(partial(extract_letter, last="D")),
        "mmlu": graders.by_letter(partial(extract_letter, last="J")),
        "aime": graders.by_integer,
    }
    grades = graders.grade(workload, answers, by_set, extract_program)
    scores = grades.percentages()
    text = results_text(scores)
    if grades.complete:
        sets = sorted(grades.by_set.items())
        right = sum(sum(each) / REPEATS.get(name, 1) for name, each in sets)
        overall = right / sum(len(each) / REPEATS.get(name, 1) for name, each in sets) * 100
        scores = {"exact_match": round(overall, 3), **scores}
        text += f"\n\n'exact_match': {overall:.3f}"
    return Verdict(scores, text)


def final_channel(text: str) -> str:
    """Return the model's final message without its reasoning, or all the text if it has none."""
    found = FINAL_CHANNEL.search(text)
    return found[1].strip() if found else text


def extract_letter(text: str, last: str) -> str | None:
    """Return the choice in the final channel, or else the last one stated anywhere."""
    plain = re.sub(r"\*\*([^*]+)\*\*", r"\1", final_channel(text))
    final = final_answers.unescape(final_answers.strip_list_brackets(plain))
    for pattern in (rf"^[^a-z]*([A-{last}])(?![a-z])", rf"\banswer\s*(?:[:.]\s*)?([A-{last}])\b"):
        if found := re.search(pattern, final, re.IGNORECASE):
            return found[1]
    anywhere = final_answers.stated_letter(final_answers.unescape(text), last)
    return anywhere or final_answers.lone_letter(final, last)


def extract_program(text: str) -> str | None:
    """Return the last code block, preferring the final channel, and then blocks marked `python`."""
    for part in (final_channel(text), text):
        if blocks := re.findall(r"```python(.*?)```", part, re.DOTALL):
            return str(blocks[-1].strip())
        if blocks := re.findall(r"```(.*?)```", part, re.DOTALL):
            return re.sub(r"^py(thon)?\s*\n", "", blocks[-1].strip(), flags=re.IGNORECASE)
    return None
