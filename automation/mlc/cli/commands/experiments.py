"""`list`, `find`, `show` and `rm experiment`."""

from __future__ import annotations

import os
import shlex
from contextlib import ExitStack
from pathlib import Path

from mlc.cli.parse.call import Call
from mlc.cli.render.listing import (
    Item,
    Result,
    answer,
    confirm,
    count,
    moment,
    nothing_found,
    subject,
    table,
    text_flag,
)
from mlc.errors import NotFound, UsageError
from mlc.experiment.exports import summary, to_csv, to_json
from mlc.experiment.rows import Row, load_rows, tally
from mlc.experiment.store import Experiment, lock_experiment, search
from mlc.experiment.table import render_table
from mlc_cache.files import remove_tree, write_atomic
from mlc_report.exports import BOM, files_beside
from mlc_report.text import printable

Found = list[tuple[Experiment, list[Row]]]


class Exports:
    """The files to write. They are checked at once, since a sweep may take hours."""

    def __init__(self, call: Call, csv: str, html: str) -> None:
        self._call = call
        self.csv, self.html = (_writable(path) if path else None for path in (csv, html))

    def text_beside(self, experiment: Experiment, rows: list[Row]) -> str:
        """Return the table to print, or nothing if an export goes to standard output."""
        taken = Path("/dev/stdout") in (self.csv, self.html)
        return "" if taken else render_table(experiment, rows)

    def write(self, experiment: Experiment, rows: list[Row]) -> None:
        if self.html:
            from mlc.experiment.page import render_page

            self._write(self.html, render_page(experiment, rows))
        if self.html and not _is_stream(self.html):
            texts = files_beside(self.html, to_csv(experiment, rows), to_json(experiment, rows))
            for path, text in texts.items():
                if path != self.csv:
                    self._write(path, text)
        if self.csv:
            self._write(self.csv, BOM + to_csv(experiment, rows))

    def _write(self, path: Path, text: str) -> None:
        text = self._call.mask(text)
        if _is_stream(path):
            path.write_text(text, encoding="utf-8", errors="surrogateescape")
        else:
            write_atomic(path, text)
        self._call.say(f"wrote {path}")


def _is_stream(path: Path) -> bool:
    """Whether it must be written in place, as /dev/stdout must."""
    return path.exists() and (path.is_symlink() or not path.is_file())


def _writable(text: str) -> Path:
    path = Path(text).expanduser().absolute()
    if path.exists():
        able = not path.is_dir() and os.access(path, os.W_OK)
    else:
        above = next(parent for parent in path.parents if parent.exists())
        able = above.is_dir() and os.access(above, os.W_OK)
    if not able:
        raise UsageError(f"cannot write to {text}", hint="name a file in a folder of yours")
    return path


def _with_rows(call: Call, experiments: list[Experiment]) -> Found:
    return [(one, load_rows(call.home, one, one.points)) for one in experiments]


def _item(experiment: Experiment, facts: Result) -> Item:
    return Item(facts.pop("path"), experiment.meta, **facts)


def _items(found: Found) -> list[Item]:
    return [_item(experiment, summary(experiment, rows)) for experiment, rows in found]


def list_experiments(call: Call) -> Result:
    text = subject(call, "tags")
    if not (found := _with_rows(call, search(call.home, text))):
        return nothing_found(call, "experiment", text)
    header = ("NAME", "LAST RUN", "POINTS", "AXES", "LABELS", "REQUEST")
    return answer(call, _items(found), table(header, [_line(*one) for one in found]))


def _line(experiment: Experiment, rows: list[Row]) -> list[str]:
    cells = [experiment.name, moment(experiment.updated), tally(rows)]
    cells += [
        ",".join(experiment.axes),
        ",".join(experiment.labels),
        shlex.join(experiment.request),
    ]
    return list(map(printable, cells))


def find(call: Call) -> Result:
    text = subject(call, "tags", needed="TAGS")
    if not (items := _items(_with_rows(call, search(call.home, text)))):
        return nothing_found(call, "experiment", text)
    return answer(call, items, "\n".join(item.path for item in items))


def show(call: Call) -> Result:
    exports = Exports(call, text_flag(call, "csv"), text_flag(call, "html"))
    text = subject(call, "tags")
    matching = search(call.home, text)
    found = _with_rows(call, matching if text else matching[-1:])
    if exports.csv or exports.html:
        _check_single([experiment for experiment, _ in found], text)
    if not found:
        return nothing_found(call, "experiment", text)
    items = [_item(experiment, to_json(experiment, rows)) for experiment, rows in found]
    result = answer(call, items, "\n\n".join(exports.text_beside(*one) for one in found))
    exports.write(*found[0])
    return result


def _check_single(found: list[Experiment], text: str) -> None:
    if not found:
        raise NotFound(
            f"no experiment matches `{text}`" if text else "there is no experiment yet",
            hint="`mlc list experiment` lists them, and `mlce TAGS --exp.NAME,=a,b` makes one",
        )
    if len(found) > 1:
        raise UsageError(
            f"several experiments match `{text}`, and an export holds one",
            details=[f"{e.name} {','.join(e.labels)} {shlex.join(e.request)}" for e in found],
            hint=f"name one: `mlc show experiment {found[-1].name} …`",
        )


def remove(call: Call) -> Result:
    text = subject(call, "tags")
    if not (found := search(call.home, text)):
        return nothing_found(call, "experiment", text)
    items = _items(_with_rows(call, found))
    confirm(call, f"delete {count(len(found), 'experiment')}", (item.path for item in items))
    with ExitStack() as claims:
        for experiment in found:
            claims.enter_context(lock_experiment(experiment.folder))
        for experiment in found:
            remove_tree(experiment.path)
    return answer(call, items, "\n".join(f"removed {item.path}" for item in items))
