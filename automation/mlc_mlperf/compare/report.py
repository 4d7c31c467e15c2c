"""A page together with its rows of data, and writing them as HTML, CSV and JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.files import write_text
from mlc_report.exports import csv_of_records, files_beside
from mlc_report.page import Page

Record = dict[str, object]  # a row of the CSV and JSON
FORMAT = 1
MAX_BARS = 20


@dataclass
class PageReport:
    page: Page
    rows: list[Record]
    metrics: dict[str, float | int | str] = field(default_factory=dict)
    terminal_page: Page | None = None  # a shorter page, if the terminal needs one

    def write(self, html: Path) -> list[Path]:
        """Write the page, with its CSV and JSON beside it, and return their paths."""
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
        try:
            for path, text in texts.items():
                write_text(path, text)
        except OSError as error:
            raise MlperfError(
                f"cannot write `{html}`: {error.strerror}", hint="give `--html` another path"
            ) from None
        return list(texts)


def check_html_path(html: Path) -> None:
    """Refuse an `--html` that is a folder, a link or a device, before any work is done."""
    if html.is_symlink() or (html.exists() and not html.is_file()):
        raise RequestError(f"`{html}` is not a plain file", hint="give `--html` a file's name")
