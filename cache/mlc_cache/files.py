"""Writing, flushing and removing files so that an interruption leaves no half-written one."""

from __future__ import annotations

import errno
import fcntl
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    StrPath = str | os.PathLike[str]

DRAFT_PREFIX = ".mlc-draft-"  # See `drafts` for the form.
DRAFT_CONTENT = ".new"
# Beyond this many files, flushing their whole file system once is quicker than flushing each.
MAX_SINGLE_FLUSHES = 200
_CHUNK_BYTES = 65536
_SHARED_FOLDER = stat.S_ISGID | stat.S_IWGRP
_cleared_folders: set[str] = set()


def write_atomic(path: StrPath, content: str | bytes, *, durable: bool = False) -> None:
    """Replace `path` in one step, making its folder if need be. `durable` also flushes it."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    folder = os.path.dirname(path) or "."
    try:
        draft, fd = create_draft_file(folder)
        try:
            write_all(fd, data)
            if durable:
                os.fsync(fd)
            os.replace(draft, path)
        except BaseException:
            remove_file(draft)
            raise
        finally:
            os.close(fd)
        if durable:
            flush(folder)
    except OSError as failure:
        failure.filename, failure.filename2 = os.fspath(path), None
        raise


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def create_draft_file(folder: str, mode: int = 0o666) -> tuple[str, int]:
    """Create a hidden file, locked to show that it is in use. Returns its path and descriptor.

    The first call for a folder also deletes the drafts that killed processes left there.
    """
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    elif folder not in _cleared_folders:
        clear_drafts(folder)
    _cleared_folders.add(folder)
    while True:
        path = f"{folder}/{DRAFT_PREFIX}{os.urandom(6).hex()}"
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
        except OSError:
            return path, fd  # This file system has no locks, so nobody can clear the file either.
        if os.path.lexists(path):  # Otherwise it was cleared before we had locked it.
            return path, fd
        os.close(fd)


def clear_drafts(folder: str, *, dry_run: bool = False) -> dict[str, int]:
    """Delete the abandoned drafts in a folder. Returns the size of each, by its path."""
    cleared = {}
    for name in list_folder(folder):
        if name.startswith(DRAFT_PREFIX) and not name.endswith(DRAFT_CONTENT):
            try:
                cleared[f"{folder}/{name}"] = _clear_draft(f"{folder}/{name}", dry_run)
            except OSError:
                continue  # It is in use, gone, or not ours to delete.
    return cleared


def _clear_draft(lock: str, dry_run: bool) -> int:
    fd = os.open(lock, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        is_public = os.stat(os.path.dirname(lock)).st_mode & stat.S_ISVTX
        if is_public and os.fstat(fd).st_uid != os.geteuid():
            raise PermissionError(lock)
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        size = os.lstat(lock).st_size + tree_size(lock + DRAFT_CONTENT)
        if not dry_run:
            remove_tree(lock + DRAFT_CONTENT)
            remove_file(lock)
        return size
    finally:
        os.close(fd)


def list_folder(folder: StrPath) -> list[str]:
    """The names in a folder; none if it is gone or cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def exists(path: str) -> bool:
    """As `os.path.exists`, at a fifth of its cost for a file that is absent."""
    return os.access(path, os.F_OK)


def read_bytes(path: str) -> bytes:
    """Read a small file, in half the time that a file object takes."""
    fd = os.open(path, os.O_RDONLY)
    try:
        chunks = []
        while chunk := os.read(fd, _CHUNK_BYTES):
            chunks.append(chunk)
        return b"".join(chunks)
    except OSError as failure:
        failure.filename = path
        raise
    finally:
        os.close(fd)


def walk(path: StrPath) -> Iterator[tuple[str, os.stat_result]]:
    """`path` and all under it, each with its `lstat`. What vanishes meanwhile is passed over.

    A folder comes before it is listed, so the caller can still make it readable.
    """
    pending = [os.fspath(path)]
    while pending:
        current = pending.pop()
        try:
            status = os.lstat(current)
        except OSError:
            continue
        yield current, status
        if stat.S_ISDIR(status.st_mode):
            pending += [f"{current}/{name}" for name in list_folder(current)]


def tree_size(path: str) -> int:
    """Bytes in the files at or under `path`. Links are not followed."""
    return sum(status.st_size for _, status in walk(path) if not stat.S_ISDIR(status.st_mode))


def flush(path: StrPath) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, PermissionError):
        return
    try:
        os.fsync(fd)
    except OSError as failure:
        if failure.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot.
            failure.filename = os.fspath(path)
            raise
    finally:
        os.close(fd)


def flush_tree(path: StrPath) -> None:
    """Flush every file and folder at or under `path`, and the folder that holds it."""
    flush_all([os.path.dirname(os.path.abspath(path)), *(item for item, _ in walk(path))])


def flush_all(paths: Iterable[str]) -> None:
    """Flush those of these paths that are files or folders."""
    by_device: dict[int, list[str]] = {}
    for path in paths:
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            by_device.setdefault(status.st_dev, []).append(path)
    for group in by_device.values():
        readable = next((path for path in group if os.access(path, os.R_OK)), None)
        if readable and len(group) > MAX_SINGLE_FLUSHES:
            _flush_file_system(readable)
        else:
            for path in reversed(group):
                flush(path)


def _flush_file_system(path: StrPath) -> None:
    import ctypes

    library = ctypes.CDLL(None, use_errno=True)
    if not hasattr(library, "syncfs"):
        return os.sync()
    fd = os.open(path, os.O_RDONLY)
    try:
        if library.syncfs(fd):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), os.fspath(path))
    finally:
        os.close(fd)


def is_group_folder(path: StrPath) -> bool:
    """Whether a folder is set up for a group to share: setgid, and writable by the group."""
    return os.stat(path).st_mode & _SHARED_FOLDER == _SHARED_FOLDER


def share_with_group(path: StrPath) -> None:
    """If `path` lies in a group's folder, give the group the owner's rights.

    Archives, `cp -a` and `mkdtemp` ignore the umask, and would keep other members out.
    """
    parent = os.path.dirname(os.path.abspath(path))
    if not is_group_folder(parent):
        return
    group = os.stat(parent).st_gid
    for item, status in walk(path):
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            wanted = mode | stat.S_IRWXU | stat.S_IRWXG | stat.S_ISGID
        else:
            wanted = mode | (mode & stat.S_IRWXU) >> 3
        if not stat.S_ISLNK(status.st_mode):
            try:
                if status.st_gid != group:
                    os.chown(item, -1, group)
                if wanted != mode:
                    os.chmod(item, wanted)
            except (FileNotFoundError, PermissionError):
                continue  # Only its owner can change it.


def remove_file(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return


def remove_tree(path: str) -> None:
    """Delete a file or a folder, read-only subfolders included. Others may be deleting it too."""
    import shutil

    if os.path.islink(path) or not os.path.isdir(path):
        return remove_file(path)
    shutil.rmtree(path, ignore_errors=True)
    for item, status in walk(path):
        is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
        if is_ours and status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(item, status.st_mode | stat.S_IRWXU)
    while os.path.lexists(path):
        try:
            shutil.rmtree(path)
        except FileNotFoundError:
            continue
