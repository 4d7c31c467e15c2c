"""Mending the files of a home once it has been moved or copied.

Exports are made current whenever they are read (`Home.to_present_root`). What programs read for
themselves is rewritten here: links, and the scripts of Python environments. Copies of downloads,
which `cp -r` and `rsync -a` make of hard links, become links again.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Callable

from mlc.home import Home
from mlc.resolve.values import strings_in
from mlc_cache.blobs import BlobStore
from mlc_cache.drafts import Draft
from mlc_cache.entries import Entry, read_entry
from mlc_cache.errors import CacheError
from mlc_cache.files import list_folder, read_bytes, share_with_group, walk
from mlc_cache.locks import FileLock
from mlc_cache.outputs import Outputs

_MAX_SCRIPT_BYTES = 1 << 20
_MAX_SHEBANG_BYTES = 127
_PATH_FILES = ("pyvenv.cfg", ".pth", ".egg-link")


def settle(home: Home, say: Callable[[str], None]) -> None:
    """Repair a moved or copied home, and record its location. If killed, the next run goes on."""
    paths = (f"{home.cache}/{name}" for name in list_folder(home.cache))
    entries = sorted(filter(None, map(read_entry, paths)), key=lambda entry: -entry.finished)
    real = Home(os.path.realpath(home.root))  # Files are not to depend on a link to the home.
    # A home of 0.1.0 or mlcflow has no record of its places, but its exports name them.
    home.add_places([*(root for e in entries for root in _roots_named(e)), home.root, real.root])
    real.add_places([*home.former_roots, home.root])
    # A full or read-only home stays as it is. Its exports are still made current.
    with contextlib.suppress(OSError), FileLock(f"{home.locks}/settle").acquire():
        if Home(home.root).is_settled():
            return
        if entries and any(os.path.realpath(root) != real.root for root in home.former_roots):
            say("this home was moved or copied; updating its entries, once")
        _repair_entries(real, entries)
        for name in list_folder(home.imported):
            for sha256 in list_folder(f"{home.imported}/{name}"):
                _restore_link(home, sha256, f"{home.imported}/{name}/{sha256}")
        home.save_places()


def _roots_named(entry: Entry) -> list[str]:
    own_folder = f"/local/cache/{entry.name}"
    found = (text.partition(own_folder) for text in strings_in(entry.stored))
    return [root for root, middle, _ in found if middle and root[:1] == "/" and ":" not in root]


def _repair_entries(home: Home, entries: list[Entry]) -> None:
    """Repair each entry. One whose exported files were intact before still counts as intact."""
    lists = [outputs for entry in entries if (outputs := Outputs.read(entry.path, home.root))]
    for entry in entries:
        _restore_downloads(home, entry)
        _update_paths(home, entry, stat.S_ISLNK, _redirect_link)
    for outputs in lists:
        outputs.restore_times()
    whole = [outputs for outputs in lists if not outputs.damage_in_cache()]
    for entry in entries:
        _update_paths(home, entry, stat.S_ISREG, _rewrite_script)
        share_with_group(entry.path)
    for outputs in whole:
        outputs.accept_changes(deletions=False)


def _restore_downloads(home: Home, entry: Entry) -> None:
    by_size: dict[int, list[str]] = {}
    for sha256 in entry.blobs:
        if (size := BlobStore(home.blobs).size_of(sha256)) is not None:
            by_size.setdefault(size, []).append(sha256)
    for path, status in walk(entry.path) if by_size else ():
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWUSR:
            for sha256 in by_size.get(status.st_size, ()):
                _restore_link(home, sha256, path)


def _update_paths(
    home: Home, entry: Entry, is_kind: Callable[[int], bool], update: Callable[[Home, str], None]
) -> None:
    for path, status in walk(entry.path) if home.former_roots else ():
        if is_kind(status.st_mode):
            with contextlib.suppress(PermissionError, FileNotFoundError):
                update(home, path)


def _restore_link(home: Home, sha256: str, path: str) -> None:
    with contextlib.suppress(CacheError, OSError):  # The copy serves too, and only takes more room.
        BlobStore(home.blobs).restore_link(sha256, path)


def _redirect_link(home: Home, path: str) -> None:
    target = os.readlink(path)
    if (present := home.to_present_root(target)) != target:
        with Draft(os.path.dirname(path)) as draft:
            os.symlink(present, draft)
            os.replace(draft, path)


def _rewrite_script(home: Home, path: str) -> None:
    """Update the paths in a script in a `bin` folder, or in a file that sets Python's paths."""
    folder = os.path.dirname(path)
    if not (folder.endswith("/bin") or path.endswith(_PATH_FILES)):
        return
    if (status := os.stat(path)).st_size > _MAX_SCRIPT_BYTES:
        return
    old = read_bytes(path)
    new = os.fsencode(home.to_present_root(os.fsdecode(old)))
    if new == old or b"\0" in old:
        return
    with Draft(folder) as draft:
        with open(draft, "wb") as file:
            file.write(_with_usable_shebang(home, new))
            file.flush()
            os.fsync(file.fileno())
        os.chmod(draft, stat.S_IMODE(status.st_mode))
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.replace(draft, path)


def _with_usable_shebang(home: Home, script: bytes) -> bytes:
    """A `#!` line cannot hold a long path or a space, so such a Python is started through sh."""
    line, _, body = script.partition(b"\n")
    found = re.fullmatch(rb"#!(%s/\S*/python[\d.]*)" % re.escape(os.fsencode(home.root)), line)
    if not found or (len(line) <= _MAX_SHEBANG_BYTES and b" " not in line):
        return script
    quoted = found[1].replace(b"'", b"'\"'\"'")
    return b"#!/bin/sh\n'''exec' '%s' \"$0\" \"$@\"\n' '''\n%s" % (quoted, body)
