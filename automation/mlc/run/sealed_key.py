"""A sealed script's cache key, kept in parts so that a miss can say which one differs."""

from __future__ import annotations

import json
import os

from mlc.catalog.contents import short_digest
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.templates import as_text
from mlc.resolve.values import split_commas, strings_in
from mlc.run import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc_cache.entries import Entry

_SHOWN_LENGTH = 60


def key_of(frame: Frame) -> Data:
    session, declared = frame.session, declared_inputs(frame.meta)
    inputs = {name: value for name, value in frame.inputs.items() if value is not None}
    key = {
        "variations": frame.variations.names,
        "version": str(frame.recipe.wanted),
        "tags": sorted(split_commas(frame.request.get("extra_cache_tags"))),
        # A secret only opens a door, so neither it nor its absence tells entries apart.
        "inputs": {name: value for name, value in inputs.items() if not declared[name].secret},
        "paths": {n: fingerprint(v) for n, v in inputs.items() if declared[n].type == "path"},
        "deps": [
            [
                child.script.alias,
                digest_of(session.secrets.to_references(child.new_env), _builds_behind(child)),
            ]
            for child in frame.dep_results
        ],
    }
    plain: Data = json.loads(json.dumps(session.secrets.to_references(key)))
    return plain


def _builds_behind(frame: Frame) -> str:
    """Exports that point into the cache may be equal, and mean other contents after a `--renew`."""
    if not any(frame.session.home.cache in text for text in strings_in(frame.new_env)):
        return ""
    # An open script's dependencies run only on a miss, so its entry stands for them.
    children = frame.dep_results if frame.script.sealed or not frame.stamp else []
    return "".join(dict.fromkeys([frame.stamp, *map(_builds_behind, children)]))


def digest_of(*parts: object) -> str:
    return short_digest(json.dumps(parts, sort_keys=True, default=str))


def fingerprint(path: str) -> str:
    """Size and time of a file, or of every file in a folder."""
    paths = [path]
    if os.path.isdir(path):
        paths = sorted(f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    statuses = [(name, os.stat(name)) for name in paths if os.path.exists(name)]
    return digest_of([(name, status.st_size, status.st_mtime_ns) for name, status in statuses])


def differences(frame: Frame, entry: Entry, key: Data) -> list[str]:
    """In words, each way in which an entry is not the one for `key`."""
    then = entry.details.get("key")
    if then is None:
        return ["its entry was built before the script was sealed"]
    found = []
    if files := stored.changed_files(
        entry.details["files"], frame.session.contents.digests(frame.script)
    ):
        found.append(files)
    if then == key:
        return found
    for part in ("variations", "version", "tags"):
        if then[part] != key[part]:
            found.append(_change(part, then[part], key[part]))
    for name in sorted(then["inputs"].keys() | key["inputs"].keys()):
        if then["inputs"].get(name) != key["inputs"].get(name):
            found.append(_change(name, then["inputs"].get(name), key["inputs"].get(name)))
        elif then["paths"].get(name) != key["paths"].get(name):
            found.append(f"{key['inputs'][name]} changed")
    if then["deps"] != key["deps"]:
        changed = [alias for alias, digest in key["deps"] if [alias, digest] not in then["deps"]]
        found.append(f"the result of {', '.join(changed) or 'a dependency'} changed")
    return found


def _change(name: str, then: object, now: object) -> str:
    def shown(value: object) -> str:
        text = "" if value is None else as_text(value)
        return f"…{text[-_SHOWN_LENGTH:]}" if len(text) > _SHOWN_LENGTH else text or "unset"

    verb = "were" if name in ("variations", "tags") else "was"
    return f"{name} {verb} {shown(then)}, now {shown(now)}"
