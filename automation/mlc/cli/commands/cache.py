"""`list`, `find`, `show`, `rm` and `mark-tmp cache`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from functools import cache

from mlc.catalog.catalog import Catalog
from mlc.catalog.repos import Repo
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import (
    Item,
    Result,
    ago,
    answer,
    confirm,
    count,
    facts,
    moment,
    nothing_found,
    subject,
    table,
)
from mlc.cli.render.terminal import export_rows
from mlc.errors import UsageError
from mlc.home import Home
from mlc.resolve.tags import parse_tags
from mlc.run.held_locks import HELD_VARIABLE, SLOT_VARIABLE
from mlc.run.reproduce.record import describe_run
from mlc.run.secrets import Secrets
from mlc.units import format_size
from mlc_cache.blobs import BlobStore
from mlc_cache.entries import Entry
from mlc_cache.files import list_folder, tree_size
from mlc_cache.store import ASIDE, TRASH, Store


def open_store(call: Call, on_wait: Callable[[str, int | str], None] | None = None) -> Store:
    """Open the home's cache. Inside a run's step, the store shares that run's locks."""
    home = call.home

    @cache
    def announce(what: str, holder: int | str) -> None:
        name = describe_run(home, holder) if isinstance(holder, int) else holder
        call.say(f"waiting for {what}, held by {name or 'another run'}")

    slot = int(os.environ.get(SLOT_VARIABLE) or 0)
    store = Store(home.cache, home.locks, on_wait or announce, slot)
    store.renewing.update(os.environ.get(HELD_VARIABLE, "").split())
    return store


def matching(entries: list[Entry], text: str) -> list[Entry]:
    """Find entries by tags, uid, folder or their script's alias. Empty text matches all."""
    selector = parse_tags(text)
    wanted = {*selector.tags, *(f"_{name}" for name in selector.variations)}
    unwanted = {*selector.without, *(f"_{name}" for name in selector.excluded)}
    if text and not wanted and not unwanted:
        raise UsageError(f"`{text}` names no entry", hint="give tags, as in `get,python`")

    def matches(entry: Entry) -> bool:
        names = (entry.uid, entry.name, entry.path, entry.owner_alias)
        named = bool(text) and text.rstrip("/") in names
        return named or (
            wanted <= {*entry.tags, entry.owner_alias} and not unwanted & {*entry.tags}
        )

    return [entry for entry in entries if matches(entry)]


def blobs_in_use(home: Home, store: Store, to_delete: Collection[str] = ()) -> set[str]:
    """Return the SHA-256s that imports and entries use, ignoring the entries in `to_delete`.

    Counting hard links is not enough: a copied home has none, nor has another user's download.
    """
    store.refresh()
    entries = [*store.entries(wait=False), *store.being_renewed()]
    named = {sha256 for entry in entries if entry.path not in to_delete for sha256 in entry.blobs}
    folders = (f"{home.imported}/{name}" for name in list_folder(home.imported))
    return named.union(*map(list_folder, folders))


def entry_item(home: Home, entry: Entry, **more: object) -> Item:
    state = "expired" if entry.expired else "hidden" if entry.hidden else "ready"
    return Item(
        entry.path,
        entry.meta,
        Repo(home.local),
        uid=entry.uid,
        script=entry.owner_alias,
        tags=entry.tags,
        version=entry.version,
        status=state,
        created=entry.finished,
        last_used=entry.last_used,
        **more,
    )


def unfinished_item(path: str) -> Item:
    size = tree_size(path)
    script = os.path.basename(path).rpartition("_")[0]
    unknown: Result = {"uid": "", "tags": [], "version": "", "created": None, "last_used": None}
    return Item(path, {"tags": ["tmp"]}, script=script, status="unfinished", size=size, **unknown)


def _unfinished(home: Home, store: Store, text: str, wait: bool) -> list[str]:
    """Find the folders of failed builds. They have no tags, so match by folder or by script."""
    paths = store.unfinished(wait=wait)
    if not text or not paths:
        return paths
    selector = parse_tags(text)
    scripts = [] if selector.variations or selector.excluded else Catalog(home).search(text)
    aliases = {script.alias for script in scripts}
    return [
        path
        for path in paths
        if text.rstrip("/") in (path, name := os.path.basename(path))
        or name.rpartition("_")[0] in aliases
    ]


