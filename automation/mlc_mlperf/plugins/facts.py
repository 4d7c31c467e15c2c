"""Checks a plug-in's facts against the dataclass that describes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.plugins import Plugin

Facts = TypeVar("Facts")
SEE_REFERENCE = "mlcrun's docs/reference/plugins.md lists a plug-in's facts"
_CHECKED: dict[tuple[type, str], Any] = {}  # a cache: a request's scripts read the same facts
_PRECISION_ALIASES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_TYPE_DESCRIPTIONS = {
    str: "text",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    bool: "true or false",
}


class _FactError(Exception):
    def __init__(self, key: str, problem: str, hint: str = "") -> None:
        self.key, self.problem, self.hint = key, problem, hint


def check_facts(kind: type[Facts], plugin: Plugin) -> Facts:
    """Build the dataclass `kind` from the facts. A field called `plugin` gets the plug-in.

    Fields may be text, numbers, booleans, `Literal`s, lists, tuples (never empty), dicts,
    other dataclasses, unions of these, or `Any`.
    """
    key = (kind, repr(plugin))
    if key not in _CHECKED:
        try:
            _CHECKED[key] = _read_dataclass(kind, plugin.facts, "", plugin=plugin)
        except _FactError as error:
            raise bad_fact(plugin, error.key, error.problem, error.hint) from None
    checked: Facts = _CHECKED[key]
    return checked


def bad_fact(plugin: Plugin, key: str, problem: str, hint: str = "") -> MlperfError:
    where = f"facts.{key}" if key else "facts"
    return MlperfError(f"{plugin.meta_path}: `{where}` {problem}", hint=hint or SEE_REFERENCE)


def standard_precisions(names: Iterable[str]) -> list[str]:
    """Spell precisions as `--precision` does, so that `FP32` becomes `float32`."""
    return [_PRECISION_ALIASES.get(name, name) for name in map(str.lower, names)]


def find_named_plugin(
    plugin: Plugin, key: str, name: str, offers: Iterable[Mapping[str, Any]]
) -> Plugin:
    """Return the offer that `plugin` names in its fact `key`, as `NAME` or `REPO:NAME`."""
    values = []
    for offer in offers:
        if name.lower() in (offer["value"].lower(), f"{offer['repo']}:{offer['name']}".lower()):
            return Plugin.from_offer(offer)
        values.append(offer["value"])
    raise bad_fact(plugin, key, f"must be one of {', '.join(values)}, not `{name}`")


def _read(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        return _read(_closest_member(arguments, value), value, key)
    if origin is Literal:
        by_lower_case = {each.lower(): each for each in arguments}
        is_choice = isinstance(value, str) and value.lower() in by_lower_case
        _expect(is_choice, key, f"one of {', '.join(filter(None, arguments))}", value)
        return by_lower_case[value.lower()]
    if isinstance(kind, type) and is_dataclass(kind):
        return _read_dataclass(kind, value, key)
    if origin in (list, tuple):
        _expect(isinstance(value, list), key, "a list, such as `[a, b]`", value)
        if origin is tuple and not value:
            raise _FactError(key, "is empty")
        return origin(_read(arguments[0], each, f"{key}[{at}]") for at, each in enumerate(value))
    if origin is dict:
        _expect(isinstance(value, dict), key, "a table of keys and values", value)
        # Facts arrive as JSON, which turns numeric keys into text.
        return {
            _read(arguments[0], _key(arguments[0], name), key): _read(
                arguments[1], each, f"{key}.{name}"
            )
            for name, each in value.items()
        }
    fits = type(value) is kind or (kind is float and type(value) is int)
    fits = fits and (kind not in (int, float) or value >= 0)
    quotable = kind is str and isinstance(value, int | float)
    _expect(
        fits,
        key,
        _TYPE_DESCRIPTIONS.get(kind, "left out"),
        value,
        "put it in quotes" if quotable else "",
    )
    return value


def _key(kind: Any, name: object) -> object:
    return int(name) if kind is int and isinstance(name, str) and name.isdecimal() else name


def _read_dataclass(kind: Any, value: Any, key: str, **supplied: Any) -> Any:
    _expect(isinstance(value, dict), key, "a table of keys and values", value)
    types, prefix = _types(kind), f"{key}." if key else ""
    keys = [name for name in types if name not in supplied]
    for name in value:
        if name not in keys:
            from difflib import get_close_matches

            near = get_close_matches(str(name), keys, 1)
            hint = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(keys)}"
            raise _FactError(key, f"has no key `{name}`", hint)
    given = {name: each for name, each in value.items() if each is not None}
    for each in fields(kind):
        if each.name in keys and each.name not in given and _is_required(each):
            raise _FactError(key, f"lacks the key `{each.name}`")
    read = {name: _read(types[name], each, prefix + name) for name, each in given.items()}
    return kind(**read, **{name: each for name, each in supplied.items() if name in types})


def _closest_member(kinds: tuple[Any, ...], value: Any) -> Any:
    """Return the member of a union that is most like `value`, so that errors refer to it."""

    def likeness(kind: Any) -> int:
        if isinstance(value, dict) and hasattr(kind, "__dataclass_fields__"):
            return 1 + len(value.keys() & _types(kind))
        return int(type(value) is (get_origin(kind) or kind))

    return max(kinds, key=likeness)


@cache
def _types(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def _is_required(each: Field[Any]) -> bool:
    return each.default is MISSING and each.default_factory is MISSING


def _expect(holds: bool, key: str, expected: str, value: object, hint: str = "") -> None:
    if not holds:
        raise _FactError(key, f"must be {expected}, not {_describe_value(value)}", hint)


def _describe_value(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return f"`{str(value)[:60]}`"
