"""Marks answers right or wrong, each by the grader of the set that its row comes from."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mlc_mlperf.api import MlperfError, Workload, note
from mlc_mlperf.scoring import final_answers, programs
from mlc_mlperf.scoring.generated import GeneratedAnswer

Grader = Callable[[str, Any], bool]  # takes an answer's text and the row's `ground_truth`
Finder = Callable[[str], "str | None"]
PROGRAMS = "livecodebench"


@dataclass(frozen=True)
class Grades:
    by_set: dict[str, list[bool]]
    whole: bool  # no row was left out

    def percentages(self) -> dict[str, float]:
        return {
            re.sub(r"\W", "_", name): round(100 * sum(grades) / len(grades), 3)
            for name, grades in sorted(self.by_set.items())
        }


def grade(
    workload: Workload,
    answers: list[GeneratedAnswer],
    graders: Mapping[str, Grader],
    program: Finder,
) -> Grades:
    """A set's grader is the first whose key is in its name. Programs run only with `run_code`."""
    by_set: dict[str, list[bool]] = {}
    coded = []
    for answer in answers:
        name, truth = _set_of(answer), answer.row.get("ground_truth")
        if grader := next((graders[key] for key in graders if key in name), None):
            right = truth is not None and grader(answer.text.strip(), truth)
            by_set.setdefault(name, []).append(right)
        elif PROGRAMS in name:
            coded.append(answer)
        else:
            hint = f"a row's `dataset` is one of {', '.join([*graders, PROGRAMS])}"
            raise MlperfError(f"no grader knows the set `{name}`", hint=hint)
    if coded and not workload.options.get("run_code"):
        note(f"programs ({len(coded)} of the answers) are graded only with `--run_code`")
        return Grades(by_set, False)
    attempts = [(answer.row, program(answer.text.strip())) for answer in coded]
    for answer, passed in zip(coded, programs.run_all(attempts, workload.options), strict=True):
        by_set.setdefault(_set_of(answer), []).append(passed)
    return Grades(by_set, True)


def by_letter(find: Finder) -> Grader:
    return lambda text, truth: (find(text) or "?").upper() == str(truth).upper()


def by_integer(text: str, truth: Any) -> bool:
    try:
        return final_answers.integer(text) == int(truth)
    except (ValueError, TypeError):
        return False


def by_expression(text: str, truth: Any) -> bool:
    from mlc_mlperf.scoring.expressions import are_equal

    given = final_answers.boxed(text)
    return bool(given and truth and are_equal(given, str(truth)))


def _set_of(answer: GeneratedAnswer) -> str:
    return str(answer.row.get("dataset")).lower()
