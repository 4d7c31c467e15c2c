"""`list`, `find`, `show` and `rm experiment`."""

from __future__ import annotations

import json
import os
import shlex
from contextlib import ExitStack
from pathlib import Path

from mlc.cli.call import Call
from mlc.cli.listing import Item, Result, answer, confirm, count, say, subject, table, text_flag
from mlc.errors import NotFound, UsageError
from mlc.experiment.exports import to_csv, to_json
from mlc.experiment.rows import Row, load_rows, tally
from mlc.experiment.store import Experiment, claimed, search
from mlc.experiment.table import printable, render_table
from mlc_cache.files import remove_tree, write_atomic

NAMING_FLAGS = ("tags", "uid", "item", "artifact")


class Exports:
    """The files to write. They are checked at once, since a sweep may take hours."""

    def __init__(self, csv: str, html: str) -> None:
        self.csv, self.html = (_writable(path) if path else None for path in (csv, html))

    def write(self, experiment: Experiment, rows: list[Row]) -> None:
        if self.csv:
            # Without the mark, Excel reads UTF-8 as a legacy code page.
            _write(self.csv, "\ufeff" + to_csv(experiment, rows))
        if self.html:
            from mlc.experiment.page import render_page

            _write(self.html, render_page(experiment, rows))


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


def _write(path: Path, text: str) -> None:
    if path.exists() and (path.is_symlink() or not path.is_file()):  # such as /dev/stdout
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
    else:
        write_atomic(path, text)
    say(f"wrote {path}")


def present(
    call: Call, experiment: Experiment, rows: list[Row], exports: Exports, outcome: Result
) -> Result:
    wants_data = call.json or call.from_api
    result = {"return": 0, **(to_json(experiment, rows) if wants_data else {}), **outcome}
    if call.json:
        print(json.dumps(result, indent=2))
    elif Path("/dev/stdout") not in (exports.csv, exports.html):
        print(render_table(experiment, rows), flush=True)
    exports.write(experiment, rows)
    return result


def _item(experiment: Experiment, **more: object) -> Item:
    facts = {name: experiment.meta[name] for name in ("uid", "tags", "request", "axes", "updated")}
    return Item(experiment.path, experiment.meta, name=experiment.name, **facts, **more)


def _rows(call: Call, experiment: Experiment) -> list[Row]:
    return load_rows(call.home, experiment, experiment.points)


def list_experiments(call: Call) -> Result:
    call.accept(*NAMING_FLAGS)
    found = search(call.home, subject(call, *NAMING_FLAGS))
    items = [_item(experiment, points=tally(_rows(call, experiment))) for experiment in found]
    lines = [
        (
            e.name,
            e.updated,
            item["points"],
            ",".join(e.axes),
            ",".join(e.labels),
            shlex.join(e.request),
        )
        for e, item in zip(found, items, strict=True)
    ]
    if not found:
        say("there are no experiments")
    header = ("NAME", "LAST RUN", "POINTS", "AXES", "LABELS", "REQUEST")
    return answer(call, items, table(header, [list(map(printable, line)) for line in lines]))


def find(call: Call) -> Result:
    call.accept(*NAMING_FLAGS, "path_only", "p")
    text = subject(call, *NAMING_FLAGS, needed="TAGS")
    items = [_item(experiment) for experiment in search(call.home, text)]
    if not items:
        say(f"no experiment matches `{text}`")
    return answer(call, items, "\n".join(item.path for item in items))


def show(call: Call) -> Result:
    call.accept(*NAMING_FLAGS, "csv", "html")
    exports = Exports(text_flag(call, "csv"), text_flag(call, "html"))
    text = subject(call, *NAMING_FLAGS)
    found = search(call.home, text)
    if not found:
        raise NotFound(
            f"no experiment matches `{text}`" if text else "there is no experiment yet",
            hint="`mlc list experiment` lists them, and `mlce TAGS --exp.NAME,=a,b` makes one",
        )
    if not text:
        found = found[-1:]
    if len(found) > 1 and (exports.csv or exports.html or call.json):
        raise UsageError(
            f"several experiments match `{text}`, and an export holds one",
            details=[f"{e.name} {','.join(e.labels)} {shlex.join(e.request)}" for e in found],
            hint=f"name one: `mlc show experiment {found[-1].name} …`",
        )
    for experiment in found[:-1]:
        print(render_table(experiment, _rows(call, experiment)), end="\n\n")
    listed = {"list": [_item(experiment) for experiment in found]} if call.from_api else {}
    return present(call, found[-1], _rows(call, found[-1]), exports, listed)


def remove(call: Call) -> Result:
    call.accept(*NAMING_FLAGS, "force", "f", "all")
    found = search(call.home, subject(call, *NAMING_FLAGS))
    if not found:
        say("no experiment matches")
        return answer(call, [], "")
    confirm(call, f"delete {count(len(found), 'experiment')}", (e.path for e in found))
    with ExitStack() as claims:
        for experiment in found:
            claims.enter_context(claimed(experiment.folder))
        for experiment in found:
            remove_tree(experiment.path)
    items = [_item(experiment) for experiment in found]
    return answer(call, items, "\n".join(f"removed {item.path}" for item in items))
