"""`list`, `show` and `rm run`."""

from __future__ import annotations

import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from mlc.cli.parse.call import Call
from mlc.cli.render.listing import (
    Item,
    Result,
    answer,
    confirm,
    count,
    facts,
    moment,
    nothing_found,
    subject,
    table,
    text_flag,
)
from mlc.errors import NotFound, UsageError
from mlc.home import Home
from mlc.logs import read_text, tail_offset
from mlc.run.events import RUNNING
from mlc.run.reproduce.record import FORMAT
from mlc.units import format_duration, parse_duration, with_unit
from mlc_cache.files import remove_tree

TAIL_LINES = 10
_LISTED = ("id", "command", "started", "ended", "status", "error", "metrics")
_SHOWN = ("cwd", "host", "steps", "messages")


def _read(folder: Path) -> dict[str, Any]:
    """Read a run's record. One that is cut short or too new still has an id, a time and logs."""
    record: dict[str, Any] = {"started": folder.stat().st_mtime, "ended": None}
    record.update(status="unreadable", command=[], metrics={}, steps=[], messages=[])
    record.update(error="", cwd="", host="")
    try:
        stored = json.loads((folder / "run.json").read_bytes())
        if stored["format"] > FORMAT:
            record["error"] = "a newer mlcrun wrote this record; upgrade to read it"
        else:
            record.update(stored)
    except (OSError, ValueError, KeyError, TypeError):
        record["error"] = "run.json is missing or damaged"
    if record["status"] == RUNNING and not _is_alive(record):
        record["status"] = "killed"
    return {**record, "id": folder.name}


def was_killed(folder: Path) -> bool:
    """Whether the run with this folder has gone without finishing its record."""
    try:
        return bool(_read(folder)["status"] == "killed")
    except FileNotFoundError:
        return False


def _is_alive(record: dict[str, Any]) -> bool:
    if record["host"] != os.uname().nodename:
        return True
    try:
        process = psutil.Process(record["pid"])
        # A later process may have been given the same number.
        is_same = process.create_time() < record["started"] + 2
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _runs(home: Home, name: str) -> list[Item]:
    """Find records, oldest first. `name` is `last`, a folder, or any part of an id."""
    part = "" if name == "last" else Path(name).name or name
    folders = [f for f in Path(home.runs).glob("*") if part in f.name and f.is_dir()]
    records = sorted(map(_read, folders), key=lambda record: record["started"])
    items = [Item(f"{home.runs}/{r['id']}", r, **{k: r[k] for k in _LISTED}) for r in records]
    return items[-1:] if name == "last" else items


def one_run(home: Home, name: str) -> Item:
    runs = _runs(home, name)
    if not runs and name == "last":
        raise NotFound("there is no run yet", hint="make one, as with `mlcr detect,os`")
    if not runs:
        raise NotFound(f"there is no run `{name}`", hint="`mlc list run` lists them")
    if len(runs) > 1:
        raise UsageError(f"`{name}` is part of {len(runs)} runs' ids", hint="give the whole id")
    return runs[0]


def _took(run: Item) -> str:
    return format_duration(run["ended"] - run["started"]) if run["ended"] else ""


def list_runs(call: Call) -> Result:
    last = text_flag(call, "last")
    if last and not (last.isdecimal() and int(last)):
        raise UsageError(f"`--last={last}` is not a number of runs", hint="write `--last=10`")
    name = subject(call)
    runs = _runs(call.home, name)[-int(last or 0) :]
    if not runs:
        return nothing_found(call, "run", name)
    rows = [
        (r["id"], moment(r["started"]), r["status"], _took(r), shlex.join(r["command"][2:]))
        for r in runs
    ]
    return answer(call, runs, table(("ID", "STARTED", "STATUS", "TOOK", "REQUEST"), rows))


def show(call: Call) -> Result:
    run = one_run(call.home, subject(call) or "last")
    run.update({key: run.meta[key] for key in _SHOWN})
    run.update(call.mask(run))  # mlcrun 0.1.0 recorded some of a URL's credentials.
    step = text_flag(call, "step")
    logs = sorted(Path(run.path).glob("*.log"))
    if step and not (logs := [log for log in logs if log.stem.partition("-")[2] == step]):
        raise NotFound(f"`{step}` left no log in that run", hint="`mlc show run` lists its logs")
    whole = bool(step) or call.switch("logs")
    starts = {str(log): 0 if whole else tail_offset(log, TAIL_LINES) for log in logs}
    if call.from_api:
        run["logs"] = {path: "".join(read_text(path, start)) for path, start in starts.items()}
    if call.json:
        _print_json(run, starts)
    else:
        note = "" if whole else f" (up to its last {TAIL_LINES} lines; `--logs` shows all)"
        _print_text([] if step else [_summary(run), _steps(run)], starts, note)
    return {"return": 0, "list": [run]}


def _print_text(sections: list[str], starts: dict[str, int], note: str) -> None:
    """Print the sections, then each log from its offset in `starts`."""
    if heading := "\n\n".join(filter(None, sections)):
        print(heading)
    for number, (path, start) in enumerate(starts.items()):
        gap = "\n" if heading or number else ""
        print(f"{gap}==> {path}{note}")
        text = "\n"
        for text in read_text(path, start):
            sys.stdout.write(text)
        if not text.endswith("\n"):
            print()


def _print_json(run: Item, starts: dict[str, int]) -> None:
    """Print the result with a stand-in for each log's text, which is then written in pieces."""
    stand_in = os.urandom(16).hex()
    result = {"return": 0, "list": [{**run, "logs": dict.fromkeys(starts, stand_in)}]}
    *parts, end = json.dumps(result, indent=2, default=str).split(stand_in)
    for part, (path, start) in zip(parts, starts.items(), strict=True):
        sys.stdout.write(part)
        sys.stdout.writelines(json.dumps(text)[1:-1] for text in read_text(path, start))
    print(end)


def _summary(run: Item) -> str:
    return facts(
        f"run {run['id']}",
        {
            "command": run["command"] and shlex.join(["mlc", *run["command"]]),
            "folder": run["cwd"],
            "started": moment(run["started"]),
            "took": _took(run),
            "status": run["status"],
            "error": run["error"],
            "metrics": [f"{name}: {value}" for name, value in run["metrics"].items()],
            "messages": run["messages"],
            "record": run.path,
        },
    )


def _steps(run: Item) -> str:
    rows = [
        (s["label"], s["status"], format_duration(s["seconds"]), Path(s["log"]).name, s["reason"])
        for s in run["steps"]
    ]
    return table(("STEP", "STATUS", "TOOK", "LOG", "REASON"), rows)


def remove(call: Call) -> Result:
    age = text_flag(call, "older_than")
    newest = time.time() - (parse_duration(with_unit(age, "d")) if age else 0)
    name = subject(call)
    runs = [one_run(call.home, name)] if name else _runs(call.home, "")
    runs = [run for run in runs if run["started"] <= newest]
    for run in runs:
        if run["status"] == RUNNING:
            call.say(f"kept {run['id']}, which is still running")
    runs = [run for run in runs if run["status"] != RUNNING]
    if not runs:
        call.say("there is no run to remove")
        return answer(call, [], "")
    confirm(call, f"delete {count(len(runs), 'run record')}", (run.path for run in runs))
    for run in runs:
        remove_tree(run.path)
    return answer(call, runs, "\n".join(f"removed {run.path}" for run in runs))
