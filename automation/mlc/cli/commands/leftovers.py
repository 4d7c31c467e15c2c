"""What killed commands leave outside the cache's entries, for `mlc prune cache` to clear."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from mlc.catalog.repos import load_repos
from mlc.cli.commands.run_records import was_killed
from mlc.home import Home
from mlc_cache.drafts import clear_registered_drafts
from mlc_cache.files import DRAFT_PREFIX, clear_drafts, list_folder, remove_tree, tree_size, walk
from mlc_cache.locks import FileLock

_OWN_FOLDERS = (
    *("blobs", "docker", "experiment", "imported", "index", "locks", "pins", "runs", "slurm"),
    "staged",
)
# Temporary names that bear no lock, most of them 0.1.0's, by their path in the home.
_UNLOCKED = re.compile(
    r"""(local/(blobs|imported|index|locks|pins|runs)/(.*/)?|local/|)\.[^/]+\.[0-9a-f]{8}
    | local/(blobs/tmp\w{8} | staged/\.[^/]+ | imported/\w+/\.link-\w{8} | locks/waits/\w+)
    | [^/]+/script/\.(draft|trash)-[0-9a-f]{16}
    | \.[^/]+\.(cloning|removing)""",
    re.X,
)
_ABANDONED_AFTER_SECONDS = 3600


def clear_leftovers(home: Home, *, dry_run: bool) -> dict[str, int]:
    """Delete what no running command is using. Returns the size of each thing, by its path."""
    cleared = clear_registered_drafts(home.drafts, dry_run=dry_run)
    unused = list(_scratch_of_killed_runs(home))
    for folder in _folders(home):
        cleared.update(clear_drafts(folder, dry_run=dry_run))
        paths = (f"{folder}/{name}" for name in list_folder(folder))
        unused += [path for path in paths if _is_abandoned(home, path)]
    for path in unused:
        with contextlib.suppress(PermissionError):  # Its owner's `prune` will.
            size = tree_size(path)
            if not dry_run:
                remove_tree(path)
            cleared[path] = size
    if not dry_run:
        _delete_idle_locks(home)
    return cleared


def _folders(home: Home) -> Iterator[str]:
    """List the folders in which a command may have left an unregistered temporary file."""
    yield from (tempfile.gettempdir(), os.getcwd(), home.root, home.local)
    yield from (f"{home.cache}/{name}" for name in list_folder(home.cache))
    for repo in load_repos(home):
        yield from () if repo.builtin else (repo.path, repo.scripts_path)
    for name in _OWN_FOLDERS:
        for folder, subfolders, _ in os.walk(f"{home.local}/{name}"):
            subfolders[:] = [
                sub for sub in subfolders if sub != "scratch" and not sub.startswith(DRAFT_PREFIX)
            ]
            yield folder


def _is_abandoned(home: Home, path: str) -> bool:
    if not _UNLOCKED.fullmatch(path.removeprefix(f"{home.root}/")):
        return False
    recently = time.time() - _ABANDONED_AFTER_SECONDS
    return all(status.st_mtime < recently for _, status in walk(path))


def _scratch_of_killed_runs(home: Home) -> Iterator[str]:
    for scratch in Path(home.runs).glob("*/scratch"):
        if was_killed(scratch.parent):
            yield str(scratch)


def _delete_idle_locks(home: Home) -> None:
    """Delete the locks of builds and renewals that were killed, unless a folder waits to resume."""
    uids = {name.rpartition("_")[2] for name in list_folder(home.cache)}
    for name in list_folder(home.locks):
        lock = FileLock(f"{home.locks}/{name}")
        with contextlib.suppress(PermissionError):
            if name.startswith(("build-", "renew-")) and lock.try_acquire():
                lock.release(delete=lock.note[:8] not in uids)
