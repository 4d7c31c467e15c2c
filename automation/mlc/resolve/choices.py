"""A choice as a variation: `_cuda` for `--device=cuda`, in a request and as a part of a row."""

from __future__ import annotations

from mlc.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.resolve.values import Data

# The key under which the catalog adds to a meta `{spelling in lower case: {input: value}}`.
CHOICE_VARIATIONS = "choice_variations"


def with_choice_variations(
    meta: Data, own_variations: Iterable[str], outside: Iterable[tuple[str, str]] = ()
) -> Data:
    """A copy of `meta` that lists its choices' spellings.

    The script's own variations keep their names. `outside` has the input and the value of each
    choice that other repos add, and these take a spelling only if no other input has it.
    """
    taken, added = {name.lower() for name in own_variations}, dict.fromkeys(outside)
    tables: list[dict[str, Data]] = [{}, {}]
    for name, body in meta["inputs"].items():
        if body and body.get("as_variation"):
            values = [*(body.get("choices") or ()), *(v for flag, v in added if flag == name)]
            spellings = {**{value: value for value in values}, **(body.get("value_aliases") or {})}
            for text, value in spellings.items():
                if str(text).lower() not in taken:
                    tables[(name, value) in added].setdefault(str(text).lower(), {})[name] = value
    return {**meta, CHOICE_VARIATIONS: {**tables[1], **tables[0]}}


def split_choices(meta: Data, names: Iterable[str]) -> tuple[list[str], dict[str, Data]]:
    """A request's real variations, and for each of the others its value by possible input."""
    table = meta.get(CHOICE_VARIATIONS) or {}
    names = list(names)
    choices = {name: table[name.lower()] for name in names if name.lower() in table}
    return [name for name in names if name not in choices], choices


def only_meaning(name: str, meanings: Data) -> tuple[str, object]:
    """The input and the value that the variation `name` stands for."""
    if len(meanings) > 1:
        flags = " or ".join(f"`--{flag}={value}`" for flag, value in meanings.items())
        raise UsageError(f"`_{name}` is a value of several flags", hint=f"write {flags}")
    return next(iter(meanings.items()))


def chosen_spellings(meta: Data, given: Data, variations: Iterable[Data]) -> set[str]:
    """The spellings of each input's value: the given one, or a variation's, or the default."""
    env = dict(meta.get("env") or {})
    for body in variations:
        env.update(body.get("env") or {})
    table, values = meta[CHOICE_VARIATIONS], {}
    for name, body in meta["inputs"].items():
        if body and body.get("as_variation"):
            text = str(given.get(name) or env.get(body.get("env")) or body.get("default")).lower()
            values[name] = table.get(text, {}).get(name, text)
    return {
        text
        for text, meanings in table.items()
        if any(str(values[name]).lower() == str(value).lower() for name, value in meanings.items())
    }
