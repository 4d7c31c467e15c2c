"""Truth words, merging and key patterns: the vocabulary of meta.yaml's values."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Data = dict[str, Any]

TRUE_WORDS = frozenset({"1", "true", "on", "yes"})
FALSE_WORDS = frozenset({"0", "false", "off", "no"})


def is_true(value: object) -> bool:
    return str(value).lower() in TRUE_WORDS


def is_false(value: object) -> bool:
    return str(value).lower() in FALSE_WORDS


def is_on(value: object) -> bool:
    """Whether a switch is set: given, and not a false-word."""
    return bool(value) and not is_false(value)


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def split_commas(text: object) -> list[str]:
    """The non-empty items of a list, or of comma-separated text."""
    if not text:
        return []
    items = map(str, text) if isinstance(text, list) else str(text).split(",")
    return list(filter(None, map(str.strip, items)))


def copy_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if type(item) is str else copy_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else copy_data(item) for item in value]
    return value


def merge(target: Data, source: Data) -> Data:
    """Lay `source` over `target`: dicts recurse, lists unite, and the rest is replaced."""
    for key, new in source.items():
        old = target.get(key)
        if type(new) is str:
            target[key] = new
        elif isinstance(old, dict) and isinstance(new, dict):
            merge(old, new)
        elif isinstance(old, list) and isinstance(new, list):
            target[key] = old + [copy_data(item) for item in new if item not in old]
        else:
            target[key] = copy_data(new)
    return target


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def matching_keys(keys: Iterable[str], pattern: str) -> list[str]:
    """The keys that a name or a glob selects."""
    if not is_glob(pattern):
        return [pattern] if pattern in keys else []
    if not is_glob(pattern[:-1]) and pattern[-1] == "*":
        return [key for key in keys if key.startswith(pattern[:-1])]
    from fnmatch import fnmatchcase

    return [key for key in keys if fnmatchcase(key, pattern)]


def select_keys(values: Data, patterns: Iterable[str], names: Data) -> Data:
    """The part of `values` that `patterns` export; `<<<K>>>` is the key named by `names[K]`."""
    selected = {}
    for pattern in patterns:
        if pattern.startswith("<<<") and pattern.endswith(">>>"):
            pattern = str(names.get(pattern[3:-3], ""))
        for key in matching_keys(values, pattern):
            selected[key] = values[key]
    return selected


def strings_in(value: Any) -> Iterable[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
