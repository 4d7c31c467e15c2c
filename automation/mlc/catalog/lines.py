"""Where in a YAML or JSON file each key lies."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import yaml


class Lines:
    """For a file that `load_document` has accepted, and so is within its limits."""

    def __init__(self, path: str) -> None:
        self.path = path
        text = Path(path).read_text(encoding="utf-8-sig")
        try:
            self._root = yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:  # The little of JSON that is not also YAML.
            self._root = None

    def line_of(self, trail: tuple[object, ...]) -> int:
        """The line of the key that the trail leads to, or of as much of the trail as exists."""
        node, line = self._root, 0
        for step in trail:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                key = node = node.value[step]
            elif isinstance(node, yaml.MappingNode) and (pair := _pair(node, str(step))):
                key, node = pair
            else:
                break
            line = key.start_mark.line
        return line + 1

    def repeated_keys(self) -> Iterator[tuple[str, int]]:
        """Each key that its mapping already has, with its line."""
        waiting, visited = [self._root], set()
        while waiting:
            node = waiting.pop()
            if id(node) in visited:
                continue
            visited.add(id(node))
            if isinstance(node, yaml.SequenceNode):
                waiting += node.value
            elif isinstance(node, yaml.MappingNode):
                seen = set()
                for key, value in node.value:
                    if key.value in seen and key.value != "<<":
                        yield key.value, key.start_mark.line + 1
                    seen.add(key.value)
                    waiting.append(value)


def _pair(mapping: yaml.MappingNode, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    for key, value in reversed(mapping.value):
        # A bare `3.10` or `yes` is loaded as `3.1` or `True`.
        typed = key.tag.endswith((":bool", ":int", ":float", ":null"))
        if name == (str(yaml.safe_load(key.value)) if typed else key.value):
            return key, value
    return None
