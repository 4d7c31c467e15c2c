"""`json.loads` and `json.dumps`, for the modules that a cached run imports.

Importing `json` loads `re` and `enum`, which costs a third of Python's start. These functions call
the C code that `json` itself calls, and give the same results.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_WHITESPACE = " \t\n\r"


class _Decoding:
    """The settings of a default `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = _json.make_scanner(_Decoding)  # type: ignore[arg-type]


def loads(data: str | bytes) -> Any:
    try:
        text = (data if isinstance(data, str) else data.decode()).strip(_WHITESPACE)
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError):  # Its errors need `json` to be loaded.
        pass
    import json

    return json.loads(data)  # It knows other encodings, and says what is wrong.


def dumps(
    value: object,
    *,
    indent: int = 0,
    sort_keys: bool = False,
    default: Callable[[Any], object] | None = None,
) -> str:
    encode = _json.make_encoder(
        {},
        default or _refuse,
        _json.encode_basestring_ascii,
        None,
        ": ",
        ", ",
        sort_keys,
        False,
        True,
    )

    def compact(item: object) -> str:
        return "".join(encode(item, 0))

    def indented(item: object, margin: str) -> str:
        inner = margin + " " * indent
        if item and isinstance(item, dict):
            rows = [f"{inner}{compact(key)}: {indented(item[key], inner)}" for key in item]
            return "{" + ",".join(rows) + margin + "}"
        if item and isinstance(item, list):
            return "[" + ",".join(inner + indented(one, inner) for one in item) + margin + "]"
        return compact(item)

    # Read back, the value is made of only dicts with text keys, lists and scalars.
    return indented(loads(compact(value)), "\n") if indent else compact(value)


def _refuse(value: object) -> object:
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
