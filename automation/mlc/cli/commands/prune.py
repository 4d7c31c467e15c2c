"""`mlc prune cache`: frees space without ever waiting for, or disturbing, a run."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from mlc.basics.uv import empty_cache, uv_folder
from mlc.cli.commands.cache import entry_item, matching, open_store, unfinished_item
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Item, Result, ago, answer, count, subject, text_flag
from mlc.errors import Error
from mlc.units import format_size, parse_duration, parse_size, with_unit
from mlc_cache.blobs import Blob, BlobStore
from mlc_cache.entries import Entry, read_entry
from mlc_cache.store import Store


class InUse(Error):
    """A run holds what `prune` wanted."""


def _give_up(what: str, _holder: object) -> None:
    raise InUse(f"a run is renewing {what}", hint="prune again when it has ended")


def prune(call: Call) -> Result:
    text, dry = subject(call, "tags"), call.switch("dry_run")
    age, size = text_flag(call, "older_than"), text_flag(call, "max_size")
    oldest = time.time() - parse_duration(with_unit(age, "d")) if age else 0
    budget = parse_size(with_unit(size, "GB")) if size else None
    store, blobs = open_store(call, _give_up), BlobStore(call.home.blobs)
    # With tags, downloads that were spare already are someone else's affair.
    spared = {blob.sha256 for blob in blobs.unreferenced()} if text else set()
    # Measured first: what uv shares with an environment counts in that entry's size.
    uv = str(uv_folder(call.home))
    unpacked = 0 if text else sum(file.st_size for file in _files([uv]) if file.st_nlink == 1)

    entries = sorted(matching(store.entries(), text), key=lambda entry: entry.last_used)
    items = _prune_entries(call, store, entries, oldest, budget, dry)
    doomed, downloads = [], 0
    if not text:
        items += _prune_unfinished(call, store, dry)
        doomed, downloads = [uv], blobs.drop_partials(dry_run=dry)
        if dry or not os.path.isdir(uv) or empty_cache(call.home):
            downloads += unpacked
        else:
            call.say(f"kept {uv}, which an install may be using")
    unused = _unused(blobs, [*doomed, *(item.path for item in items)] if dry else [])
    unused = [blob for blob in unused if blob.sha256 not in spared]
    downloads += sum(blob.size for blob in unused) if dry else blobs.drop(unused)

    verb = "would remove" if dry else "removed"
    lines = [f"{verb} {i.path} ({format_size(i['size'])}, {i['reason']})" for i in items]
    result = answer(call, items, "\n".join(lines), downloads=downloads)
    total = format_size(sum(item["size"] for item in items))
    entries_gone = count(len(items), "entry", "entries")
    call.say(f"{verb} {entries_gone} ({total}) and {format_size(downloads)} of unused downloads")
    return result


def _prune_entries(
    call: Call, store: Store, entries: list[Entry], oldest: float, budget: int | None, dry: bool
) -> list[Item]:
    """`entries` are in order of last use. The expired go first, so that they count for the size."""
    sizes = {entry: entry.size() for entry in entries}
    total, items = sum(sizes.values()), []
    for entry in sorted(entries, key=lambda entry: not entry.expired):
        too_much = budget is not None and total > budget
        if entry.expired or entry.last_used < oldest or too_much:
            reason = "expired" if entry.expired else f"last used {ago(entry.last_used)}"
            item = entry_item(call.home, entry, size=sizes[entry], reason=reason)
            if dry or _removed(call, store, entry.path):
                total -= sizes[entry]
                items.append(item)
    return items


def _prune_unfinished(call: Call, store: Store, dry: bool) -> Iterator[Item]:
    for path in store.unfinished():
        item = unfinished_item(path)
        if not read_entry(path) and (dry or _removed(call, store, path)):
            item["reason"] = "unfinished"
            yield item


def _removed(call: Call, store: Store, path: str) -> bool:
    try:
        store.remove(path)
    except InUse:
        call.say(f"kept {path}, which a run is using")
        return False
    return True


def _files(folders: Iterable[str]) -> Iterator[os.stat_result]:
    for top in folders:
        for folder, _, names in os.walk(top):
            yield from (os.lstat(f"{folder}/{name}") for name in names)


def _unused(blobs: BlobStore, doomed_folders: list[str]) -> list[Blob]:
    """The blobs that nothing links to, once these folders are gone."""
    links = Counter(status.st_ino for status in _files(doomed_folders))
    statuses = ((blob, os.stat(blob.path)) for blob in blobs.blobs())
    return [blob for blob, status in statuses if status.st_nlink - links[status.st_ino] == 1]
