"""Why no script offers a name, when one seems meant to."""

from __future__ import annotations

from mlc.catalog.catalog import Catalog
from mlc.catalog.offers import offers_of
from mlc.catalog.script import Script
from mlc.errors import Error
from mlc.resolve.tags import parse_tags


def explain_unknown_name(catalog: Catalog, tags: str, value: str, lack: Error) -> None:
    """Raise the error of a broken script that may offer `value`, or extend `lack`'s hint."""
    name, wanted = value.rpartition(":")[2].lower(), parse_tags(tags)

    def seems_meant(script: Script) -> bool:
        alias = script.alias.lower()
        return alias == name or (
            alias.endswith(f"-{name}") and all(t in alias for t in wanted.tags)
        )

    problems = [script.own_problem for script in catalog.unreadable if seems_meant(script)]
    problems += [
        f"{script.meta_path} has no `offers: [{name}]`"
        for script in catalog.tagged_with(tags)
        if script.sealed and seems_meant(script) and not script.own_meta.get("offers")
    ]
    problems += [
        catalog.hiding(script)
        for script in catalog.hidden_matching(wanted)
        if any(offer.name.lower() == name for offer in offers_of(script))
    ]
    problems += [
        f"{script.meta_path} offers it, but lacks the tags `{tags}`"
        for script in catalog.scripts
        if not script.repo.builtin
        and script.alias.lower() == name
        and offers_of(script)
        and not catalog.tags_drawn_on(script)
    ]
    if problems:
        hint = "fix that file; `mlc lint` lists every problem"
        raise Error(f"`{value}` cannot be used: {problems[0]}", hint=hint)
    for script in catalog.unreadable[:3]:
        lack.hint += f"\nnot read: {script.own_problem}"
