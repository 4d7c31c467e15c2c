"""Telling a slip of the keyboard from a name that only a repo's script has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING

from mlc.catalog.manual import flags_of
from mlc.resolve.engine_flags import CARRIED, FOR_EVERY_SCRIPT, FOR_OPEN_SCRIPTS
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.values import as_list
from mlc.resolve.variations import defines
from mlc.run.routing.flags import takes

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.resolve.request import Request
    from mlc.run.session import Session

# Stricter than a hint's measure: `modle` is near `model`, and `cascade` is not near `casket`.
_SIMILARITY = 0.8
_SHORTEST_BEGINNING = 4


def misspelt_flags(
    session: Session, request: Request, ours: Script, theirs: list[Script]
) -> dict[str, str]:
    """Map each flag that no script takes to the built-in script's flag that it resembles."""
    names = [name for flag in flags_of(ours.meta) for name in (flag.name, *flag.aliases)]
    unknown = request.flags.keys() - {*names, *FOR_EVERY_SCRIPT, *FOR_OPEN_SCRIPTS, *CARRIED}
    near = {flag: get_close_matches(flag.lower(), names, 1, _SIMILARITY) for flag in unknown}
    return {f: found[0] for f, found in near.items() if found and not takes(session, theirs, f)}


def near_misses(
    session: Session, request: Request, ours: Script, theirs: list[Script]
) -> list[str]:
    """List the unknown flags and values, if each is a likely typo of a built-in one."""
    if not all(defines(ours.meta, name) for name in request.selector.variations):
        return []
    unknown = dict(_unknown_words(session, request, ours, theirs))
    return list(unknown) if all(unknown.values()) else []


def _unknown_words(
    session: Session, request: Request, ours: Script, theirs: list[Script]
) -> Iterator[tuple[str, bool]]:
    """Each flag or value that `ours` lacks, and whether it is a near miss."""
    inputs = {n: i for i in declared_inputs(ours.meta).values() for n in (i.name, *i.aliases)}
    others = {*FOR_EVERY_SCRIPT, *CARRIED, *as_list(ours.meta.get("no_effect_inputs"))}
    for flag, value in request.flags.items():
        if item := inputs.get(flag):
            names = {str(name).lower() for name in (*item.choices, *item.value_aliases)}
            word = str(value).lower()
            if item.choices and isinstance(value, str) and word not in names:
                is_miss = _is_near(word, names) and word not in _values_of(session, theirs, names)
                yield f"--{flag}={value}", is_miss
        elif flag not in others and flag.partition("_")[0] != "docker":
            is_theirs = flag in FOR_OPEN_SCRIPTS or takes(session, theirs, flag)
            yield f"--{flag}", not is_theirs and _is_near(flag.lower(), [*inputs, *others])


def _is_near(word: str, names: Iterable[str]) -> bool:
    names = list(names)
    begins_one = len(word) >= _SHORTEST_BEGINNING and any(n.startswith(word) for n in names)
    return begins_one or bool(get_close_matches(word, names, 1, _SIMILARITY))


def _choosable_variations(script: Script) -> set[str]:
    """List the variations that are in a group, and their aliases."""
    variations = script.own_meta.get("variations") or {}
    return {name for name, body in variations.items() if {"group", "alias"} & set(body or ())}


def _values_of(session: Session, theirs: list[Script], ours: set[str]) -> set[str]:
    """What a repo takes where we take `ours`: its flags' choices, and variations of that kind.

    An open script hands a value on as a variation of another. That is taken to be the script of
    its repo which has the most of `ours` among its variations.
    """
    usable = [script for script in theirs if not script.problem]
    values = {str(c) for s in usable for flag in flags_of(s.meta) for c in flag.choices}
    repos = {script.repo.alias for script in usable}
    tables = [
        _choosable_variations(script)
        for script in session.catalog.scripts
        if script.repo.alias in repos and not script.own_problem
    ]
    most = max((len(table & ours) for table in tables), default=0)
    values.update(name for table in tables if len(table & ours) == most for name in table)
    return {str(value).lower() for value in values}
