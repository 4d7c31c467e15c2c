"""The lines of a log that may yet be its failure's cause, as the log is read from the top."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from mlc.run.diagnosis import wording
from mlc.run.diagnosis.rules import Milestones, Rule

# A program that dies of an error says little more. These many ordinary lines show that it went on.
LAST_WORDS = 5
LAST_WORDS_AFTER_GIVING_UP = 25  # Tools add advice on how to report a failure.
RETRY_WITHIN_LINES = 3


class Weight(IntEnum):
    """How well a clue explains a failure. The earliest clue of the lowest weight is reported."""

    SPECIFIC = 0
    SIGNAL = 1
    SURVIVABLE = 2
    VERDICT = 3
    VAGUE = 4


@dataclass(frozen=True)
class Clue:
    weight: Weight
    rule: Rule
    line: str = ""  # empty when the exit status alone tells
    number: int = 0


def weight_of(rule: Rule) -> Weight:
    if rule.vague:
        return Weight.SIGNAL if rule.status else Weight.VAGUE
    if rule.verdict:
        return Weight.VERDICT
    return Weight.SURVIVABLE if rule.survivable else Weight.SPECIFIC


class Suspects:
    """Keeps the earliest clue of each weight, dropping those that the program recovered from."""

    def __init__(self, milestones: Milestones) -> None:
        self._milestones = milestones
        self._clues: dict[Weight, Clue] = {}
        self._ordinary_lines = 0  # since the last line that named a survivable error
        self._last_words = LAST_WORDS
        self._number = 0

    @property
    def has_specific(self) -> bool:
        return Weight.SPECIFIC in self._clues

    @property
    def needs_every_line(self) -> bool:
        if specific := self._clues.get(Weight.SPECIFIC):
            return self._number < specific.number + RETRY_WITHIN_LINES
        return bool(self._clues.keys() & {Weight.SURVIVABLE, Weight.VERDICT})

    def read(self, number: int, line: str, clues: list[Clue]) -> None:
        """Take in a line in lower case, and the clues in it."""
        self._number = number
        survivable = self._clues.get(Weight.SURVIVABLE)
        is_new = wording.is_new_exception(line) and not clues
        if survivable and self._ordinary_lines:
            is_other = any(c.weight == Weight.SURVIVABLE for c in clues)
            if is_new or is_other or self._ordinary_lines > self._last_words:
                del self._clues[Weight.SURVIVABLE]
        if is_new:
            self._drop_verdicts()
        for clue in clues:
            self._clues.setdefault(clue.weight, clue)
        if any(clue.weight == Weight.SURVIVABLE for clue in clues):
            self._ordinary_lines, self._last_words = 0, LAST_WORDS
        elif wording.gives_up(line):
            self._last_words = LAST_WORDS_AFTER_GIVING_UP
        elif not clues:
            self._ordinary_lines += wording.is_ordinary(line)
            self._pass_milestones(line)
        specific = self._clues.get(Weight.SPECIFIC)
        is_near = specific and number <= specific.number + RETRY_WITHIN_LINES
        if is_near and wording.tries_another_way(line):
            del self._clues[Weight.SPECIFIC]

    def add_status(self, rule: Rule) -> None:
        """Add the real exit status, which outranks a signal that the log only mentions."""
        logged = self._clues.get(Weight.SIGNAL)
        if logged is None or logged.rule.id != rule.id:
            self._clues[Weight.SIGNAL] = Clue(Weight.SIGNAL, rule)

    def best(self) -> Clue | None:
        if not self._clues:
            return None
        rule_id = self._clues[min(self._clues)].rule.id
        # An earlier sign of the same failure is nearer to its cause.
        signs = (clue for clue in self._clues.values() if clue.rule.id == rule_id)
        return min(signs, key=lambda clue: (not clue.number, clue.number))

    def _pass_milestones(self, line: str) -> None:
        milestones = self._milestones
        if any(fragment in line for fragment in milestones.success):
            self._clues.clear()
        elif any(fragment in line for fragment in milestones.finished):
            self._clues = {w: clue for w, clue in self._clues.items() if clue.rule.verdict}
        elif any(fragment in line for fragment in milestones.progress):
            self._clues.pop(Weight.SURVIVABLE, None)

    def _drop_verdicts(self) -> None:
        self._clues = {w: clue for w, clue in self._clues.items() if not clue.rule.verdict}
