"""The CSV and JSON that go beside a page."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

BOM = "\ufeff"  # Without it, Excel reads UTF-8 as a legacy code page.
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_JSON_START = '{\n  "written_by": "mlcrun"'


def csv_text(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_escape_formula, row) for row in (headers, *rows))
    return text.getvalue()


def csv_of_records(records: Sequence[Mapping[str, object]]) -> str:
    """Return CSV text with a column for every key that any record has."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    return csv_text(keys, ([record.get(key) for key in keys] for record in records))


def _escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    text = cell.replace("\0", "")
    return f"'{text}" if _FORMULA.match(text) else text


def files_beside(page: Path, table: str, document: Mapping[str, object]) -> dict[Path, str]:
    """Return the paths and texts of NAME.json and NAME.csv for NAME.html, in writing order.

    If another file already has one of these names, NAME-2 is used, and so on.
    """
    stem = page.stem if page.suffix.lower() in (".html", ".htm") else page.name
    name, number = stem, 1
    while not _is_free(page.with_name(f"{name}.json"), page.with_name(f"{name}.csv")):
        number += 1
        name = f"{stem}-{number}"
    as_json = json.dumps({"written_by": "mlcrun", **document}, indent=2) + "\n"
    return {page.with_name(f"{name}.json"): as_json, page.with_name(f"{name}.csv"): BOM + table}


def _is_free(as_json: Path, as_csv: Path) -> bool:
    """Whether neither exists, or an earlier report wrote them."""
    if not as_json.is_file():
        return not (os.path.lexists(as_json) or os.path.lexists(as_csv))
    with as_json.open("rb") as file:
        return file.read(len(_JSON_START)) == _JSON_START.encode()
