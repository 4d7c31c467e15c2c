"""From a log and an exit status to the first cause of a failure."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from mlc.errors import Error
from mlc.home import Home
from mlc.run.diagnosis.evidence import LOOKS
from mlc.run.diagnosis.rules import Rule, load_rules, shipped_rules

BLOCK_BYTES = 1 << 20
SHOWN_CHARACTERS = 300
_COMMAND = b"$ "  # `Step.run` starts a line with this before each process
_SIGNALS = {int(number): number.name for number in signal.Signals if number < 32}
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ufeff]")
_WARNING = re.compile(r"warning[:\]]|\bwarn(ing)?\s|\[w[:\]]|: w \w+/|^w\d{4} ")
# How make, Python, Docker, Slurm and mlcflow pass on the status of a child.
_STATUS_WORDS = ("] error ", "exit status", "exit code", "return code", "non-zero code")
_STATUS = re.compile(rf"(?:{'|'.join(map(re.escape, _STATUS_WORDS))})[ =:]*(-?\d{{1,5}})\b")
_SIGNAL_WORDS = ("sigkill", "sigabrt", "sigsegv", "sigill", "sigbus")
_SIGNAL_NAME = re.compile(rf"\b({'|'.join(_SIGNAL_WORDS)})\b")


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


class Weight(IntEnum):
    """How well a clue explains a failure. The earliest clue of the lowest weight is reported."""

    SPECIFIC = 0
    SIGNAL = 1
    VAGUE = 2
    WARNING = 3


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
    """The first cause that the rules know. A log that cannot be read leaves the status to tell."""
    try:
        rules, caveat = load_rules(home), ""
    except Error as problem:
        # A mistake in the user's rules must not hide the failure that is being explained.
        rules, caveat = shipped_rules(), f"your own rules were left out: {problem}"
    clues: dict[Weight, Finding] = {}
    if os.path.exists(log_path) and os.access(log_path, os.R_OK) and not os.path.isdir(log_path):
        start = _last_command(log_path)
        clues = _first_clues(log_path, rules, start)
        if start and not clues and not status:  # Nothing says that it was the last which failed.
            clues = _first_clues(log_path, rules, 0)
    if status and (rule := _rule_for_status(status, rules)):
        # The real status outranks a signal that the log only mentions.
        logged = clues.get(Weight.SIGNAL)
        if logged is None or logged.id != rule.id:
            clues[Weight.SIGNAL] = _finding(rule)
    return replace(clues[min(clues)], caveat=caveat) if clues else None


def _exit_code(status: int) -> int:
    return status // 256 if status > 0 and status % 256 == 0 else status


def _rule_for_status(status: int, rules: list[Rule]) -> Rule | None:
    names = {str(_exit_code(status)), signal_name(status)}
    return next((rule for rule in rules if names.intersection(rule.status)), None)


def _last_command(log_path: str) -> int:
    """The line that starts a step's last process, or 0. The step got past what came before it."""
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


def _first_clues(log_path: str, rules: list[Rule], after_line: int) -> dict[Weight, Finding]:
    """The earliest clue of each weight, reading no further than the first specific one."""
    clues: dict[Weight, Finding] = {}
    anchors = {group[0] for rule in rules for group in rule.match}.union(
        _STATUS_WORDS, _SIGNAL_WORDS
    )
    for number, line in _lines_holding(log_path, anchors):
        if number <= after_line:
            continue
        for weight, rule in _clues_in(line.lower(), rules):
            if weight not in clues:
                clues[weight] = _finding(rule, line, number)
        if found := clues.get(Weight.SPECIFIC):
            # An earlier sign of the same failure is nearer to its cause.
            earlier = clues.get(Weight.SIGNAL, found)
            return {Weight.SPECIFIC: earlier if earlier.id == found.id else found}
    for rule in rules:
        if rule.empty_file == os.path.basename(log_path) and not os.path.getsize(log_path):
            clues.setdefault(Weight.VAGUE, _finding(rule))
    return clues


def _clues_in(line: str, rules: list[Rule]) -> Iterator[tuple[Weight, Rule]]:
    for rule in rules:
        if not rule.matches(line):
            continue
        if not rule.even_as_warning and _is_warning(line, rule):
            yield Weight.WARNING, rule
        elif rule.vague:
            yield Weight.SIGNAL if rule.status else Weight.VAGUE, rule
        else:
            yield Weight.SPECIFIC, rule
    if (said := _STATUS.search(line)) and (told := _rule_for_status(int(said[1]), rules)):
        yield Weight.SIGNAL, told
    elif named := _SIGNAL_NAME.search(line):
        yield from ((Weight.SIGNAL, rule) for rule in rules if named[0].upper() in rule.status)


def _is_warning(line: str, rule: Rule) -> bool:
    """Programs carry on after a warning, so it explains a failure only when nothing else does."""
    label = _WARNING.search(line)
    return label is not None and label.start() < _match_start(line, rule)


def _match_start(line: str, rule: Rule) -> int:
    return min((line.find(group[0]) for group in rule.match if group[0] in line), default=0)


def _lines_holding(path: str, anchors: set[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines that hold any anchor. Whole blocks are searched, so few lines are split."""
    first = 1
    with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            lowered = block.lower()
            if present := [anchor for anchor in anchors if anchor in lowered]:
                for number, line in enumerate(block.split("\n"), first):
                    # A progress bar redraws one line many times over.
                    for part in line.split("\r"):
                        if any(map(part.lower().__contains__, present)):
                            yield number, _TERMINAL_CODES.sub("", part).strip()
            first += block.count("\n")


def _finding(rule: Rule, line: str = "", number: int = 0) -> Finding:
    if len(line) > SHOWN_CHARACTERS:
        start = max(0, _match_start(line.lower(), rule) - SHOWN_CHARACTERS // 3)
        end = start + SHOWN_CHARACTERS
        line = f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
    return Finding(rule.id, rule.cause, rule.hint, line, number, rule.look)
