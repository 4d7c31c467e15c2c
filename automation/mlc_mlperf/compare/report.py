"""What each kind of request answers with."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf.compare.cells import Record
from mlc_mlperf.files import write_text
from mlc_report.exports import csv_of_records, files_beside
from mlc_report.page import Page

FORMAT = 1
MAX_BARS = 20


@dataclass
class PageReport:
    page: Page
    rows: list[Record]
    metrics: dict[str, float | int | str] = field(default_factory=dict)
    terminal_page: Page | None = None  # for the terminal

    def write(self, html: Path) -> list[Path]:
        document = {
            "format": FORMAT,
            "title": self.page.title,
            "notices": self.page.notices,
            "footnotes": self.page.footnotes,
            "rows": self.rows,
        }
        texts = {
            html: self.page.render(),
            **files_beside(html, csv_of_records(self.rows), document),
        }
        for path, text in texts.items():
            write_text(path, text)
        return list(texts)
