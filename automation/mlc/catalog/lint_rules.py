"""What can be wrong within one well-shaped meta.yaml."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from mlc.catalog.manual import is_default
from mlc.catalog.schema import SEALED_KEYS
from mlc.errors import Error, did_you_mean
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.values import split_commas
from mlc.resolve.variations import defines, variation_names
from mlc.units import parse_duration, parse_size

if TYPE_CHECKING:
    from mlc.resolve.values import Data

Trail = tuple[object, ...]


class Mistake(NamedTuple):
    trail: Trail
    message: str
    hint: str = ""


def blocks_of(own: Data) -> Iterator[tuple[Trail, Data]]:
    """The top level, then each variation and version."""
    yield (), own
    for family in ("variations", "versions"):
        for name, body in (own.get(family) or {}).items():
            yield (family, name), body or {}


def setting_mistakes(own: Data, meta: Data) -> Iterator[Mistake]:
    if not own.get("sealed"):
        for key in SEALED_KEYS.keys() & own.keys() - {"sealed"}:
            yield Mistake((key,), f"`{key}` has no effect in an open script", "add `sealed: true`")
    for name, declared in declared_inputs(own).items():
        if declared.default is not None:
            # Only the whole script knows the choices that offers add.
            parse = (declared_inputs(meta)[name] if declared.choices_from else declared).parse
            yield from refusal(("inputs", name, "default"), parse, declared.default, "/")
    if timeout := (own.get("service") or {}).get("timeout"):
        yield from refusal(("service", "timeout"), parse_duration, timeout)
    for trail, block in blocks_of(own):
        if expiry := block.get("cache_expiration"):
            yield from refusal((*trail, "cache_expiration"), parse_duration, expiry)
        for key, size in (block.get("needs") or {}).items():
            if size and key in ("disk", "download", "memory"):
                yield from refusal((*trail, "needs", key), parse_size, size)


def refusal(trail: Trail, parse: Callable[..., object], value: object, *more: str) -> list[Mistake]:
    """What the engine would say of this value, unless a template or wildcard makes it."""
    try:
        if "<<<" not in str(value) and "#" not in str(value):
            parse(value, *more)
    except Error as failure:
        return [Mistake(trail, str(failure), failure.hint)]
    return []


def variation_mistakes(own: Data, meta: Data) -> Iterator[Mistake]:
    """Check the file's content, `own`, against the whole script, which extends files add to."""
    defined: Data = meta.get("variations") or {}
    singles = variation_names(meta)
    for trail, role, name in _references(own):
        if not defines(meta, name):
            yield Mistake(trail, f"{role} names no variation `{name}`", did_you_mean(name, singles))
    groups = {body["group"] for body in defined.values() if body and body.get("group")}
    for trail, block in blocks_of(own):
        for group in (block.get("default_variations") or {}).keys() - groups:
            trail_to_group = (*trail, "default_variations", group)
            message = f"`default_variations` names no group `{group}`"
            yield Mistake(trail_to_group, message, did_you_mean(group, groups))
        if trail and "alias" in block and block.keys() & {"group", "default"}:
            message = f"the alias `{trail[1]}` cannot have a `group` or a `default`"
            yield Mistake((*trail, "alias"), message, "put them on the variation it stands for")
    yield from _second_defaults(own.get("variations") or {}, defined)


def _references(own: Data) -> Iterator[tuple[Trail, str, str]]:
    """Each place that names a variation: its trail, its role in words, and the name."""
    for trail, block in blocks_of(own):
        for group, name in (block.get("default_variations") or {}).items():
            yield (*trail, "default_variations", group), "`default_variations`", str(name)
    for key, body in (own.get("variations") or {}).items():
        trail = ("variations", key)
        for part in split_commas(key) if "," in key else ():
            yield trail, f"the row `{key}`", part
        for position, base in enumerate((body or {}).get("base") or ()):
            yield (*trail, "base", position), f"the `base` of `{key}`", str(base)
        if (body or {}).get("alias") is not None:
            yield (*trail, "alias"), f"the `alias` of `{key}`", str(body["alias"])
    if own.get("default_variation") is not None:
        yield ("default_variation",), "`default_variation`", str(own["default_variation"])
    for key in ("valid_variation_combinations", "invalid_variation_combinations"):
        for position, combination in enumerate(own.get(key) or ()):
            yield from (((key, position), f"`{key}`", str(name)) for name in combination)


def _second_defaults(own: Data, defined: Data) -> Iterator[Mistake]:
    first: dict[str, str] = {}
    for name, body in defined.items():
        if is_default(body) and (group := body.get("group")):
            if group in first and is_default(own.get(name)):
                yield Mistake(
                    ("variations", name, "default"),
                    f"the group `{group}` has two defaults, `{first[group]}` and `{name}`",
                    "keep `default` on one of them",
                )
            first.setdefault(group, name)
