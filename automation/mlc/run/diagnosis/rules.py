"""The rules that recognise a failure: those shipped, and the user's own."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from mlc.catalog.documents import load_document
from mlc.errors import Error, did_you_mean
from mlc.home import Home
from mlc.resolve.values import as_list
from mlc.run.diagnosis.evidence import LOOKS

FORMAT = 1
SHIPPED = os.path.join(os.path.dirname(__file__), "failures.yaml")


@dataclass(frozen=True)
class Rule:
    id: str
    cause: str
    hint: str
    # Any one group matches a line that holds all of the group's fragments, which are lower case.
    match: tuple[tuple[str, ...], ...] = ()
    unless: tuple[str, ...] = ()
    pattern: re.Pattern[str] | None = None
    status: tuple[str, ...] = ()
    empty_file: str = ""
    vague: bool = False
    even_as_warning: bool = False
    survivable: bool = False
    verdict: bool = False
    look: str = ""

    def matches(self, line: str) -> bool:
        """Whether a line, in lower case, shows this failure."""
        return (
            any(all(fragment in line for fragment in group) for group in self.match)
            and not any(fragment in line for fragment in self.unless)
            and (self.pattern is None or self.pattern.search(line) is not None)
        )


@dataclass(frozen=True)
class Milestones:
    """Fragments of the lines which show that a program got past earlier errors."""

    progress: tuple[str, ...]  # past the survivable ones
    finished: tuple[str, ...]  # past all, though a verdict on its work stands
    success: tuple[str, ...]


@cache
def shipped_milestones() -> Milestones:
    lists = _shipped_document()["milestones"]
    return Milestones(**{name: _fragments(texts, SHIPPED) for name, texts in lists.items()})


@cache
def _shipped_document() -> Any:
    return load_document(SHIPPED)


def user_rules_path(home: Home) -> str:
    return f"{home.local}/failures.yaml"


def load_rules(home: Home) -> list[Rule]:
    """The user's rules, then the shipped ones that they do not replace."""
    path = user_rules_path(home)
    own = read_rules(path) if os.path.exists(path) else []
    replaced = {rule.id for rule in own}
    return own + [rule for rule in shipped_rules() if rule.id not in replaced]


@cache
def shipped_rules() -> list[Rule]:
    return _rules_in(_shipped_document(), SHIPPED)


def read_rules(path: str) -> list[Rule]:
    return _rules_in(load_document(path) or {"rules": []}, path)


def _rules_in(document: Any, path: str) -> list[Rule]:
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
        raise Error(
            f"{path} has no list named `rules`", hint="see docs/reference/troubleshooting.md"
        )
    if document.get("format", FORMAT) != FORMAT:
        raise Error(
            f"{path} has format {document['format']}, and this mlcrun reads format {FORMAT}",
            hint="upgrade mlcrun",
        )
    return [_rule(row, f"{path}, rule {n}") for n, row in enumerate(document["rules"], 1)]


def _rule(row: Any, place: str) -> Rule:
    _check_keys(row, place)
    try:
        pattern = re.compile(str(row["pattern"]), re.IGNORECASE) if "pattern" in row else None
    except re.error as problem:
        raise Error(f"{place}: `pattern` is no regular expression: {problem}") from None
    return Rule(
        id=str(row.get("id", place)),
        cause=str(row["cause"]),
        hint=str(row["hint"]),
        match=tuple(_fragments(group, place) for group in as_list(row.get("match"))),
        unless=_fragments(row["unless"], place) if row.get("unless") else (),
        pattern=pattern,
        status=tuple(str(status).upper() for status in as_list(row.get("status"))),
        empty_file=str(row.get("empty_file", "")),
        vague=bool(row.get("vague")),
        even_as_warning=bool(row.get("even_as_warning")),
        survivable=bool(row.get("survivable")),
        verdict=bool(row.get("verdict")),
        look=str(row.get("look", "")),
    )


def _check_keys(row: Any, place: str) -> None:
    needs = "a rule has `cause`, `hint`, and `match` or `status`"
    if not isinstance(row, dict):
        raise Error(f"{place} is not a mapping", hint=needs)
    known = [field.name for field in fields(Rule)]
    for key in row:
        if key not in known:
            raise Error(f"{place}: unknown key `{key}`", hint=did_you_mean(str(key), known))
    if not (row.get("cause") and row.get("hint") and (row.get("match") or row.get("status"))):
        raise Error(f"{place} is incomplete", hint=needs)
    if "look" in row and str(row["look"]) not in LOOKS:
        raise Error(f"{place}: unknown look `{row['look']}`", hint=f"use {', '.join(LOOKS)}")


def _fragments(value: Any, place: str) -> tuple[str, ...]:
    texts = as_list(value)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise Error(
            f"{place}: `{value}` is not a piece of text to look for",
            hint="put quotes around text that is a number or holds a colon",
        )
    return tuple(text.strip().lower() for text in texts)
