"""Finished cache entries: a folder that holds a record (`meta.json`) and stored exports.

Both files have mlcflow's names and keys, so each tool reads the other's entries. What only we
record lies under the key `mlcrun`.
"""

from __future__ import annotations

import os
import time

from mlc_cache import quick_json as json
from mlc_cache.files import read_bytes, tree_size, write_all, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
RECORD = "meta.json"
EXPORTS = "mlc-cached-state.json"
OUTPUTS = ".mlcrun-outputs.json"


class Entry:
    def __init__(self, path: str, record: bytes, stored: dict[str, Any]) -> None:
        meta: dict[str, Any] = json.loads(record.decode())
        self._record = record
        self.path = path
        self.name = path.rpartition("/")[2]
        self.meta = meta
        self.stored = stored
        self.tags: list[str] = meta["tags"]
        self.details: dict[str, Any] = meta.get("mlcrun") or {}

    @property
    def uid(self) -> str:
        return str(self.meta.get("uid", ""))

    @property
    def owner_uid(self) -> str:
        return str(self.meta.get("associated_script_item_uid", ""))

    @property
    def owner_alias(self) -> str:
        return str(self.meta.get("associated_script_item", "")).partition(",")[0]

    @property
    def version(self) -> str:
        return str(self.meta.get("version") or "")

    @property
    def hidden(self) -> bool:
        """Marked `tmp`, or written by a later release in a format that we cannot judge."""
        return "tmp" in self.tags or self.details.get("format", FORMAT) != FORMAT

    @property
    def expired(self) -> bool:
        expiry = self.meta.get("cache_expiration")
        return isinstance(expiry, int | float) and 0 < expiry <= time.time()

    @property
    def finished(self) -> float:
        return float(self.details.get("finished") or _modified(f"{self.path}/{EXPORTS}"))

    @property
    def last_used(self) -> float:
        return _modified(f"{self.path}/{RECORD}")

    @property
    def blobs(self) -> set[str]:
        """The SHA-256 of each download that the entry was built from."""
        # A pin names under `blob` what its step put in the store itself, as git's history.
        pins = (self.details.get("pins") or {}).values()
        pinned = {str(pin["blob"]) for pin in pins if isinstance(pin, dict) and "blob" in pin}
        return pinned | {download["sha256"] for download in self.details.get("downloads") or ()}

    def is_unchanged(self) -> bool:
        """Whether the folder still holds the record that was read."""
        try:
            return read_bytes(f"{self.path}/{RECORD}") == self._record
        except OSError:
            return False

    def size(self) -> int:
        return tree_size(self.path)

    def written_since_finished(self) -> bool:
        for folder, subfolders, names in os.walk(self.path):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            for name in names:
                ours = folder == self.path and name in (RECORD, EXPORTS, OUTPUTS)
                if not ours and os.lstat(f"{folder}/{name}").st_mtime > self.finished:
                    return True
        return False

    def hide(self) -> None:
        """Tag the entry `tmp`: lookups pass it over, and its files stay."""
        if "tmp" not in self.tags:
            self.tags.append("tmp")
            self.save_record()

    def save_record(self) -> None:
        """Store changes to `meta`. The entry keeps its time of last use."""
        record, last_used = json.dumps(self.meta).encode(), self.last_used
        write_atomic(f"{self.path}/{RECORD}", record, durable=True)
        os.utime(f"{self.path}/{RECORD}", (last_used, last_used))
        self._record = record


def _modified(path: str) -> float:
    """0 for a file that another run has just removed."""
    try:
        return os.path.getmtime(path)
    except FileNotFoundError:
        return 0.0


def read_entry(path: str) -> Entry | None:
    """The entry in a folder, or None if it is unfinished or damaged."""
    try:
        record = read_bytes(f"{path}/{RECORD}")
        entry = Entry(path, record, json.loads(read_bytes(f"{path}/{EXPORTS}").decode()))
        kinds = type(entry.tags), type(entry.stored["new_env"]), type(entry.details)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return entry if kinds == (list, dict, dict) else None


def write_exports(path: str, stored: dict[str, Any]) -> None:
    with open(f"{path}/{EXPORTS}", "wb", buffering=0) as file:
        write_all(file.fileno(), json.dumps(stored, default=str).encode())


def write_record(
    path: str, meta: dict[str, Any], stored: dict[str, Any], *, durable: bool
) -> Entry:
    """Finish an entry. It counts from the moment that its record is renamed into place."""
    meta["mlcrun"].update(format=FORMAT, finished=time.time())
    record = json.dumps(meta, default=str).encode()
    write_atomic(f"{path}/{RECORD}", record, durable=durable)
    return Entry(path, record, stored)
