"""Reading a run's lock, and saying how two locks differ."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mlc.errors import Error, NotFound
from mlc.run.reproduce.record import FORMAT as RECORD_FORMAT
from mlc.run.reproduce.record import LOCK_FORMAT
from mlc.units import format_size

if TYPE_CHECKING:
    from mlc.run.reproduce.record import Lock, LockedScript

MAX_BYTES = 256_000_000
MAX_DEPTH = 64
BUNDLE_MANIFEST = "manifest.json"  # a tar file starts with its first member's name
SHA256 = re.compile("[0-9a-f]{64}")
HINT = "give a file that `--lock=FILE` wrote, or an id from `mlc list run`"
SCRIPT_FIELDS = {"uid": str, "digest": str, "repo": str}
DOWNLOAD_FIELDS = {"url": str, "sha256": str, "size": int, "name": str}
LOCK_FIELDS = {"format": int, "request": dict, "scripts": dict, "pins": dict, "downloads": list}
KINDS = {str: "text", int: "a whole number", dict: "a mapping", list: "a list"}


def read_lock(given: str | Path) -> Lock:
    """The lock in a file of its own, or in a run's record or folder."""
    path = Path(given, "run.json") if Path(given).is_dir() else Path(given)
    if not path.is_file():
        raise NotFound(f"there is no lock at `{given}`", hint=HINT)
    document = _load(path)
    if isinstance(document, dict) and "steps" in document and "lock" in document:
        refuse_newer(document, RECORD_FORMAT, path)
        if document["lock"] is None:
            raise Error(f"the run in `{path}` has not ended, so it has no lock", hint=HINT)
        document = document["lock"]
    return checked_lock(document, path)


def checked_lock(lock: Any, source: Path) -> Lock:
    refuse_newer(lock, LOCK_FORMAT, source)
    if flaw := next(_flaws(lock), None):
        raise _not_a_lock(source, flaw)
    return cast("Lock", dict(lock))


def refuse_newer(document: Any, known: int, source: Path) -> None:
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > known:
        raise Error(
            f"`{source}` is from a newer mlcrun: its format is {version}, not {known}",
            hint="upgrade mlcrun to use it",
        )


def unfit_fields(value: Any, fields: Mapping[str, type], what: str) -> Iterator[str]:
    """Each way in which `value` is not a mapping with these fields."""
    if not isinstance(value, dict):
        yield f"{what} is not {KINDS[dict]}"
        return
    for key, kind in fields.items():
        if type(value.get(key)) is not kind:
            yield f"{what} needs {KINDS[kind]} under `{key}`"


def script_differences(
    locked: Mapping[str, LockedScript], present: Mapping[str, LockedScript]
) -> Iterator[str]:
    for alias, then in locked.items():
        origin = then["repo"] + (f" at commit {then['commit']}" if then.get("commit") else "")
        if alias not in present:
            yield f"the script `{alias}` is not here; the lock has it from {origin}"
        elif present[alias]["digest"] != then["digest"]:
            yield f"the script `{alias}` has other files now; the lock has it from {origin}"


def differences(locked: Lock, replayed: Lock) -> Iterator[str]:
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


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        if file.read(len(BUNDLE_MANIFEST)) == BUNDLE_MANIFEST.encode():
            raise Error(
                f"`{path}` is an exported cache, not a lock",
                hint="`mlc import cache` takes it, and prints the path of its lock",
            )
    if path.stat().st_size > MAX_BYTES:
        raise _not_a_lock(path, f"it is larger than {format_size(MAX_BYTES)}")
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as failure:
        raise _not_a_lock(path, f"line {failure.lineno}: {failure.msg}") from None
    except (ValueError, RecursionError):
        raise _not_a_lock(path, "it cannot be read as JSON") from None


def _flaws(lock: Any) -> Iterator[str]:
    """Yield what is wrong with a lock. Take only the first: later checks assume there is none."""
    yield from unfit_fields(lock, LOCK_FIELDS, "it")
    if lock["format"] < 1:
        yield f"there is no format {lock['format']}"
    if _is_too_deep(lock):
        yield f"it is nested more than {MAX_DEPTH} levels deep"
    if not lock["request"]:
        yield "its `request` is empty"
    for alias, script in lock["scripts"].items():
        yield from unfit_fields(script, SCRIPT_FIELDS, f"the script `{alias}`")
    for number, download in enumerate(lock["downloads"], start=1):
        yield from unfit_fields(download, DOWNLOAD_FIELDS, f"download {number}")
        if not SHA256.fullmatch(download["sha256"]):
            yield f"download {number} needs 64 hex digits in lower case under `sha256`"


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(MAX_DEPTH):
        holders = [value for value in level if isinstance(value, dict | list)]
        level = [item for h in holders for item in (h.values() if isinstance(h, dict) else h)]
    return bool(level)


def _not_a_lock(source: Path, flaw: str) -> Error:
    return Error(f"`{source}` is not a lock, or is damaged", details=[flaw], hint=HINT)
