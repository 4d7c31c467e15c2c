"""Unpacking tar, zip and compressed files without ever writing outside the chosen folder.

tarfile's own filters are missing from early Python 3.10 and 3.11, and zipfile drops permission
bits and links, so both only read here. Files are written to a fresh folder that holds no symbolic
link until the last of them is in place, and are moved to their destination once all are whole.
"""

from __future__ import annotations

import os
import shutil
import stat
import time
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from mlc_cache.drafts import Draft
from mlc_cache.errors import CacheError
from mlc_cache.files import flush, flush_tree, is_group_folder, share_with_group
from mlc_cache.tar_files import DAMAGE_ERRORS, decompressed, is_tar, tar_members
from mlc_cache.zip_names import member_name

MAX_MEMBERS = 5_000_000
MAX_DEPTH = 200
CHUNK = 1 << 20


def extract(
    archive: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    name: str = "",
    strip: int = 0,
    on_progress: Callable[[int], None] | None = None,
    registry: str = "",
) -> list[str]:
    """Unpack `archive` into `folder` and return the names at its top level.

    The format is told from the content. A compressed single file is written as `name`, by default
    the archive's name less its suffix. `strip` drops that many leading folders from each member, as
    tar's `--strip-components` does. `on_progress` is given how much of the archive is read.
    `registry` is as for a `Draft`. The files are on the disk when this returns.
    """
    archive, folder = Path(archive), Path(folder)
    try:
        with Draft(folder, registry) as draft, archive.open("rb") as file:
            os.mkdir(draft)
            tree = _Tree(archive, Path(draft), lambda: on_progress and on_progress(file.tell()))
            _unpack(file, tree, name or archive.stem, strip)
            tree.make_links()
            share_with_group(draft)
            names = sorted(os.listdir(draft))
            flush_tree(draft)
            moves = _moves(Path(draft), folder)
            for source, target in moves:
                os.replace(source, target)
            for changed in {folder.parent, *(target.parent for _, target in moves)}:
                flush(changed)
            return names
    except (*DAMAGE_ERRORS, OSError) as failure:
        if isinstance(failure, OSError) and failure.errno:
            raise CacheError(
                f"cannot extract `{archive}` into `{folder}`: {failure.strerror}",
                hint="check both paths, their permissions and the free space",
            ) from failure
        raise CacheError(
            f"`{archive}` is damaged or cut short: {failure}",
            hint="fetch it again; with a checksum, a bad copy is caught as it arrives",
        ) from failure


