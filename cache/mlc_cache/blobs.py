"""Downloads, kept once and read-only under their SHA-256. Entries hold hard links to them.

sha256/HEX       the content
names/DIGEST     which content a URL or another kind of checksum stands for, and the format
partial/DIGEST   a download in progress, with its `.source` and `.lock` beside it
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import time

from mlc_cache.checksums import file_checksums, parse_checksum
from mlc_cache.drafts import Draft
from mlc_cache.errors import CacheError
from mlc_cache.files import flush, list_folder, read_bytes, remove_file, write_atomic
from mlc_cache.urls import check_url, local_path, public_url, without_user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from io import FileIO

FORMAT = 1


class Blob:
    def __init__(self, path: str) -> None:
        self.path = path
        self.sha256 = os.path.basename(path)
        self.size = os.path.getsize(path)


class BlobStore:
    def __init__(self, root: str) -> None:
        self.root = os.fspath(root)
        self.draft_registry = f"{os.path.dirname(self.root)}/drafts"

    def find(self, urls: list[str], checksum: str = "") -> Blob | None:
        """The stored content with this checksum or, when none is stated, from one of these URLs."""
        checksum = parse_checksum(checksum)
        if checksum.startswith("sha256:"):
            sha256: str | None = checksum.removeprefix("sha256:")
        else:
            names = [_digest(checksum)] if checksum else [_url_names(url)[0] for url in urls]
            sha256 = next(filter(None, map(self._look_up, names)), None)
        if not sha256 or not self._is_intact(sha256):
            return None
        return Blob(self._path(sha256))

    def fetch(
        self,
        urls: list[str],
        checksum: str = "",
        *,
        name: str = "",
        size: int | None = None,
        headers: Mapping[str, str] | None = None,
        on_progress: Callable[[int, int | None], None] | None = None,
        on_wait: Callable[[str], None] | None = None,
        network: Mapping[str, str] | None = None,
        refresh: bool = False,
    ) -> Blob:
        """The content of the first of these mirrors that has it, downloaded unless it is stored.

        `name` is what the file will be called, and `size` is an estimate. `headers` go to the first
        mirror's host alone. `network` takes pip's `cert`, `client-cert`, `proxy`, `trusted-host`
        and `timeout`. `refresh` asks again for a URL that has no checksum. `on_progress` is also
        called during waits, so raising from it cancels.
        """
        from mlc_cache.download import Download

        if not urls:
            raise CacheError("a download has no URL", hint="give one with `--url`")
        for url in urls:
            check_url(url)
        checksum = parse_checksum(checksum)
        reuse = bool(checksum) or not refresh
        if reuse and (blob := self.find(urls, checksum)):
            return blob
        partial = f"{self.root}/partial/{_digest(checksum or without_user(urls[0]))}"
        download = Download(partial, name, checksum, size, on_progress, on_wait, network)
        with _wait_for_lock(partial, public_url(urls[0]), download.pause):
            if reuse and (blob := self.find(urls, checksum)):
                return blob
            sha256 = download.run(urls, headers or {})
            names = [alias for mirror in urls for alias in _url_names(mirror)]
            return self.adopt(partial, sha256, [*names, _digest(checksum)] if checksum else names)

    def adopt(self, file: str, sha256: str, names: list[str]) -> Blob:
        """Move in a file on the store's file system, whose digest the caller has computed."""
        path = self._path(sha256)
        if self._is_intact(sha256):
            os.unlink(file)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _protect(file, sha256)
            flush(file)
            os.replace(file, path)
            flush(os.path.dirname(path))
            flush(self.root)
        record = json.dumps({"format": FORMAT, "sha256": sha256})
        for name in names:
            write_atomic(f"{self.root}/names/{name}", record, durable=True)
        return Blob(path)

    def link(self, blob: Blob, destination: str) -> None:
        """Put the blob at `destination`: a hard link, or a copy where none can be made."""
        if os.path.exists(destination) and os.path.samefile(blob.path, destination):
            return
        folder = os.path.dirname(os.path.abspath(destination))
        try:
            with Draft(folder, self.draft_registry) as draft:
                try:
                    os.link(blob.path, draft)
                except OSError:
                    import shutil

                    shutil.copy2(blob.path, draft)
                    flush(draft)
                os.replace(draft, destination)
        except OSError as failure:
            raise CacheError(
                f"cannot write `{destination}`: {failure.strerror}",
                hint="free some space there, or choose another place",
            ) from failure

    def restore_link(self, sha256: str, path: str) -> None:
        """Make `path` a link to the blob again, if it is a copy of it, as `cp -r` leaves."""
        blob = self.find([], f"sha256:{sha256}")
        if not blob or os.path.samefile(blob.path, path):
            return
        ours, theirs = os.stat(blob.path), os.stat(path)
        can_link = ours.st_dev == theirs.st_dev and os.geteuid() in (0, ours.st_uid)
        if can_link and _has_content(path, sha256):
            self.link(blob, path)

    def size_of(self, sha256: str) -> int | None:
        path = self._path(sha256)
        return os.path.getsize(path) if os.path.exists(path) else None

    def names(self) -> dict[str, list[str]]:
        """For each SHA-256, the opaque names by which `find` reaches it."""
        names: dict[str, list[str]] = {}
        for name in self._list("names"):
            if sha256 := self._look_up(name):
                names.setdefault(sha256, []).append(name)
        return names

    def blobs(self) -> list[Blob]:
        return [blob for blob, _ in self._with_statuses()]

    def unreferenced(
        self, named: Collection[str] = (), links_to_delete: Mapping[int, int] | None = None
    ) -> list[Blob]:
        """The blobs that nothing links to, and whose SHA-256 is not among those `named`.

        `links_to_delete` counts, by inode, links that are about to be deleted.
        """
        return [
            blob
            for blob, status in self._with_statuses()
            if status.st_nlink - (links_to_delete or {}).get(status.st_ino, 0) == 1
            and blob.sha256 not in named
        ]

    def _with_statuses(self) -> list[tuple[Blob, os.stat_result]]:
        found = []
        for path in map(self._path, self._list("sha256")):
            with contextlib.suppress(FileNotFoundError):  # Another `prune` has just dropped it.
                found.append((Blob(path), os.stat(path)))
        return found

    def drop(self, blobs: list[Blob]) -> int:
        """Delete these blobs and their names. Returns the sum of their sizes."""
        names = self.names()
        for blob in blobs:
            for name in names.get(blob.sha256, ()):
                remove_file(f"{self.root}/names/{name}")
            remove_file(blob.path)
        return sum(blob.size for blob in blobs)

    def drop_partials(self, *, dry_run: bool = False) -> int:
        """Delete the unfinished downloads that nobody is working on. Returns their bytes."""
        freed = 0
        for name in {name.partition(".")[0] for name in list_folder(f"{self.root}/partial")} - {""}:
            partial = f"{self.root}/partial/{name}"
            with _open_lock(partial) as lock:
                if _try_lock(lock) and _is_current(lock):
                    freed += os.path.getsize(partial) if os.path.exists(partial) else 0
                    for suffix in () if dry_run else ("", ".source", ".lock"):
                        remove_file(partial + suffix)
        return freed

    def _path(self, sha256: str) -> str:
        return f"{self.root}/sha256/{sha256}"

    def _list(self, area: str) -> list[str]:
        return sorted(name for name in list_folder(f"{self.root}/{area}") if "." not in name)

    def _look_up(self, name: str) -> str | None:
        """The SHA-256 that a name stands for. None if its record is missing or damaged."""
        try:
            record = json.loads(read_bytes(f"{self.root}/names/{name}"))
            if record["format"] <= FORMAT:
                return parse_checksum(f"sha256:{record['sha256']}").removeprefix("sha256:")
        except (FileNotFoundError, ValueError, LookupError, TypeError, CacheError):
            return None
        raise CacheError(
            f"the downloads in `{self.root}` were stored by a newer mlcrun",
            hint="upgrade mlcrun, or set MLC_REPOS to another folder",
        )

    def _is_intact(self, sha256: str) -> bool:
        """Whether the blob is there and unchanged. One whose date has changed is hashed again."""
        path = self._path(sha256)
        try:
            if os.stat(path).st_mtime == _content_date(sha256):
                return True
            if file_checksums(path, "sha256")["sha256"] != sha256:
                return False
            _protect(path, sha256)
        except FileNotFoundError:
            return False
        except (
            PermissionError
        ):  # Another user's blob: it is intact, but only they can set its date.
            return os.access(path, os.R_OK)
        return True


