"""Grades each answer as right or wrong, with the grader for its row's `dataset`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mlc_mlperf.api import MlperfError, Workload, note
from mlc_mlperf.scoring import final_answers, programs
from mlc_mlperf.scoring.generated import GeneratedAnswer

Grader = Callable[[str, Any], bool]  # takes an answer's text and the row's `ground_truth`
Extractor = Callable[[str], "str | None"]
PROGRAMS = "livecodebench"


@dataclass(frozen=True)
class Grades:
    by_set: dict[str, list[bool]]
    complete: bool  # false if the programming rows were not graded

    def percentages(self) -> dict[str, float]:
        return {
            re.sub(r"\W", "_", name): round(100 * sum(grades) / len(grades), 3)
            for name, grades in sorted(self.by_set.items())
        }


def grade(
    workload: Workload,
    answers: list[GeneratedAnswer],
    graders: Mapping[str, Grader],
    extract_program: Extractor,
) -> Grades:
    """Grade each row with the first grader whose key is part of the row's `dataset`.

    Programming rows are graded only if the option `run_code` is set.
    """
    by_set: dict[str, list[bool]] = {}
    programming = []
    for answer in answers:
        name, truth = _subset_name(answer), answer.row.get("ground_truth")
        if grader := next((graders[key] for key in graders if key in name), None):
            right = truth is not None and grader(answer.text.strip(), truth)
            by_set.setdefault(name, []).append(right)
        elif PROGRAMS in name:
            programming.append(answer)
        else:
            hint = f"a row's `dataset` is one of {', '.join([*graders, PROGRAMS])}"
            raise MlperfError(f"there is no grader for rows whose `dataset` is `{name}`", hint=hint)
    if programming and not workload.options.get("run_code"):
        note(f"{len(programming)} of the answers are programs, which only `--run_code` grades")
        return Grades(by_set, False)
    attempts = [(answer.row, extract_program(answer.text.strip())) for answer in programming]
    for answer, passed in zip(
        programming, programs.run_all(attempts, workload.options), strict=True
    ):
        by_set.setdefault(_subset_name(answer), []).append(passed)
    return Grades(by_set, True)


def by_letter(extract: Extractor) -> Grader:
    def is_right(text: str, truth: Any) -> bool:
        letter = extract(text)
        return letter is not None and letter.upper() == str(truth).upper()

    return is_right


def by_integer(text: str, truth: Any) -> bool:
    try:
        return final_answers.integer(text) == int(truth)
    except (ValueError, TypeError, OverflowError):
        return False


def by_expression(text: str, truth: Any) -> bool:
    from mlc_mlperf.scoring.expressions import are_equal

    given = final_answers.boxed(text)
    return bool(given and truth and are_equal(given, str(truth)))


def _subset_name(answer: GeneratedAnswer) -> str:
    return str(answer.row.get("dataset")).lower()
