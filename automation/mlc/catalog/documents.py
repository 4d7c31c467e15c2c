"""Reading the YAML and JSON files that people write, within stated limits."""

from __future__ import annotations

import json
from typing import Any

import yaml

from mlc.errors import Error

MAX_BYTES = 4_000_000
MAX_DEPTH = 64
MAX_VALUES = 500_000  # counted with every alias expanded

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Base):  # type: ignore[misc]
    """YAML 1.1, except that dates stay text and only JSON's types are made."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
for _tag in ("binary", "omap", "pairs", "set"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_undefined)


def load_document(path: str) -> Any:
    """The content of a `.json` file, or of any other file as YAML. Mapping keys are text."""
    path = str(path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise _over_limit(path, f"is larger than {MAX_BYTES // 1_000_000} MB")
        if path.lower().endswith(".json"):
            return _with_text_keys(json.loads(text), path)
        _check_extent(text, path)
        return _with_text_keys(yaml.load(text, _Loader), path)
    except OSError as failure:
        raise Error(f"cannot read {path}: {failure.strerror}", hint="check the path") from None
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text", hint="save it as UTF-8") from None
    except RecursionError:
        raise _too_deep(path) from None
    except json.JSONDecodeError as failure:
        raise _malformed(path, failure.lineno, failure.msg) from None
    except yaml.MarkedYAMLError as failure:
        line = failure.problem_mark.line + 1 if failure.problem_mark else 1
        raise _malformed(path, line, str(failure.problem)) from None
    except (yaml.YAMLError, ValueError) as failure:
        raise _malformed(path, 1, str(failure).partition("\n")[0]) from None


def _check_extent(text: str, path: str) -> None:
    """Count what the document would expand to, without building it."""
    anchors: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise _over_limit(path, f"has an alias, `*{event.anchor}`, that contains itself")
            total += anchors.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1 + len(event.value) // 100
            total += anchors[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            total += 1
            if len(open_nodes) > MAX_DEPTH:
                raise _too_deep(path)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchors[anchor] = total - before
        if total > MAX_VALUES:
            raise _over_limit(path, f"expands to more than {MAX_VALUES:,} values")


def _with_text_keys(value: Any, path: str, depth: int = 0) -> Any:
    """A copy in which no two parts share an object, as they would after a YAML alias."""
    if depth > MAX_DEPTH:
        raise _too_deep(path)
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item, path, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_text_keys(item, path, depth + 1) for item in value]
    return value


def _malformed(path: str, line: int, problem: str) -> Error:
    return Error(f"{path}:{line}: {problem}", hint="mend the syntax at that line")


def _too_deep(path: str) -> Error:
    return _over_limit(path, f"is nested more than {MAX_DEPTH} levels deep")


def _over_limit(path: str, problem: str) -> Error:
    return Error(f"{path} {problem}", hint="simplify the file, or split it")
