"""A sealed script's cache key, kept in parts so that a miss can say which one differs."""

from __future__ import annotations

import json

from mlc.catalog.contents import short_digest
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.values import strings_in
from mlc.run.caching.misses import NO_ENTRY, a_few, changed_files, changed_value
from mlc.run.caching.sources import output_paths
from mlc_cache.trees import reachable_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry

    class Key(TypedDict):
        variations: list[str]
        version: str
        tags: list[str]
        inputs: Data
        paths: dict[str, str]  # the fingerprint of each `path` input
        deps: list[list[str]]  # each dependency's alias, and the digest of its result


_CHOICES: tuple[Literal["variations", "version", "tags"], ...] = ("variations", "version", "tags")
# Build ids are joined along every path through a graph, so a longer text is replaced by its digest.
_LONGEST_BUILD_IDS = 8192


def key_of(frame: Frame) -> Key:
    session, declared = frame.session, declared_inputs(frame.meta)
    inputs = {name: value for name, value in frame.inputs.items() if value is not None}
    key: Key = {
        "variations": frame.variations.names,
        "version": str(frame.recipe.wanted),
        "tags": sorted(frame.request.extra_cache_tags),
        # Secrets are left out: a token grants access, but does not change the result.
        "inputs": {name: value for name, value in inputs.items() if not declared[name].secret},
        "paths": {
            n: _fingerprint(frame, v) for n, v in inputs.items() if declared[n].type == "path"
        },
        "deps": [[child.script.alias, _result_digest(child)] for child in frame.dep_results],
    }
    if services := dict.fromkeys(frame.services.values()):
        # A service answers the step, so all that decides its answers counts, exported or not.
        key["deps"] += [
            [each.script.alias, digest_of(key_of(each), session.contents.digests(each.script))]
            for each in services
        ]
    public = session.secrets.to_references(key)
    plain: Key = json.loads(json.dumps(session.home.under_first_root(public)))
    return plain


def _result_digest(dependency: Frame) -> str:
    exports = dependency.session.secrets.to_references(dependency.new_env)
    return _digest_anywhere(dependency, exports, _dependency_build_ids(dependency))


def _dependency_build_ids(frame: Frame) -> str:
    """Identify the cache builds that a dependency's exports point to.

    `--renew` changes an entry's files but not its path.
    """

    def join() -> str:
        folders = [frame.session.home.cache, *output_paths(frame)]
        if not any(folder in text for text in strings_in(frame.new_env) for folder in folders):
            return ""
        # An open script's dependencies run only on a miss, so its entry stands for them.
        own = frame.node.build_id
        children = frame.dep_results if frame.script.sealed or not own else []
        ids = "".join(dict.fromkeys([own, *map(_dependency_build_ids, children)]))
        return ids if len(ids) <= _LONGEST_BUILD_IDS else short_digest(ids)

    return frame.session.lookups.memoize(("build ids", frame), join)


def digest_of(*parts: object) -> str:
    return short_digest(json.dumps(parts, sort_keys=True, default=str))


def _digest_anywhere(frame: Frame, *parts: object) -> str:
    """A digest that stays the same when the home is moved."""
    return digest_of(*frame.session.home.under_first_root(list(parts)))


def _fingerprint(frame: Frame, path: str) -> str:
    """A digest of the size and time of every file that can be read through `path`."""

    def compute() -> str:
        files = sorted(reachable_files(path, [frame.session.home.root]))
        return _digest_anywhere(frame, [[name, s.st_size, s.st_mtime_ns] for name, s in files])

    return frame.session.lookups.memoize(("path", path), compute)


def is_for(frame: Frame, entry: Entry, key: Key) -> bool:
    details, contents = entry.details, frame.session.contents
    if details.get("key") != key:
        return False
    if details["files"] == contents.digests(frame.script):
        return True
    from mlc.run.sealed.upgrades import is_released_version

    return is_released_version(frame.script, details["files"])


def reason_for_miss(frame: Frame, entries: list[Entry], key: Key) -> str:
    """What changed since the nearest entry that was made for the same thing. Newest come first."""
    store = frame.session.store
    misses = [
        miss
        for entry in entries
        if not store.is_in_use(entry) and (miss := _miss(frame, entry, key))
    ]
    return min(misses, key=lambda miss: miss[0])[1] if misses else NO_ENTRY


def _miss(frame: Frame, entry: Entry, key: Key) -> tuple[int, str] | None:
    """Return how far an entry is from the key, and why; or None if it is for something else."""
    then = entry.details.get("key")
    if then is None:
        return 3, "its entry was built before the script was sealed"
    old, new = then["inputs"], key["inputs"]
    inputs = [name for name in old.keys() | new.keys() if old.get(name) != new.get(name)]
    changes = [(name, old.get(name), new.get(name)) for name in inputs]
    changes += [(part, then[part], key[part]) for part in _CHOICES if then[part] != key[part]]
    # A required input says which thing is wanted, such as the model; the others say how.
    required = {name for name, item in declared_inputs(frame.meta).items() if item.required}
    if len(changes) > 1 or not required.isdisjoint(inputs):
        return None
    if changes:
        return 2, changed_value(*changes[0])
    if paths := [name for name, now in key["paths"].items() if then["paths"].get(name) != now]:
        return 1, f"{frame.inputs[paths[0]]} changed"
    if then["deps"] != key["deps"]:
        changed = [alias for alias, digest in key["deps"] if [alias, digest] not in then["deps"]]
        return 1, f"the result of {a_few(changed or ['a dependency'])} changed"
    files = changed_files(entry.details["files"], frame.session.contents.digests(frame.script))
    return (0, files) if files else None