def _all_items(home: Home, store: Store, text: str, *, wait: bool) -> list[Item]:
    items = [entry_item(home, e, size=e.size()) for e in matching(store.entries(wait=wait), text)]
    items += map(unfinished_item, _unfinished(home, store, text, wait))
    return [item for item in items if os.path.lexists(item.path)]


def list_entries(call: Call) -> Result:
    text, store = subject(call, "tags"), open_store(call)
    items = _all_items(call.home, store, text, wait=False)
    for entry in matching(store.being_renewed(), text):
        call.say(f"note: {entry.name.removeprefix(ASIDE)} is being renewed, and is not listed")
    if not items:
        return nothing_found(call, "cache entry", text)
    header = ("ENTRY", "SIZE", "CREATED", "LAST USED", "STATUS", "VARIATIONS")
    result = answer(call, items, table(header, [_row(item) for item in items]))
    total = format_size(sum(item["size"] for item in items))
    call.say(f"{count(len(items), 'entry', 'entries')}, {total}, in {call.home.cache}")
    return result


def _row(item: Item) -> tuple[str, ...]:
    times = [ago(item[key]) if item[key] else "" for key in ("created", "last_used")]
    shown = [tag for tag in item["tags"] if str(tag).startswith(("_", "version-", "name-"))]
    name = os.path.basename(item.path)
    return (name, format_size(item["size"]), *times, item["status"], ",".join(shown))


def _current(call: Call) -> tuple[str, list[Entry]]:
    text = subject(call, "tags", needed="TAGS")
    return text, [e for e in matching(open_store(call).entries(), text) if not e.expired]


def find(call: Call) -> Result:
    text, entries = _current(call)
    if not entries:
        return nothing_found(call, "cache entry", text)
    items = [entry_item(call.home, entry) for entry in entries]
    return answer(call, items, "\n".join(item.path for item in items))


def show(call: Call) -> Result:
    text, entries = _current(call)
    if not entries:
        return nothing_found(call, "cache entry", text)
    items = [entry_item(call.home, entry, size=entry.size(), **_kept(entry)) for entry in entries]
    return answer(call, items, "\n\n".join(map(_page, items)))


def _kept(entry: Entry) -> dict[str, object]:
    # mlcflow's entries may hold secrets in clear.
    secrets = Secrets()
    secrets.learn(entry.stored)
    return {
        "expires": entry.meta.get("cache_expiration") or None,
        "depends_on": entry.meta.get("dependent_cached_path") or "",
        **secrets.mask({key: entry.stored.get(key) or {} for key in ("new_env", "new_state")}),
    }


def _page(item: Item) -> str:
    expiry = item["expires"]
    return facts(
        item.path,
        {
            **{key: item[key] for key in ("uid", "script", "version", "status")},
            "tags": ",".join(map(str, item["tags"])),
            "size": format_size(item["size"]),
            "created": moment(item["created"]),
            "last used": moment(item["last_used"]),
            "expires": moment(expiry) if isinstance(expiry, int | float) else "",
            "depends on": item["depends_on"],
            "exports": export_rows(item["new_env"]),
            "state": [f"{key}={value}" for key, value in item["new_state"].items()],
        },
    )


def mark_tmp(call: Call) -> Result:
    text, entries = _current(call)
    if not entries:
        return nothing_found(call, "cache entry", text)
    for entry in entries:
        entry.hide()
    items = [entry_item(call.home, entry) for entry in entries]
    return answer(call, items, "\n".join(f"hid {item.path}" for item in items))


def remove(call: Call) -> Result:
    text, store = subject(call, "tags"), open_store(call)
    items = _all_items(call.home, store, text, wait=True)
    if not items:
        return nothing_found(call, "cache entry", text)
    what = count(len(items), "cache entry", "cache entries")
    confirm(call, f"delete {what}", (item.path for item in items))
    for item in items:
        store.remove(item.path)
    result = answer(call, items, "\n".join(f"removed {item.path}" for item in items))
    for path in store.unfinished(wait=False):
        if os.path.basename(path).startswith(TRASH):
            call.say(f"note: {path} remains until the user who owns its folders runs `prune`")
    named = blobs_in_use(call.home, store)
    if spare := sum(blob.size for blob in BlobStore(call.home.blobs).unreferenced(named)):
        call.say(
            f"{format_size(spare)} of downloads are kept for rebuilds; `mlc prune cache` frees them"
        )
    return result