class _Tree:
    """The fresh folder that an archive's members are written to."""

    def __init__(self, archive: Path, root: Path, tick: Callable[[], object]) -> None:
        self.archive = archive
        self._root = root.resolve()
        self._report_progress = tick
        self._links: dict[str, str] = {}
        self._members = 0
        self._free_bytes = shutil.disk_usage(root).free

    def add_folder(self, name: str, mode: int) -> None:
        path = self._checked_path(name)
        path.mkdir(exist_ok=True)
        # A group's folder stays open to it, so that any member can clear what a kill leaves.
        if not is_group_folder(path):
            path.chmod(mode & 0o755 | 0o700)

    def add_file(self, name: str, content: IO[bytes], mode: int, mtime: float, size: int) -> None:
        self._free_bytes -= size
        if self._free_bytes < 0:
            raise CacheError(
                f"`{self.archive}` unpacks to more than the free space in `{self._root.parent}`",
                hint="free some space (`mlc prune cache`), or extract to a larger disk with `--to`",
            )
        path = self._checked_path(name)
        path.unlink(missing_ok=True)
        with path.open("xb") as file:
            while chunk := content.read(CHUNK):
                file.write(chunk)
                self._report_progress()
        # Like tar for an ordinary user: no set-id bits, and not writable by others.
        path.chmod(mode & 0o755 | 0o400)
        if 0 < mtime < 1 << 33:
            os.utime(path, (mtime, mtime))

    def add_hard_link(self, name: str, target: str) -> None:
        source, path = self._checked_path(target), self._checked_path(name)
        if not source.is_file():
            raise self.refusal(name, f"is a hard link to `{target}`, which is no file before it")
        if path != source:
            path.unlink(missing_ok=True)
            os.link(source, path)

    def add_symbolic_link(self, name: str, target: str) -> None:
        if self._checked_path(name) == self._root or "\0" in target or not target:
            raise self.refusal(name, "is a malformed link")
        self._links[name] = target

    def make_links(self) -> None:
        # Every link's parent is a real folder by now, so no link can be made through another.
        for name, target in self._links.items():
            if os.path.lexists(self._root / name):
                raise self.refusal(name, "is both a link and a file or folder")
            (self._root / name).symlink_to(target)
        for name, target in self._links.items():
            end = Path(os.path.realpath(self._root / name))
            if os.path.isabs(target) or not end.is_relative_to(self._root):
                raise self.refusal(name, f"is a link to `{target}`, outside the folder")

    def refusal(self, name: str, reason: str) -> CacheError:
        return CacheError(
            f"refusing to extract `{self.archive}`: its member {name[:200]!r} {reason}",
            hint="nothing was extracted; if you trust the archive, unpack it yourself",
        )

    def _checked_path(self, name: str) -> Path:
        self._members += 1
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in name.replace("\\", "/").split("/") or "\0" in name:
            raise self.refusal(name, "would land outside the folder")
        if len(relative.parts) > MAX_DEPTH:
            raise self.refusal(name, f"is more than {MAX_DEPTH} folders deep")
        if self._members > MAX_MEMBERS:
            raise self.refusal(name, f"is past the limit of {MAX_MEMBERS:,} members")
        path = self._root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _unpack(file: IO[bytes], tree: _Tree, name: str, strip: int) -> None:
    head, stream = os.pread(file.fileno(), 8, 0), decompressed(file)
    if is_tar(stream):
        _unpack_tar(stream, tree, strip, check_first=stream is file)
    elif stream is not file:
        tree.add_file(name, stream, 0o644, 0, size=0)
    elif head.startswith(b"PK"):
        _unpack_zip(file, tree, strip)
    else:
        raise CacheError(
            f"`{tree.archive}` is not a tar, zip, gzip, bzip2 or xz file; it starts with {head!r}",
            hint="check that it is the file you meant; unpack other formats yourself",
        )


def _unpack_tar(stream: IO[bytes], tree: _Tree, strip: int, *, check_first: bool) -> None:
    for member, content in tar_members(stream, check_first=check_first):
        if (name := _stripped(member.name, strip)) is None:
            continue
        if member.isdir():
            tree.add_folder(name, member.mode)
        elif member.issym():
            tree.add_symbolic_link(name, member.linkname)
        elif member.islnk():
            tree.add_hard_link(name, _stripped(member.linkname, strip) or ".")
        elif content:
            tree.add_file(name, content, member.mode, member.mtime, member.size)
        else:
            raise tree.refusal(member.name, "is a device or a pipe")


def _unpack_zip(file: IO[bytes], tree: _Tree, strip: int) -> None:
    with zipfile.ZipFile(file) as zipped:
        for member in zipped.infolist():
            whole_name, mode = member_name(member), member.external_attr >> 16
            if (name := _stripped(whole_name, strip)) is None:
                continue
            if whole_name.endswith("/"):
                tree.add_folder(name, mode or 0o755)
                continue
            try:
                content = zipped.open(member)
            except RuntimeError as failure:
                raise tree.refusal(name, "is encrypted or packed by an unknown method") from failure
            with content:
                if stat.S_ISLNK(mode):
                    tree.add_symbolic_link(name, os.fsdecode(content.read(4096)))
                else:
                    mtime = time.mktime((*member.date_time, 0, 0, -1))
                    tree.add_file(name, content, mode or 0o644, mtime, member.file_size)


def _stripped(name: str, strip: int) -> str | None:
    """The name less `strip` leading folders, or None if nothing is left of it."""
    if not strip:
        return name
    return "/".join(PurePosixPath(name).parts[strip:]) or None


def _moves(draft: Path, folder: Path) -> list[tuple[Path, Path]]:
    """The renames that merge `draft` into `folder`, never through a link that is already there."""
    moves = []
    for source in draft.iterdir():
        target = folder / source.name
        if _is_folder(source) and _is_folder(target):
            moves += _moves(source, target)
        elif os.path.lexists(target) and (_is_folder(source) or _is_folder(target)):
            raise CacheError(
                f"`{target}` is in the way of the archive's own `{source.name}`",
                hint="nothing was extracted; move it aside or choose another folder",
            )
        else:
            moves.append((source, target))
    return moves


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
