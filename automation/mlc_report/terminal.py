"""A page as plain text. It has no charts, since their figures are in the tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from tabulate import tabulate

from mlc_report.page import Block, Card, Facts, Page, Section, Table, Text
from mlc_report.text import printable


def plain_text(page: Page) -> str:
    """Render a page as text. Notices come first and last, so that a log's tail has them too."""
    notices = _lines(page.notices)
    parts = [notices, *_paragraphs(page.blocks), _lines(page.footnotes), notices]
    return "\n\n".join(filter(None, parts))


def _paragraphs(blocks: Sequence[Block]) -> Iterator[str]:
    for is_text, group in groupby(blocks, lambda block: isinstance(block, Text)):
        if is_text:
            yield _lines([block.text for block in group if isinstance(block, Text)])
        else:
            yield from _other_blocks(group)


def _other_blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Facts):
            yield _lines([f"{name}: {value}" for name, value in block.facts.items()])
        elif isinstance(block, Table) and block.rows:
            yield _table(block)
        elif isinstance(block, Card | Section) and (inside := list(_paragraphs(block.blocks))):
            yield printable(block.title)
            yield from inside


def _lines(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def _table(table: Table) -> str:
    rows = [[printable(c if isinstance(c, str) else c.text) for c in row] for row in table.rows]
    sides = ["right" if index in table.numeric else "left" for index in range(len(table.headers))]
    headers = [printable(header) for header in table.headers]
    return tabulate(rows, headers, colalign=sides, disable_numparse=True)
