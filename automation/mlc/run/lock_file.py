"""Reading a run's lock, and saying how two locks differ."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mlc.catalog.documents import load_document
from mlc.errors import Error, NotFound
from mlc.home import Home
from mlc.run.record import LOCK_FORMAT

if TYPE_CHECKING:
    from mlc.resolve.values import Data

HINT = "give a file that `--lock=FILE` wrote, or an id from `mlc list run`"
SCRIPT_FIELDS = {"uid": str, "digest": str, "repo": str}
DOWNLOAD_FIELDS = {"url": str, "sha256": str, "size": int, "name": str}
LOCK_FIELDS = {"format": int, "request": dict, "scripts": dict, "pins": dict, "downloads": list}


def read_lock(given: str, home: Home) -> Data:
    """The lock in a file of its own or in a run's record, which a folder or an id may name."""
    places = [given, f"{given}/run.json", f"{home.runs}/{os.path.basename(given)}/run.json"]
    path = next(filter(os.path.isfile, places), None)
    if path is None:
        raise NotFound(f"there is no lock at `{given}`", hint=HINT)
    document = load_document(path)
    if isinstance(document, dict) and "steps" in document and "lock" in document:
        if document["lock"] is None:
            raise Error(f"the run in `{path}` has not ended, so it has no lock", hint=HINT)
        document = document["lock"]
    return checked_lock(document, path)


def checked_lock(lock: Any, source: str) -> Data:
    if _has(lock, {"format": int}) and lock["format"] > LOCK_FORMAT:
        raise Error(f"`{source}` is from a newer mlcrun", hint="upgrade mlcrun to use it")
    sound = (
        _has(lock, LOCK_FIELDS)
        and all(_has(script, SCRIPT_FIELDS) for script in lock["scripts"].values())
        and all(_has(download, DOWNLOAD_FIELDS) for download in lock["downloads"])
        and all(re.fullmatch("[0-9a-f]{64}", download["sha256"]) for download in lock["downloads"])
    )
    if not sound:
        raise Error(f"`{source}` is not a lock, or is damaged", hint=HINT)
    return dict(lock)


def script_differences(locked: Data, present: Data) -> Iterator[str]:
    for alias, then in locked.items():
        origin = then["repo"] + (f" at commit {then['commit']}" if then.get("commit") else "")
        if alias not in present:
            yield f"the script `{alias}` is not here; the lock has it from {origin}"
        elif present[alias]["digest"] != then["digest"]:
            yield f"the script `{alias}` has other files now; the lock has it from {origin}"


def differences(locked: Data, replayed: Data) -> Iterator[str]:
    """Each thing that a finished replay used otherwise than its lock says."""
    ran = replayed["scripts"]
    yield from script_differences({a: s for a, s in locked["scripts"].items() if a in ran}, ran)
    for alias in sorted(ran.keys() - locked["scripts"].keys()):
        yield f"the script `{alias}` ran, and is not in the lock"
    for name, value in locked["pins"].items():
        if name not in replayed["pins"]:
            yield f"the lock's {name} went unused"
        elif replayed["pins"][name] != value:
            yield f"{name}: {_change(value, replayed['pins'][name])}"
    for name in sorted(replayed["pins"].keys() - locked["pins"].keys()):
        yield f"the lock has no {name}, so that was chosen afresh"
    # By content: the same file from a mirror is the same file.
    then, now = ({d["sha256"]: d["name"] for d in lock["downloads"]} for lock in (locked, replayed))
    if unused := sorted(then[sha256] for sha256 in then.keys() - now.keys()):
        yield f"these downloads of the lock went unused: {', '.join(unused)}"
    if added := sorted(now[sha256] for sha256 in now.keys() - then.keys()):
        yield f"these downloads are not in the lock: {', '.join(added)}"


def _change(then: Any, now: Any) -> str:
    if isinstance(then, dict) and isinstance(now, dict):
        changed = [key for key in {**then, **now} if then.get(key) != now.get(key)]
        return "; ".join(f"{key} {_change(then.get(key), now.get(key))}" for key in changed)
    return f"was {then or 'absent'}, now {now or 'absent'}"


def _has(value: Any, fields: dict[str, Any]) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(k), t) for k, t in fields.items())
