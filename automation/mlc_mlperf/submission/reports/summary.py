"""Writing summary.csv, summary.json, summary.xlsx and summary.html."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xlsxwriter

from mlc_mlperf.files import replacing, write_json, write_text
from mlc_mlperf.submission.reports.page import render_page
from mlc_mlperf.submission.reports.rows import Row, summary_rows
from mlc_mlperf.submission.reports.text import caveats, counts_line, remarks
from mlc_mlperf.submission.verdict import TreeVerdict
from mlc_report.exports import csv_text

NAMES = ("summary.csv", "summary.json", "summary.xlsx", "summary.html")
PROBLEM_COLUMNS = ("severity", "file", "rule", "found", "wanted", "fix")


def write_summaries(verdict: TreeVerdict, folder: Path, changes: Sequence[str] = ()) -> list[Path]:
    rows = summary_rows(verdict)
    as_csv, as_json, as_workbook, as_page = paths = [folder / name for name in NAMES]
    write_text(as_csv, csv_text(verdict.round.summary.columns, map(_csv_cells, rows)))
    write_json(as_json, _document(verdict, rows, changes))
    with replacing(as_workbook) as draft:
        draft.write_bytes(_workbook(verdict, rows, changes))
    write_text(as_page, render_page(verdict, changes))
    return paths


def _csv_cells(row: Row) -> list[object]:
    """Return a row's cells, with `None` spelled out as MLCommons' checker does."""
    return ["None" if cell is None else cell for cell in row.values()]


def _problem_rows(verdict: TreeVerdict) -> list[Row]:
    return [
        {"severity": "problem" if each.fatal else "warning"}
        | {column: getattr(each, column) for column in PROBLEM_COLUMNS[1:]}
        for each in verdict.errors + verdict.warnings
    ]


def _notes(verdict: TreeVerdict) -> list[str]:
    return caveats(verdict) + [
        f"{result.place.system}: {line}" for result in verdict.results for line in remarks(result)
    ]


def _document(verdict: TreeVerdict, rows: list[Row], changes: Sequence[str]) -> dict[str, Any]:
    official = asdict(verdict.official) if verdict.official else {}
    return {
        "format": 1,
        "round": verdict.round.name,
        "submission_dir": str(verdict.root),
        "passed": verdict.passed,
        "counts": verdict.counts(),
        "official_checker": {"ran": bool(official), **official},
        "notes": _notes(verdict),
        "changes": list(changes),
        "results": rows,
        "problems": _problem_rows(verdict),
    }


def _workbook(verdict: TreeVerdict, rows: list[Row], changes: Sequence[str]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        _add_sheet(book, "Results", verdict.round.summary.columns, rows)
        _add_sheet(book, "Problems", PROBLEM_COLUMNS, _problem_rows(verdict))
        notes = [counts_line(verdict), *_notes(verdict), *changes]
        _add_sheet(book, "Notes", ["note"], [{"note": line} for line in notes])
    return content.getvalue()


def _add_sheet(book: Any, name: str, columns: Sequence[str], rows: list[Row]) -> None:
    sheet = book.add_worksheet(name)
    sheet.write_row(0, 0, columns, book.add_format({"bold": True, "bottom": 1}))
    for number, row in enumerate(rows, 1):
        for index, cell in enumerate(row.values()):
            if isinstance(cell, bool | float) or (isinstance(cell, int) and abs(cell) < 2**53):
                sheet.write(number, index, cell)
            elif cell not in ("", None):
                # Never `write`, which takes text for a formula or a link by how it starts.
                sheet.write_string(number, index, _plain_string(str(cell)))
    for index, column in enumerate(columns):
        widest = max([len(column) + 2, *(len(str(row[column])) for row in rows)])
        sheet.set_column(index, index, min(widest + 1, 120 if len(columns) == 1 else 50))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)


def _plain_string(text: str) -> str:
    """Make text safe for xlsxwriter, which would write `<r>…</r>` into the file as markup."""
    text = text.encode("utf-8", "backslashreplace").decode()  # a file's name need not be UTF-8
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
