"""What the device plug-ins share that list their cards from the kernel's files."""

from __future__ import annotations

import os
from pathlib import Path

from mlc.gpus import Gpu, Survey


def text_of(path: Path) -> str:
    """Read a file, or return empty text if this kernel lacks it or a container hides it."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def fields_of(path: Path) -> dict[str, str]:
    """Parse a file that has a name and a value on each line."""
    pairs = (line.partition(" ") for line in text_of(path).splitlines())
    return {name: value for name, _, value in pairs}


def visible_cards(cards: list[Gpu], *variables: str) -> Survey:
    """Keep the cards that each variable in turn selects, by UUID or by position."""
    for variable in variables:
        if (selection := os.environ.get(variable)) is None:
            continue
        named = {name: card for n, card in enumerate(cards) for name in (str(n), card.uuid) if name}
        # `0.1` is a tile of card 0.
        words = (word.strip().partition(".")[0] for word in selection.split(","))
        cards = list(dict.fromkeys(named[word] for word in words if word in named))
        if not cards:
            return Survey([], f"{variable} is `{selection}`, which hides every GPU")
    return Survey(cards)