def _content_date(sha256: str) -> int:
    """Derive a modification time from the content. Any later write changes it, and is noticed."""
    return 1_000_000_000 + int(sha256[:7], 16)


def _has_content(path: str, sha256: str) -> bool:
    has_content_date = os.stat(path).st_mtime == _content_date(sha256)
    return has_content_date or file_checksums(path, "sha256")["sha256"] == sha256


def _protect(path: str, sha256: str) -> None:
    """Make a blob read-only, and give it the date by which `_is_intact` recognises it."""
    os.chmod(path, 0o444)
    os.utime(path, (time.time(), _content_date(sha256)))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _url_names(url: str) -> list[str]:
    """List the names to store a URL under. For a local file, the first includes size and time."""
    names = [_digest(without_user(url))]
    if (path := local_path(url)) and os.path.isfile(path):
        status = os.stat(path)
        names.insert(0, _digest(f"{url} {status.st_size} {status.st_mtime_ns}"))
    return names


def _open_lock(partial: str) -> FileIO:
    os.makedirs(os.path.dirname(partial), exist_ok=True)
    return open(f"{partial}.lock", "a+b", buffering=0)


def _try_lock(lock: FileIO) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_current(lock: FileIO) -> bool:
    """Whether the lock's file still exists. `prune` may have deleted it since it was opened."""
    return os.fstat(lock.fileno()).st_nlink > 0


def _wait_for_lock(partial: str, url: str, pause: Callable[[float, str], None]) -> FileIO:
    """Lock one download, and return the lock's open file. Closing it releases the lock."""
    lock = _open_lock(partial)
    try:
        if not _try_lock(lock):
            holder = os.pread(lock.fileno(), 1000, 0).decode() or "another process"
            pause(0, f"waiting for {holder}, which is downloading {url}")
            while not _try_lock(lock):
                pause(0.1, "")
        if not _is_current(lock):
            lock.close()
            return _wait_for_lock(partial, url, pause)
        lock.truncate(0)
        lock.write(f"process {os.getpid()} on {os.uname().nodename}".encode())
    except BaseException:
        lock.close()
        raise
    return lock
