"""A small vocabulary for declaring what a document holds.

A shape checks a value, names itself in words and prints itself as JSON Schema, so the three agree.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Trail = tuple[object, ...]

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_WORDS: dict[type, str] = {
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "a mapping",
    type(None): "empty",
}


class Flaw:
    """Something wrong at `trail`, the keys and list positions that lead to it."""

    def __init__(self, trail: Trail, message: str, unknown_in: Section | None = None) -> None:
        self.trail = trail
        self.message = message
        self.unknown_in = unknown_in


def place(trail: Trail) -> str:
    """A trail as a path such as `variations.cuda.deps[0]`."""
    parts = (f"[{step}]" if type(step) is int else f".{step}" for step in trail)
    return "".join(parts).removeprefix(".")


class Shape:
    """Any value at all."""

    words = "anything"

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        yield from ()

    def json_schema(self) -> dict[str, object]:
        return {}

    def mismatch(self, value: object, trail: Trail) -> Flaw:
        subject = f"`{place(trail)}`" if trail else "the file"
        found = _WORDS.get(type(value), type(value).__name__)
        return Flaw(trail, f"{subject} must be {self.words}, but is {found}")


class Scalar(Shape):
    def __init__(self, words: str, *types: type) -> None:
        self.words = words
        self.types = types

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        if type(value) not in self.types:
            flaw = self.mismatch(value, trail)
            if str in self.types and not isinstance(value, list | dict | None):
                flaw.message += " (put it in quotes)"
            yield flaw

    def json_schema(self) -> dict[str, object]:
        return {"type": [_JSON_TYPES[kind] for kind in self.types]}


class OneOf(Shape):
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.words = "one of " + ", ".join(f"`{choice}`" for choice in choices)

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        if value not in self.choices:
            yield Flaw(trail, f"`{place(trail)}` must be {self.words}")

    def json_schema(self) -> dict[str, object]:
        return {"enum": list(self.choices)}


class ListOf(Shape):
    """A list, or else `otherwise` where a single value may stand in for one."""

    def __init__(self, item: Shape, words: str, otherwise: Scalar | None = None) -> None:
        self.item = item
        self.words = words
        self.otherwise = otherwise

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        if isinstance(value, list):
            for position, item in enumerate(value):
                yield from self.item.flaws(item, (*trail, position))
        elif not (self.otherwise and type(value) in self.otherwise.types):
            yield self.mismatch(value, trail)

    def json_schema(self) -> dict[str, object]:
        array: dict[str, object] = {"type": "array", "items": self.item.json_schema()}
        return {"anyOf": [array, self.otherwise.json_schema()]} if self.otherwise else array


class MapOf(Shape):
    """A mapping whose keys the author chooses. An empty value is always allowed."""

    def __init__(self, value: Shape, words: str = "a mapping") -> None:
        self.value = value
        self.words = words

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        if not isinstance(value, dict):
            yield self.mismatch(value, trail)
        elif self.value is not ANYTHING:
            for name, item in value.items():
                if item is not None:
                    yield from self.value.flaws(item, (*trail, name))

    def json_schema(self) -> dict[str, object]:
        return {"type": "object", "additionalProperties": _or_empty(self.value)}


class Either(Shape):
    """A mapping of one shape, or else a value of another."""

    def __init__(self, mapping: MapOf, other: Shape, words: str) -> None:
        self.mapping = mapping
        self.other = other
        self.words = words

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        return (self.mapping if isinstance(value, dict) else self.other).flaws(value, trail)

    def json_schema(self) -> dict[str, object]:
        return {"anyOf": [self.mapping.json_schema(), self.other.json_schema()]}


class Section(Shape):
    """A mapping of known keys, each with a shape and a description.

    An `open` section gives a meaning to other keys too, so they are not flaws.
    """

    words = "a mapping"

    def __init__(self, name: str, *, required: tuple[str, ...] = (), open: bool = False) -> None:
        self.name = name
        self.required = required
        self.open = open
        self.keys: dict[str, tuple[Shape, str]] = {}

    def flaws(self, value: object, trail: Trail) -> Iterator[Flaw]:
        if not isinstance(value, dict):
            yield self.mismatch(value, trail)
            return
        for key in self.required:
            if value.get(key) in (None, ""):
                yield Flaw(trail, f"the key `{place((*trail, key))}` is missing")
        for key, item in value.items():
            if key not in self.keys:
                if not self.open:
                    yield Flaw((*trail, key), f"unknown key `{key}`", unknown_in=self)
            elif item is not None:
                yield from self.keys[key][0].flaws(item, (*trail, key))

    def json_schema(self) -> dict[str, object]:
        return {"$ref": f"#/definitions/{self.name}"}

    def definition(self) -> dict[str, object]:
        properties = {
            key: {
                "description": description,
                **(shape.json_schema() if key in self.required else _or_empty(shape)),
            }
            for key, (shape, description) in self.keys.items()
        }
        required = {"required": list(self.required)} if self.required else {}
        return {
            "type": "object",
            **required,
            "properties": properties,
            "additionalProperties": self.open,
        }


def _or_empty(shape: Shape) -> dict[str, object]:
    schema = shape.json_schema()
    if "type" in schema:
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return {**schema, "type": [*kinds, "null"]}
    return {"anyOf": [schema, {"type": "null"}]} if schema else {}


ANYTHING = Shape()
