"""What can be wrong with offers, with the scripts that draw on them, and with rows' keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mlc.catalog.catalog import Catalog
from mlc.catalog.lint_deps import entries_of
from mlc.catalog.lint_rules import Mistake
from mlc.catalog.offer_rules import offer_flaws
from mlc.catalog.offers import TEMPLATE_TAG, offers_of
from mlc.catalog.script import Script
from mlc.catalog.selection import describe
from mlc.catalog.unread_keys import message, unread_keys
from mlc.errors import did_you_mean

if TYPE_CHECKING:
    from mlc.resolve.values import Data


def offer_mistakes(own: Data, script: Script, catalog: Catalog) -> Iterator[Mistake]:
    yield from (Mistake(flaw.trail, flaw.message) for flaw in offer_flaws(own))
    yield from _caller_mistakes(own, script, catalog)
    if not own.get("offers"):
        for name, body in (own.get("inputs") or {}).items():
            for key in {"tuning", "chooses", "in_place_of"}.intersection(body or ()):
                yield Mistake(("inputs", name, key), f"`{key}` has no effect without `offers`")
        if own.get("facts") and own.get("sealed"):
            yield Mistake(("facts",), "nobody is told these `facts`", "add `offers: true`")
    elif TEMPLATE_TAG not in script.tags and not script.own_problem:
        yield from _unreachable_names(script, catalog)
        yield from _wrong_facts(script, catalog)


def row_mistakes(own: Data, readers: list[Script]) -> Iterator[Mistake]:
    for key, row in (own.get("variations") or {}).items():
        for section, variable, hint in unread_keys(row, readers):
            yield Mistake(("variations", key, section, variable), message(key, variable), hint)


def _unreachable_names(script: Script, catalog: Catalog) -> Iterator[Mistake]:
    """An offer that no input can choose, or that another script's name gets in the way of."""
    if not catalog.tags_drawn_on(script):
        drawn = catalog.drawn_tags()
        hint = did_you_mean(",".join(script.tags), drawn) or "add the tags that one of them names"
        yield Mistake(("tags",), "no input has `choices_from` with these tags", hint)
    for caller in catalog.scripts:
        offered = catalog.offered_inputs(caller) if caller.sealed else None
        for choices in offered.choices.values() if offered else ():
            for text, offers in choices.clashes().items():
                others = [offer.script for offer in offers if offer.script is not script]
                if len(others) < len(offers) and ":" not in text:
                    twin = others[0].path if others else "this script"
                    yield Mistake(("offers",), f"{twin} also offers `{text}`", "rename one")
    names = [offer.name.lower() for offer in offers_of(script)]
    for name in {name for name in names if names.count(name) > 1}:
        yield Mistake(("offers",), f"`{name}` is offered twice, in different letter case")


def _wrong_facts(script: Script, catalog: Catalog) -> Iterator[Mistake]:
    """Only their readers understand facts, so the library names a function for each tag.

    It takes an offer as callers get it and a function that lists a tag's offers, and raises an
    error that has a `hint`. Other repos cannot name one: checking a repo runs none of its code.
    """
    readers = (each.own_meta.get("checks_facts") for each in catalog.scripts if each.repo.builtin)
    checks = [
        name for named in readers if named for tag, name in named.items() if tag in script.tags
    ]

    def offers_with(tag: str) -> list[Data]:
        return [describe(each, each.name, "") for each in catalog.offers(tag)]

    for name, offer in product(checks, offers_of(script)):
        try:
            if not offer.problem:
                resolve_name(name)(describe(offer, offer.name, ""), offers_with)
        except Exception as failure:
            if not hasattr(failure, "hint"):
                raise
            said = str(failure).removeprefix(f"{script.meta_path}: ")
            key = re.match(r"`(facts[^`]*)`(?: has no key `([^`]*)`)?", said)
            parts = re.findall(r"[^.\[\]]+", ".".join(key.groups("")) if key else "facts")
            trail = tuple(int(part) if part.isdecimal() else part for part in parts)
            is_own = parts[1:] and parts[1] in (offer.body.get("facts") or ())
            yield Mistake(("offers", offer.name, *trail) if is_own else trail, said, failure.hint)


def _caller_mistakes(own: Data, script: Script, catalog: Catalog) -> Iterator[Mistake]:
    inputs = {name: body or {} for name, body in (own.get("inputs") or {}).items()}
    drawing = [name for name, body in inputs.items() if body.get("choices_from")]
    for name, body in inputs.items():
        if body.get("as_variation") and not (body.get("choices") or name in drawing):
            yield Mistake(("inputs", name, "as_variation"), f"`{name}` has no choices")
        if name in drawing and (body.get("type") or "str") != "str":
            yield Mistake(("inputs", name, "type"), "an input with `choices_from` is of type `str`")
    for trail, entry in entries_of(own):
        named = [("offer", entry["offer"])] if entry.get("offer") else []
        named += [("pass_offer_inputs", name) for name in entry.get("pass_offer_inputs") or ()]
        for key, name in named:
            if name not in drawing:
                problem = f"`{key}` names `{name}`, which is no input with `choices_from`"
                yield Mistake((*trail, key), problem, did_you_mean(name, drawing))
        if entry.get("as") and not entry.get("offer") and script.sealed:
            yield Mistake((*trail, "as"), "`as` has no effect without `offer`")
    aliases = [other.alias for other in catalog.scripts]
    for position, alias in enumerate(own.get("rows_from") or ()):
        if alias not in aliases:
            problem = f"no script has the alias `{alias}`"
            yield Mistake(("rows_from", position), problem, did_you_mean(alias, aliases))
