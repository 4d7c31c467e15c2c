"""Rows that set a variable which nothing reads, and so silently change nothing."""

from __future__ import annotations

import os

from mlc.catalog.repos import names_in
from mlc.errors import did_you_mean
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.templates import template_keys
from mlc.resolve.values import as_list, is_glob, matching_keys
from mlc.resolve.variations import USER_ROWS
from mlc_cache.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from mlc.catalog.catalog import Catalog
    from mlc.catalog.script import Script
    from mlc.resolve.values import Data

_SETTINGS = ("env", "default_env", "const")
# Turns every byte that is no part of a name into a space. A cached run must not import `re`.
_NAMES_ONLY = bytes(b if bytes([b]).isalnum() or b == ord("_") else ord(" ") for b in range(256))


def unread_keys(row: Data | None, readers: list[Script]) -> Iterator[tuple[str, str, str]]:
    """The section, the key and a hint for each variable of `row` that no script reads."""
    keys = [(section, key) for section in _SETTINGS for key in (row or {}).get(section) or ()]
    known = [_keys_read(script) for script in readers] if keys else []
    if not known or None in known:
        return
    read = {key for found in known for key in found or ()}
    for section, key in keys:
        matched = key in read or any(matching_keys([key], p) for p in read if is_glob(p))
        if not matched and not key.startswith("+"):
            declared = [name for s in readers for name in s.meta.get("reads_env") or ()]
            listed = ", ".join(dict.fromkeys(declared))
            hint = did_you_mean(key, declared or filter(str.isupper, read))
            yield section, key, hint or (listed and f"its code reads {listed}")


def unread_in_rows(catalog: Catalog, script: Script, keys: Iterable[str]) -> Iterator[str]:
    """A warning for each unread variable in the rows that a request applies."""
    own = script.own_meta.get("variations") or {} if "reads_env" in script.meta else {}
    for key in keys:
        sources = [(script.meta_path, own[key], [script])] if own.get(key) else []
        for extension in catalog.extensions if key in script.meta.get(USER_ROWS, ()) else ():
            rows = extension.rows if extension.applies_to(script) else {}
            sources += [
                (extension.path, row, catalog.targets(extension))
                for written, row in rows.items()
                if _plain(written) == _plain(key)
            ]
        for path, row, readers in sources:
            for _, variable, hint in unread_keys(row, readers):
                yield f"{path}: {message(key, variable)}; {hint}".removesuffix("; ")


def message(row: str, variable: str) -> str:
    return f"the row `{row}` sets {variable}, which nothing reads"


def _plain(key: str) -> list[str]:
    return [part.strip().lower().removesuffix("_") for part in key.split(",")]


def _keys_read(script: Script) -> set[str] | None:
    """The names and globs that a script reads, or None if that cannot be known.

    An open script hands its variables to its dependencies, and run.sh to any program. Without
    `reads_env`, every word of a script's Python files counts as read.
    """
    meta = script.meta
    if not script.sealed:
        return None
    texts = [text.encode(errors="replace") for text in _texts(meta)]
    if "reads_env" not in meta:
        names = names_in(script.path)
        if meta.get("packages") or any(name.endswith(".sh") for name in names):
            return None
        paths = (f"{script.path}/{name}" for name in names if name.endswith(".py"))
        texts += [read_bytes(path) for path in paths if os.path.isfile(path)]
    blocks = [meta, *filter(None, (meta.get("variations") or {}).values())]
    globs = [str(key) for block in blocks for key in as_list(block.get("new_env_keys"))]
    words = b" ".join(texts).translate(_NAMES_ONLY).decode().split()
    if "reads_env" in meta:
        # A flag's name is all over meta.yaml, but only its `env` is a variable.
        inputs = declared_inputs(meta).values()
        flags = {name for item in inputs for name in (item.name, *item.aliases)}
        words = [word for word in words if word not in flags]
        words += [*(item.env for item in inputs if item.env), *template_keys(meta)]
    return {*words, *globs, *as_list(meta.get("reads_env"))}


def _texts(value: object, parent: str = "") -> Iterator[str]:
    """Every key and text of a meta, except the keys that it sets and its prose."""
    if isinstance(value, dict):
        for key, item in value.items():
            if parent not in _SETTINGS:
                yield key
            if key not in ("description", "no_effect_env"):
                yield from _texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
