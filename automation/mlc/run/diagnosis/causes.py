"""From a log and an exit status to the first cause of a failure."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from mlc.errors import Error
from mlc.home import Home
from mlc.logs import without_events
from mlc.run.diagnosis import wording
from mlc.run.diagnosis.evidence import LOOKS
from mlc.run.diagnosis.rules import Rule, load_rules, shipped_milestones, shipped_rules
from mlc.run.diagnosis.suspects import Clue, Suspects, Weight, weight_of

BLOCK_BYTES = 1 << 20
SHOWN_CHARACTERS = 300
_COMMAND = b"$ "  # `Step.run` starts a line with this before each process
_SIGNALS = {int(number): number.name for number in signal.Signals if number < 32}
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ufeff]")
# How make, Python, Docker, Slurm and mlcflow pass on the status of a child.
_STATUS_WORDS = ("] error ", "exit status", "exit code", "return code", "non-zero code")
_STATUS = re.compile(rf"(?:{'|'.join(map(re.escape, _STATUS_WORDS))})[ =:]*(-?\d{{1,5}})\b")
_SIGNAL_WORDS = ("sigkill", "sigabrt", "sigsegv", "sigill", "sigbus")
# A program may name a signal that it handles or sends, so the line must tell of an end.
_DEATH = r"(?:died|killed|terminat|exit|receiv|caught|got |crash|fatal|fail|error)"
_SIGNAL_NAME = re.compile(rf"^(?=.*{_DEATH}).*?\b({'|'.join(_SIGNAL_WORDS)})\b")


@dataclass(frozen=True)
class Finding:
    id: str
    cause: str
    hint: str
    line: str = ""  # empty when the exit status alone tells
    line_number: int = 0
    look: str = ""
    caveat: str = ""

    def details(self, home: Home) -> list[str]:
        """What this machine shows now that bears on the cause, such as who holds GPU memory."""
        facts = LOOKS[self.look](home) if self.look else []
        return [*facts, self.caveat] if self.caveat else facts


def signal_name(status: int) -> str:
    """The signal behind a status as Python (-N), a shell (128+N) or `os.system` gives it."""
    status = _exit_code(status)
    return _SIGNALS.get(-status if status < 0 else status - 128, "")


def describe_status(status: int) -> str:
    """`exit status 3`, `exit status 139 (SIGSEGV)` or `killed by SIGKILL`."""
    name = signal_name(status)
    if status < 0:
        return f"killed by {name or f'signal {-status}'}"
    return f"exit status {status} ({name})" if name else f"exit status {status}"


def diagnose(log_path: str, status: int | None, home: Home) -> Finding | None:
    """Return the first cause that a rule matches. Without a log, judge by the exit status."""
    try:
        rules, caveat = load_rules(home), ""
    except Error as problem:
        # A mistake in the user's rules must not hide the failure that is being explained.
        rules, caveat = shipped_rules(), f"your own rules were left out: {problem}"
    suspects = Suspects(shipped_milestones())
    if os.path.exists(log_path) and os.access(log_path, os.R_OK) and not os.path.isdir(log_path):
        start = _last_command(log_path)
        suspects = _read_log(log_path, rules, start)
        # Without a status, nothing says that it was the last process which failed.
        if start and not suspects.best() and not status:
            suspects = _read_log(log_path, rules, 0)
    if status and (rule := _rule_for_status(status, rules)):
        suspects.add_status(rule)
    clue = suspects.best()
    return _finding(clue, caveat) if clue else None


def _exit_code(status: int) -> int:
    return status // 256 if status > 0 and status % 256 == 0 else status


def _rule_for_status(status: int, rules: list[Rule]) -> Rule | None:
    names = {str(_exit_code(status)), signal_name(status)}
    return next((rule for rule in rules if names.intersection(rule.status)), None)


def _last_command(log_path: str) -> int:
    """Return the number of the log line that starts the step's last process, or 0."""
    if not os.path.isfile(log_path):
        return 0  # A pipe can be read only once.
    with open(log_path, "rb") as file:
        if not file.peek().startswith(_COMMAND):
            return 0
        last, number, at_start = 0, 1, True
        while piece := file.readline(BLOCK_BYTES):
            if at_start and piece.startswith(_COMMAND):
                last = number
            at_start = piece.endswith(b"\n")
            number += at_start
        return last


def _read_log(log_path: str, rules: list[Rule], after_line: int) -> Suspects:
    milestones = shipped_milestones()
    suspects = Suspects(milestones)
    anchors = {group[0] for rule in rules for group in rule.match}
    anchors.update(_STATUS_WORDS, _SIGNAL_WORDS)
    endings = {*milestones.success, *milestones.finished}

    def wanted() -> set[str] | None:
        if suspects.needs_every_line:
            return None
        return endings if suspects.has_specific else anchors | endings

    for number, line in _lines_holding(log_path, wanted):
        if number > after_line:
            lowered, clues = wording.without_prefix(line.lower()), []
            if not suspects.has_specific and any(anchor in lowered for anchor in anchors):
                found = _clues_in(lowered.strip(), rules)
                clues = [Clue(weight, rule, line.strip(), number) for weight, rule in found]
            suspects.read(number, lowered, clues)
    for rule in rules:
        if rule.empty_file == os.path.basename(log_path) and not os.path.getsize(log_path):
            suspects.read(0, "", [Clue(Weight.VAGUE, rule)])
    return suspects


def _clues_in(line: str, rules: list[Rule]) -> Iterator[tuple[Weight, Rule]]:
    if wording.is_no_failure(line):
        return
    matching = (rule for rule in rules if rule.matches(line))
    for rule in matching:
        counts = rule.even_as_warning or rule.verdict
        if counts or not wording.is_remark(line, _match_start(line, rule)):
            yield weight_of(rule), rule
            break
    said = _STATUS.search(line) or _SIGNAL_NAME.search(line)
    if said and not wording.is_remark(line, said.start(1)):
        status = -signal.Signals[said[1].upper()] if said.re is _SIGNAL_NAME else int(said[1])
        if told := _rule_for_status(status, rules):
            yield Weight.VAGUE if told.survivable else Weight.SIGNAL, told


def _match_start(line: str, rule: Rule) -> int:
    return min((line.find(group[0]) for group in rule.match if group[0] in line), default=0)


def _lines_holding(path: str, wanted: Callable[[], set[str] | None]) -> Iterator[tuple[int, str]]:
    """Numbered lines that hold any of the texts wanted just then, or all while that is None.

    Whole blocks are searched, so few lines are split.
    """
    first = 1
    with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            is_in_block = cache(block.lower().__contains__)
            present = _among(wanted(), is_in_block)
            for number, line in enumerate(block.split("\n") if present != [] else (), first):
                # A progress bar redraws one line many times over.
                for part in line.split("\r"):
                    if present is None or any(map(part.lower().__contains__, present)):
                        yield number, _TERMINAL_CODES.sub("", without_events(part)).rstrip()
                        present = _among(wanted(), is_in_block)
            first += block.count("\n")


def _among(texts: set[str] | None, is_present: Callable[[str], bool]) -> list[str] | None:
    return None if texts is None else list(filter(is_present, texts))


def _finding(clue: Clue, caveat: str) -> Finding:
    rule, line = clue.rule, clue.line
    if len(line) > SHOWN_CHARACTERS:
        start = max(0, _match_start(line.lower(), rule) - SHOWN_CHARACTERS // 3)
        end = start + SHOWN_CHARACTERS
        line = f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
    return Finding(rule.id, rule.cause, rule.hint, line, clue.number, rule.look, caveat)
