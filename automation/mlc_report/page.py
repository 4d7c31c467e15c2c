"""A self-contained HTML page, put together from blocks. Every string in them is shown as text."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mlc_report.charts import COLOURS, BarChart, LineChart
from mlc_report.scales import tick_text

TEMPLATES = Path(__file__).with_name("templates")
Style = Literal["", "soft", "strong", "code", "good", "bad"]


@dataclass(frozen=True)
class Text:
    """A paragraph, or a table's cell."""

    text: str
    style: Style = ""
    link: str = ""  # the id of a card on this page


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str | Text]]
    numeric: Collection[int] = ()  # the indexes of right-aligned columns
    marked: Collection[int] = ()  # the indexes of highlighted rows
    id: str = ""


@dataclass(frozen=True)
class Facts:
    """Names and values. With a `summary`, they are folded away behind it."""

    facts: Mapping[str, object]
    summary: str = ""


@dataclass(frozen=True)
class Card:
    title: str
    blocks: Sequence[Block]
    style: Style = ""
    id: str = ""


@dataclass(frozen=True)
class Section:
    """A group of blocks under a title. An empty section is not shown."""

    title: str
    blocks: Sequence[Block]
    side_by_side: bool = False
    id: str = ""


Block = Text | Table | Facts | Card | Section | BarChart | LineChart


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]
    notices: Sequence[str] = ()  # warnings at the top, such as that a run was a trial
    footnotes: Sequence[str] = ()
    filter_hint: str = ""  # if set, the page has a filter box with this placeholder

    def render(self) -> str:
        import jinja2

        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(TEMPLATES),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters.update(tick=tick_text, kind=lambda block: type(block).__name__)
        templates.globals.update(COLOURS=COLOURS)
        script = (TEMPLATES / "filter.js").read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        return templates.get_template("page.html").render(page=self, script=script, digest=digest)
