"""What can be wrong between scripts: dependencies that match nothing, and cycles."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlc.catalog.catalog import Catalog
from mlc.catalog.lint_rules import Mistake, Trail, blocks_of, refusal
from mlc.catalog.manual import flags_of
from mlc.catalog.repos import BUILTIN
from mlc.catalog.schema import DEPENDENCY
from mlc.catalog.script import Script
from mlc.errors import Error, did_you_mean
from mlc.resolve import engine_flags
from mlc.resolve.dependency import Dependency
from mlc.resolve.deps import DEP_LISTS
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import Recipe, Scope
from mlc.resolve.tags import Selector, parse_tags
from mlc.resolve.values import is_on, split_commas

if TYPE_CHECKING:
    from mlc.resolve.values import Data

# A wildcard that is handed on inside a longer value makes new requests without end.
MAX_VISITS = 20_000


def entries_of(own: Data) -> Iterator[tuple[Trail, Data]]:
    for trail, block in blocks_of(own):
        lists = [((*trail, key), block.get(key)) for key in DEP_LISTS]
        docker = block.get("docker") or {}
        lists += [((*trail, "docker", key), docker.get(key)) for key in ("deps", "build_deps")]
        for trail_to_list, entries in lists:
            for position, entry in enumerate(entries or ()):
                yield (*trail_to_list, position), entry


def _candidates(catalog: Catalog, parent: Script, selector: Selector) -> list[Script]:
    return catalog.candidates(selector, BUILTIN if parent.repo.builtin else "")


def dependency_mistakes(own: Data, script: Script, catalog: Catalog) -> Iterator[Mistake]:
    for trail, entry in entries_of(own):
        if entry.get("offer") and script.sealed:
            continue
        if not entry.get("tags"):
            yield Mistake(trail, "this dependency has no `tags`, so it never runs")
            continue
        written = [
            tag for tag in split_commas(entry["tags"]) if "<<<" not in tag and "#" not in tag
        ]
        selector = parse_tags(written)
        try:
            children = _candidates(catalog, script, selector) if selector.tags else []
        except Error as failure:
            hint = failure.hint.partition("\n")[0]
            hint = hint if hint.startswith(("did you", "separate")) else ""
            yield Mistake((*trail, "tags"), str(failure), hint)
            continue
        if children and not any(child.problem for child in children):
            yield from _input_mistakes(trail, entry, children)


def _input_mistakes(trail: Trail, entry: Data, children: list[Script]) -> Iterator[Mistake]:
    """A key that the engine does not read must be an input of the child."""
    known = {*DEPENDENCY.keys, *engine_flags.FOR_EVERY_SCRIPT, *engine_flags.SPELLINGS}
    for child in children:
        known.update(name for flag in flags_of(child.meta) for name in (flag.name, *flag.aliases))
        known.update(child.meta.get("no_effect_inputs") or ())
        known.update(() if child.sealed else engine_flags.FOR_OPEN_SCRIPTS)
    declared = declared_inputs(children[0].meta)
    for key, value in entry.items():
        if key in declared and value is not None:
            yield from refusal((*trail, key), declared[key].parse, value, "/")
        elif key not in known and not any(_hooks_read(child, key) for child in children):
            message = f"unknown key `{key}`, which is no input of `{children[0].alias}` either"
            yield Mistake((*trail, key), message, did_you_mean(key, known))


def _hooks_read(script: Script, key: str) -> bool:
    hooks = Path(script.path, "customize.py")
    text = hooks.read_bytes() if hooks.is_file() and not script.sealed else b""
    return any(f"{quote}{key}{quote}".encode() in text for quote in "'\"")


class Visit(NamedTuple):
    """A script as one dependency entry asks for it."""

    script: Script
    variations: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    version: str = ""

    def __str__(self) -> str:
        return ",".join([self.script.alias, *(f"_{name}" for name in self.variations)])


def cycles(catalog: Catalog, scripts: list[Script]) -> Iterator[tuple[Script, Mistake]]:
    """The cycles that a run would certainly enter: no condition or computed tag can break them."""
    graph: dict[Visit, dict[Visit, Data]] = {}
    waiting = deque(v for script in scripts if not script.problem for v in _requests_of(script))
    while waiting and len(graph) < MAX_VISITS:
        if (visit := waiting.popleft()) not in graph:
            graph[visit] = dict(_certain_children(catalog, visit))
            waiting += graph[visit]
    reported = set()
    while cycle := _find_cycle(graph, scripts):
        entry = graph[cycle[0]].pop(cycle[1])
        script = cycle[0].script
        if (members := frozenset(visit.script for visit in cycle)) not in reported:
            reported.add(members)
            yield (
                script,
                Mistake(
                    _trail_of(entry, script),
                    f"dependency cycle: {' > '.join(map(str, cycle))}",
                    "remove one of these dependencies, or give it a condition",
                ),
            )


def _requests_of(script: Script) -> list[Visit]:
    """The plain request, and one for each block that brings dependencies of its own."""
    visits = [Visit(script)]
    for trail, block in blocks_of(script.meta):
        if trail and any(block.get(key) for key in DEP_LISTS):
            name = str(trail[1])
            by_version = Visit(script, version=name)
            by_name = Visit(script, tuple(split_commas(name)))
            visits.append(by_version if trail[0] == "versions" else by_name)
    return visits


def _certain_children(catalog: Catalog, visit: Visit) -> Iterator[tuple[Visit, Data]]:
    selector = Selector()
    selector.variations, selector.excluded = list(visit.variations), list(visit.excluded)
    recipe = Recipe(visit.script.meta, Scope({}, {}, {}, {}), lambda mapping: None, ())
    try:
        variations = recipe.resolve(selector, {"version": visit.version})
        recipe.use_default_version()
    except Error:
        return
    for entry in (entry for key in DEP_LISTS for entry in recipe.meta[key]):
        if entry.get("offer") or Dependency(entry).choosing_keys():
            continue
        wanted = parse_tags(entry.get("tags"))
        if is_on(entry.get("inherit_variation_tags")):
            kept = entry.get("skip_inherit_variation_groups") or ()
            names = [name for name in variations.names if variations.group_of(name) not in kept]
            wanted.variations += [name for name in names if name not in wanted.excluded]
        try:
            child = _candidates(catalog, visit.script, wanted)[0]
        except Error:
            continue
        if not child.problem:
            asked, version = tuple(sorted({*wanted.variations})), str(entry.get("version") or "")
            yield Visit(child, asked, tuple(wanted.excluded), version), entry


def _find_cycle(graph: dict[Visit, dict[Visit, Data]], scripts: list[Script]) -> list[Visit]:
    """One cycle with its start repeated at the end. It starts in `scripts` if it can."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as failure:
        ring: list[Visit] = failure.args[1][:0:-1]
        start = min(ring, key=lambda visit: (visit.script not in scripts, str(visit)))
        place = ring.index(start)
        return [*ring[place:], *ring[:place], start]
    return []


def _trail_of(entry: Data, script: Script) -> Trail:
    """Where an entry is written. A patch or a wildcard may have changed its variations."""
    written = list(entries_of(script.meta))
    tags = parse_tags(entry["tags"]).tags
    alike = [trail for trail, other in written if parse_tags(other.get("tags")).tags == tags]
    return next((trail for trail, other in written if other is entry), alike[0] if alike else ())
