"""Downloads, kept once and read-only under their SHA-256. Entries hold hard links to them.

sha256/HEX       the content
names/DIGEST     which content a URL or another kind of checksum stands for, and the format
partial/DIGEST   a download in progress, with its `.source` and `.lock` beside it
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import time

from mlc_cache.checksums import file_checksums, parse_checksum
from mlc_cache.errors import CacheError
from mlc_cache.files import read_bytes, remove_file, write_atomic
from mlc_cache.urls import check_url, local_path, public_url, without_user

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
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
        size: int | None = None,
        headers: Mapping[str, str] | None = None,
        on_progress: Callable[[int, int | None], None] | None = None,
        on_wait: Callable[[str], None] | None = None,
        network: Mapping[str, str] | None = None,
        refresh: bool = False,
    ) -> Blob:
        """The content of the first of these mirrors that has it, downloaded unless it is stored.

        `size` is an estimate. `headers` go to the first mirror's host alone. `network` takes pip's
        `cert`, `client-cert`, `proxy`, `trusted-host` and `timeout`. `refresh` asks again for a URL
        that has no checksum. `on_progress` is also called during waits, so raising from it cancels.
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
        download = Download(partial, checksum, size, on_progress, on_wait, network)
        with _wait_for_lock(partial, public_url(urls[0]), download.pause):
            if reuse and (blob := self.find(urls, checksum)):
                return blob
            sha256 = download.run(urls, headers or {})
            names = [name for mirror in urls for name in _url_names(mirror)]
            return self.adopt(partial, sha256, [*names, _digest(checksum)] if checksum else names)

    def adopt(self, file: str, sha256: str, names: list[str]) -> Blob:
        """Move in a file on the store's file system, whose digest the caller has computed."""
        path = self._path(sha256)
        if self._is_intact(sha256):
            os.unlink(file)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _seal(file, sha256)
            os.replace(file, path)
        record = json.dumps({"format": FORMAT, "sha256": sha256})
        for name in names:
            write_atomic(f"{self.root}/names/{name}", record)
        return Blob(path)

    def link(self, blob: Blob, destination: str) -> None:
        """Put the blob at `destination`: a hard link, or a copy where none can be made."""
        if os.path.exists(destination) and os.path.samefile(blob.path, destination):
            return
        folder = os.path.dirname(os.path.abspath(destination))
        draft = f"{folder}/.link-{os.urandom(4).hex()}"
        try:
            os.makedirs(folder, exist_ok=True)
            try:
                os.link(blob.path, draft)
            except OSError:
                import shutil

                shutil.copy2(blob.path, draft)
            os.replace(draft, destination)
        except OSError as failure:
            raise CacheError(
                f"cannot write `{destination}`: {failure.strerror}",
                hint="free some space there, or choose another place",
            ) from failure
        finally:
            remove_file(draft)

    def names(self) -> dict[str, list[str]]:
        """For each SHA-256, the opaque names by which `find` reaches it."""
        names: dict[str, list[str]] = {}
        for name in self._list("names"):
            if sha256 := self._look_up(name):
                names.setdefault(sha256, []).append(name)
        return names

    def blobs(self) -> list[Blob]:
        return [Blob(self._path(name)) for name in self._list("sha256")]

    def unreferenced(self) -> list[Blob]:
        """The blobs that nothing links to."""
        return [blob for blob in self.blobs() if os.stat(blob.path).st_nlink == 1]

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
        for name in self._list("partial"):
            partial = f"{self.root}/partial/{name}"
            with _open_lock(partial) as lock:
                if _try_lock(lock) and os.path.exists(partial):
                    freed += os.path.getsize(partial)
                    if not dry_run:
                        remove_file(partial)
                        remove_file(f"{partial}.source")
        return freed

    def _path(self, sha256: str) -> str:
        return f"{self.root}/sha256/{sha256}"

    def _list(self, area: str) -> list[str]:
        folder = f"{self.root}/{area}"
        return (
            sorted(n for n in os.listdir(folder) if "." not in n) if os.path.isdir(folder) else []
        )

    def _look_up(self, name: str) -> str | None:
        """A damaged record only costs a download, which writes it again."""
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
        """Root can write through a read-only link, so a blob that was touched is hashed again."""
        path = self._path(sha256)
        try:
            if os.stat(path).st_mtime == _sealed_time(sha256):
                return True
            if file_checksums(path, "sha256")["sha256"] != sha256:
                return False
            _seal(path, sha256)
        except FileNotFoundError:
            return False
        except PermissionError:  # another user's blob: sound, but not ours to seal
            return os.access(path, os.R_OK)
        return True


def _sealed_time(sha256: str) -> int:
    """A date in the past that follows from the content, so that any later write shows."""
    return 1_000_000_000 + int(sha256[:7], 16)


def _seal(path: str, sha256: str) -> None:
    os.chmod(path, 0o444)
    os.utime(path, (time.time(), _sealed_time(sha256)))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _url_names(url: str) -> list[str]:
    """The names of a URL, strictest first: a local file that has changed is another download."""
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


def _wait_for_lock(partial: str, url: str, pause: Callable[[float, str], None]) -> FileIO:
    """The open lock of one download; closing it lets the next process in."""
    lock = _open_lock(partial)
    try:
        if not _try_lock(lock):
            holder = read_bytes(f"{partial}.lock").decode() or "another process"
            pause(0, f"waiting for {holder}, which is downloading {url}")
            while not _try_lock(lock):
                pause(0.1, "")
        lock.truncate(0)
        lock.write(f"process {os.getpid()} on {os.uname().nodename}".encode())
    except BaseException:
        lock.close()
        raise
    return lock
