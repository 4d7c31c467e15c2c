"""`mlc prune cache`: frees space without ever waiting for, or disturbing, a run."""

from __future__ import annotations

import functools
import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from mlc.basics.uv import empty_cache, uv_folder
from mlc.cli.commands.cache import blobs_in_use, entry_item, matching, open_store, unfinished_item
from mlc.cli.commands.leftovers import clear_leftovers
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Item, Result, ago, answer, count, subject, text_flag
from mlc.errors import Error
from mlc.run.caching.moved_home import settle
from mlc.units import format_size, parse_duration, parse_size, with_unit
from mlc_cache.blobs import BlobStore
from mlc_cache.entries import Entry
from mlc_cache.files import walk
from mlc_cache.store import ASIDE, TRASH, Store


class InUse(Error):
    """A run holds what `prune` wanted."""


def _give_up(what: str, _holder: object) -> None:
    raise InUse(f"a run is using {what}", hint="prune again when it has ended")


def prune(call: Call) -> Result:
    text, dry = subject(call, "tags"), call.switch("dry_run")
    age, size = text_flag(call, "older_than"), text_flag(call, "max_size")
    oldest = time.time() - parse_duration(with_unit(age, "d")) if age else 0
    budget = parse_size(with_unit(size, "GB")) if size else None
    home, store, blobs = call.home, open_store(call, _give_up), BlobStore(call.home.blobs)
    if not dry and not home.is_settled():
        settle(home, lambda note: call.say(f"note: {note}"))
    # With tags, only the downloads that those entries alone used are deleted.
    spared = {b.sha256 for b in blobs.unreferenced(blobs_in_use(home, store))} if text else set()
    # Measured first: what uv shares with an environment counts in that entry's size.
    uv = str(uv_folder(home))
    unpacked = 0 if text else sum(file.st_size for file in _files([uv]) if file.st_nlink == 1)

    entries = sorted(matching(store.entries(wait=False), text), key=lambda entry: entry.last_used)
    for entry in matching(store.being_renewed(), text):
        call.say(f"kept {home.cache}/{entry.name.removeprefix(ASIDE)}, which a run is renewing")
    items = _prune_entries(call, store, entries, oldest, budget, dry)
    to_delete, downloads, leftovers = [], 0, {}
    if not text:
        items += _prune_unfinished(call, store, dry)
        leftovers = clear_leftovers(home, dry_run=dry)
        to_delete, downloads = [uv], blobs.drop_partials(dry_run=dry)
        if dry or not os.path.isdir(uv) or (not store.is_building() and empty_cache(home)):
            downloads += unpacked
        else:
            call.say(f"kept {uv}, which an install may be using")
    to_delete = [*to_delete, *(item.path for item in items)] if dry else []
    links = Counter(status.st_ino for status in _files(to_delete))
    unused = blobs.unreferenced(spared | blobs_in_use(home, store, to_delete), links)
    downloads += sum(blob.size for blob in unused) if dry else blobs.drop(unused)
    return _report(call, items, downloads, leftovers)


def _report(call: Call, items: list[Item], downloads: int, leftovers: dict[str, int]) -> Result:
    verb = "would remove" if call.switch("dry_run") else "removed"
    lines = [f"{verb} {i.path} ({format_size(i['size'])}, {i['reason']})" for i in items]
    lines += [
        f"{verb} {path} ({format_size(size)}, left by a killed command)"
        for path, size in leftovers.items()
    ]
    freed = {"downloads": downloads, "leftovers": sum(leftovers.values())}
    result = answer(call, items, "\n".join(lines), **freed)
    total = format_size(sum(item["size"] for item in items))
    entries_gone = count(len(items), "entry", "entries")
    call.say(f"{verb} {entries_gone} ({total}) and {format_size(downloads)} of unused downloads")
    return result


def _prune_entries(
    call: Call, store: Store, entries: list[Entry], oldest: float, budget: int | None, dry: bool
) -> list[Item]:
    """Delete expired entries first, then others as the limits ask.

    `entries` are in order of last use.
    """
    sizes = {entry: entry.size() for entry in entries}
    total, items = sum(sizes.values()), []
    for entry in sorted(entries, key=lambda entry: not entry.expired):
        too_much = budget is not None and total > budget
        if entry.expired or entry.last_used < oldest or too_much:
            reason = "expired" if entry.expired else f"last used {ago(entry.last_used)}"
            item = entry_item(call.home, entry, size=sizes[entry], reason=reason)
            if dry or _remove(call, store, entry.path, entry.is_unchanged):
                total -= sizes[entry]
                items.append(item)
    return items


def _prune_unfinished(call: Call, store: Store, dry: bool) -> Iterator[Item]:
    for path in store.unfinished(wait=False):
        item = unfinished_item(path)
        if dry or _remove(call, store, path, functools.partial(store.is_unfinished, path)):
            item["reason"] = "unfinished"
            yield item


def _remove(call: Call, store: Store, path: str, only_if: Callable[[], bool]) -> bool:
    try:
        removed = store.remove(path, only_if)
    except InUse:
        call.say(f"kept {path}, which a run is using")
        return False
    if removed and os.path.basename(path).startswith(TRASH) and os.path.lexists(path):
        call.say(f"kept {path}, which holds folders that only another user can delete")
        return False
    return removed


def _files(folders: Iterable[str]) -> Iterator[os.stat_result]:
    statuses = (status for folder in folders for _, status in walk(folder))
    return (status for status in statuses if not stat.S_ISDIR(status.st_mode))
