"""Where in a YAML or JSON file each key lies."""

from __future__ import annotations

from pathlib import Path

import yaml

from mlc.catalog.documents import compose


class Lines:
    """Finds the line of a key in a YAML file that has already loaded."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.root = compose(Path(path).read_text(encoding="utf-8-sig"))

    def line_of(self, trail: tuple[object, ...]) -> int:
        """The line of the key that the trail leads to, or of as much of the trail as exists."""
        node, line = self.root, 0
        for step in trail:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                key = node = node.value[step]
            elif isinstance(node, yaml.MappingNode) and (pair := _pair(node, str(step))):
                key, node = pair
            else:
                break
            line = key.start_mark.line
        return line + 1


def _pair(mapping: yaml.MappingNode, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    for key, value in reversed(mapping.value):
        # A bare `3.10` or `yes` is loaded as `3.1` or `True`.
        typed = key.tag.endswith((":bool", ":int", ":float", ":null"))
        if name == (str(yaml.safe_load(key.value)) if typed else key.value):
            return key, value
    return None
