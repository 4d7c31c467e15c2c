"""The language of requests: `get,python,-virtual,_shared,_-lto`."""

from __future__ import annotations

from mlc.resolve.values import split_commas


class Selector:
    """Which script is meant, and with which variations."""

    def __init__(self) -> None:
        self.tags: list[str] = []
        self.without: list[str] = []
        self.variations: list[str] = []
        self.excluded: list[str] = []

    def without_variations(self) -> Selector:
        plain = Selector()
        plain.tags, plain.without = self.tags, self.without
        return plain

    def __str__(self) -> str:
        return ",".join(
            [
                *self.tags,
                *(f"-{tag}" for tag in self.without),
                *(f"_{name}" for name in self.variations),
                *(f"_-{name}" for name in self.excluded),
            ]
        )


def parse_tags(text: object) -> Selector:
    selector = Selector()
    for word in split_commas(text):
        if word.startswith(("_-", "-_")):
            kind, name = selector.excluded, word[2:]
        elif word[0] == "_":
            kind, name = selector.variations, word[1:]
        elif word[0] == "-":
            kind, name = selector.without, word[1:]
        else:
            kind, name = selector.tags, word
        if name and name not in kind:
            kind.append(name)
    return selector


def is_uid(word: str) -> bool:
    return len(word) == 16 and not word.strip("0123456789abcdefABCDEF")
