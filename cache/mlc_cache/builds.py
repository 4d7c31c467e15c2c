"""Building an entry in place, so that no failure or kill leaves one that looks finished."""

from __future__ import annotations

import os
import sys
import time

from mlc_cache.entries import EXPORTS, OUTPUTS, RECORD, Entry, write_exports, write_record
from mlc_cache.files import flush_all, flush_tree, remove_file, share_with_group, walk
from mlc_cache.locks import FileLock
from mlc_cache.store import ASIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mlc_cache.outputs import Outputs
    from mlc_cache.store import Store

# An entry that passes any of these is flushed to disk before it counts.
COSTLY_SECONDS = 1.0
COSTLY_BYTES = 1 << 20
COSTLY_FILES = 100
_FICLONE = 0x40049409


class Build:
    """One build of an entry. Call `lock`, search again, `begin` or `renew`, and then `finish`.

    Steps inherit `descriptors`, so after a kill the next builder waits for their orphans.
    """

    def __init__(self, store: Store, holder: str) -> None:
        self.store = store
        self.holder = holder
        self.path = ""
        self.digest = ""
        self._uid = os.urandom(8).hex()
        self._request: FileLock | None = None
        self._renewal: FileLock | None = None
        self._resumable = False
        self._started = 0.0
        self.started_ns = 0  # by the clock that dates files, which lags behind `time.time`

    def lock(self, digest: str, what: str) -> None:
        self.digest = digest
        lock = FileLock(f"{self.store.locks}/build-{digest}")
        self._request = lock.acquire(lambda holder: self.store.waiting(what, holder, digest))

    @property
    def descriptors(self) -> list[int]:
        return [lock.fd for lock in (self._request, self._renewal) if lock]

    def begin(self, stem: str, *, resume: bool) -> str:
        """Make the folder `STEM_UID8`, or with `resume` take over that of a failed attempt."""
        earlier = self._request.note if self._request else ""
        if earlier and not os.path.exists(f"{self.store.root}/{stem}_{earlier[:8]}/{RECORD}"):
            self._uid = earlier
        name = f"{stem}_{self._uid[:8]}"
        self._resumable, self._started = resume, time.monotonic()
        if self._request:
            self._request.describe(self.holder, self._uid)
        self.store.share(name)
        self.path = f"{self.store.root}/{name}"
        if self._uid == earlier and not resume:
            self.store.discard(self.path)
        os.makedirs(self.path, exist_ok=True)
        return self._start()

    def renew(self, entry: Entry, *, keep_files: bool) -> str:
        """Put `entry` aside, and build at its path, in a copy of it or in an empty folder."""
        store = self.store
        if self._request:
            # We wait next for the runs that use the entry, and they may be waiting for this lock.
            request, self._request = self._request, None
            request.release(delete=not request.note)
        store.exclude_others(entry.name)
        self.path, self._uid, self._started = entry.path, entry.uid, time.monotonic()
        self._renewal = store.renewal_lock(entry.name)
        self._renewal.describe(self.holder)
        store.end_renewal(entry.name)
        store.renewing.add(entry.name)
        aside = f"{store.root}/{ASIDE}{entry.name}"
        # It may have been removed during the wait.
        if present := os.path.isdir(entry.path):
            os.rename(entry.path, aside)
        store.refresh(entry.owner_alias)
        if present and keep_files:
            _copy_payload(aside, entry.path)
        else:
            os.mkdir(entry.path)
        return self._start()

    def _start(self) -> str:
        os.utime(self.path)
        self.started_ns = os.stat(self.path).st_ctime_ns
        return self.path

    def finish(
        self,
        meta: dict[str, Any],
        stored: dict[str, Any],
        list_outputs: Callable[[], Outputs] | None = None,
    ) -> Entry:
        """Flush the entry if it was costly, list its files, and write its record, which ends it."""
        meta["uid"] = self._uid
        meta["mlcrun"]["seconds"] = round(time.monotonic() - self._started, 3)
        share_with_group(self.path)
        details = meta["mlcrun"]
        # A renewal goes on to delete the old entry, so the new one must be safe first.
        costly = self._renewal or details["seconds"] >= COSTLY_SECONDS or details.get("downloads")
        write_exports(self.path, stored)
        outputs = list_outputs() if list_outputs else None
        elsewhere = outputs.paths_elsewhere() if outputs else []
        if durable := bool(costly or _is_large(self.path, elsewhere)):
            flush_tree(self.path)
            flush_all({*elsewhere, *map(os.path.dirname, elsewhere)})
        if outputs:
            outputs.save(durable=durable)
            details["outputs"] = True
        entry = write_record(self.path, meta, stored, durable=durable)
        self.store.remember(entry)
        return entry

    def __enter__(self) -> Build:
        return self

    def __exit__(self, *failure: object) -> None:
        name = os.path.basename(self.path)
        finished = os.path.exists(f"{self.path}/{RECORD}") if self.path else False
        try:
            if self._renewal:
                self.store.end_renewal(name)
                self.store.renewing.discard(name)
                self.store.refresh()
                self.store.uses.admit_others(name)
                self._renewal.release(delete=True)
            elif not finished and os.path.isdir(self.path):
                remove_file(f"{self.path}/{EXPORTS}")
                share_with_group(self.path)
                if not self._resumable or not os.listdir(self.path):
                    self.store.discard(self.path)
        finally:
            if self._request:
                # After a failure, the lock's note tells the next build which folder to use.
                self._request.release(delete=finished or not self._request.note)


def _is_large(folder: str, files_elsewhere: list[str]) -> bool:
    size = 0
    found = (item for path in (folder, *files_elsewhere) for item in walk(path))
    for count, (_, status) in enumerate(found):
        size += status.st_size
        if size >= COSTLY_BYTES or count >= COSTLY_FILES:
            return True
    return False


def _copy_payload(source: str, destination: str) -> None:
    import fcntl
    import shutil

    def clone(original: str, copy: str) -> None:
        if not os.path.isfile(original):
            return
        if sys.platform == "linux":
            try:
                with open(original, "rb") as old, open(copy, "wb") as new:
                    fcntl.ioctl(new, _FICLONE, old.fileno())
                shutil.copystat(original, copy)
                return
            except OSError:
                pass  # This file system cannot share blocks between files.
        try:
            shutil.copy2(original, copy)
        except OSError as failure:
            raise _CopyFailed from failure

    def records(folder: str, names: list[str]) -> list[str]:
        return [RECORD, EXPORTS, OUTPUTS] if folder == source else []

    try:
        shutil.copytree(source, destination, symlinks=True, ignore=records, copy_function=clone)
    except _CopyFailed as stop:
        raise stop.__cause__ or stop from None


class _CopyFailed(Exception):
    """Carries an OSError past `copytree`, which would turn a full disk into a list of strings."""
