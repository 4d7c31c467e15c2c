"""Reading the YAML and JSON files that people write, within stated limits."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from mlc.errors import Error

MAX_BYTES = 4_000_000
MAX_DEPTH = 64
MAX_VALUES = 500_000  # counted with every alias expanded

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Base):  # type: ignore[misc]
    """YAML 1.1, except that dates stay text and only JSON's types are made."""


for _tag in ("timestamp", "value"):  # A `value` is a bare `=`.
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)
for _tag in ("binary", "omap", "pairs", "set"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_undefined)


class _FlagLoader(_Loader):
    """Changes nothing that was typed. YAML reads `1:8:7` as 4087, `3.10` as 3.1, `no` as false."""

    def construct_bool(self, node: yaml.ScalarNode) -> object:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def construct_number(self, node: yaml.ScalarNode) -> object:
        return _number_as_typed(node.value)


_FlagLoader.add_constructor("tag:yaml.org,2002:bool", _FlagLoader.construct_bool)
for _tag in ("int", "float"):
    _FlagLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _FlagLoader.construct_number)


def _number_as_typed(text: str) -> object:
    """The number, if it prints as this text again."""
    try:
        number = float(text) if "." in text else int(text)
    except ValueError:
        return text
    return number if str(number) == text else text


class Repeat(NamedTuple):
    key: str
    first_line: int
    line: int

    def __str__(self) -> str:
        return f"`{self.key}` is set twice, at lines {self.first_line} and {self.line}"


def load_document(path: str) -> Any:
    """The content of a `.json` file, or of any other file as YAML. Mapping keys are text."""
    return _load(path)


def load_meta(path: str) -> Any:
    """A meta file, in which the last of two equal keys counts, as it does for mlcflow."""
    return _load(path, repeats_allowed=True)


def load_flags(path: str) -> Any:
    """A document that stands in for a command line, so that its values stay as typed."""
    return _load(path, as_typed=True)


def compose(text: str) -> yaml.Node | None:
    """The nodes, with their lines, of a text that has loaded, and so is within the limits."""
    try:
        node: yaml.Node | None = yaml.compose(text, _Loader)
    except yaml.YAMLError:  # The little of JSON that is not also YAML.
        return None
    return node


def repeated_keys(root: yaml.Node | None) -> Iterator[Repeat]:
    waiting, visited = [root], set()
    while waiting:
        node = waiting.pop()
        if id(node) in visited:
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            lines: dict[str, int] = {}
            for key, value in node.value:
                if key.value in lines and key.value != "<<":
                    yield Repeat(key.value, lines[key.value], key.start_mark.line + 1)
                lines.setdefault(key.value, key.start_mark.line + 1)
                waiting.append(value)


def _load(path: str, *, repeats_allowed: bool = False, as_typed: bool = False) -> Any:
    path = str(path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise _over_limit(path, f"is larger than {MAX_BYTES // 1_000_000} MB")
        if path.lower().endswith(".json"):
            content = json.loads(text, parse_float=_number_as_typed if as_typed else float)
        else:
            _check_extent(text, path)
            content = yaml.load(text, _FlagLoader if as_typed else _Loader)
        content = _with_text_keys(content, path)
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
        tabbed = "".join(text.split("\n")[line - 1 : line]).lstrip(" ").startswith("\t")
        problem = "YAML is indented with spaces, not tabs" if tabbed else str(failure.problem)
        raise _malformed(path, line, problem) from None
    except (yaml.YAMLError, ValueError) as failure:
        raise _malformed(path, 1, str(failure).partition("\n")[0]) from None
    if not repeats_allowed and (repeat := next(repeated_keys(compose(text)), None)):
        raise Error(f"{path}:{repeat.line}: {repeat}", hint="keep one of the two")
    return content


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
    return Error(f"{path}:{line}: {problem}", hint="fix the syntax at that line")


def _too_deep(path: str) -> Error:
    return _over_limit(path, f"is nested more than {MAX_DEPTH} levels deep")


def _over_limit(path: str, problem: str) -> Error:
    return Error(f"{path} {problem}", hint="simplify the file, or split it")
