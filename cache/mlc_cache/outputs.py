"""The list of the files that an entry exports, by which a deleted or overwritten one is noticed.

Under an exported path inside the entry, every file is listed. Under any other path, only the files
that the build wrote are. Paths in the home are stored relative to it, so that it can be moved.
"""

from __future__ import annotations

import os
import stat

from mlc_cache import quick_json as json
from mlc_cache.entries import EXPORTS, OUTPUTS, RECORD
from mlc_cache.files import read_bytes, write_atomic
from mlc_cache.trees import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    # By folder and name: a file's size, time of writing and time of change; for the rest, nothing.
    Table = dict[str, dict[str, list[int]]]

FORMAT = 1
# Merely using a folder rewrites these.
_VOLATILE = ("__pycache__", ".git")
_SIZE, _WRITTEN, _CHANGED = 1, 2, 3  # how much of a file's row is compared
_ALL = 4  # every row counts as different


class Outputs:
    """`in_cache` and `elsewhere` list the files, and `entries` the other entries that hold some."""

    __slots__ = ("_folder", "_home", "_saved_reference_times", "elsewhere", "entries", "in_cache")

    def __init__(self, entry_folder: str, home: str) -> None:
        self._folder = entry_folder
        self._home = home
        self._saved_reference_times: list[int] = []
        self.in_cache: Table = {}
        self.elsewhere: Table = {}
        self.entries: list[str] = []

    @classmethod
    def read(cls, entry_folder: str, home: str) -> Outputs | None:
        """Return an entry's list, or None if it has none that this release can read."""
        outputs = cls(entry_folder, home)
        try:
            stored = json.loads(read_bytes(f"{entry_folder}/{OUTPUTS}"))
            outputs.in_cache, outputs.elsewhere = stored["in_cache"], stored["elsewhere"]
            outputs.entries, outputs._saved_reference_times = stored["entries"], stored["anchor"]
            return outputs if stored["format"] == FORMAT else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, *, durable: bool = False) -> None:
        self._saved_reference_times = self._reference_times()
        content = {"format": FORMAT, "anchor": self._saved_reference_times, "entries": self.entries}
        content.update(in_cache=self.in_cache, elsewhere=self.elsewhere)
        write_atomic(f"{self._folder}/{OUTPUTS}", json.dumps(content), durable=durable)

    def save_if_writable(self) -> None:
        import contextlib

        with contextlib.suppress(OSError):
            self.save()

    def add(self, path: str, since: float) -> None:
        """List an exported path. Outside the entry, files count if changed at `since` or later."""
        cache = os.path.dirname(self._folder)
        self._list(path, [])
        roots = list(dict.fromkeys((path, self._through_links(path))))
        walked = set(roots)
        for root in roots:
            if is_within(root, self._folder):
                written_from = 0.0
            elif root.startswith(f"{cache}/"):
                other = root[len(cache) + 1 :].partition("/")[0]
                if not (anchor := _times(f"{cache}/{other}/{EXPORTS}")):
                    continue
                self.entries = sorted({*self.entries, other})
                written_from = max(since, anchor[1] + 1)
            else:
                written_from = since
            if written_from != float("inf"):
                for item, status in self._walk(root):
                    if status.st_ctime_ns >= written_from:
                        self._list(item, _row(status))
                        if stat.S_ISLNK(status.st_mode):
                            target = self._through_links(item)
                            if self._is_followed(target) and walked.isdisjoint(_up_from(target)):
                                roots.append(target)
                                walked.add(target)

    def keep_listed(self, earlier: Outputs, paths: list[str]) -> None:
        """List again what an earlier build wrote under `paths`, and this one found in place."""
        for folder, rows in earlier.elsewhere.items():
            for name in rows.keys() - self.elsewhere.get(folder, {}).keys():
                item = os.path.join(self._home, folder, name)
                if any(is_within(item, path) for path in paths) and os.path.exists(item):
                    self._list(item, _row(os.lstat(item)))

    def damage_in_cache(self) -> str:
        """Name a listed file in the cache that is gone or was changed, if there is one."""
        # Copying a home, or changing its owner, alters the times of all its files at once.
        now = self._reference_times()
        trusted = (
            _CHANGED
            if now == self._saved_reference_times
            else _WRITTEN
            if now[:1] == self._saved_reference_times[:1]
            else _SIZE
        )
        damage = self._first_damage(self.in_cache, trusted)
        if not damage and trusted != _CHANGED:
            self.accept_changes(deletions=False)
        return damage

    def restore_times(self) -> None:
        """Give the listed files in the home their times back, if `cp -r` has lost them."""
        if self._reference_times()[:1] == self._saved_reference_times[:1]:
            return
        for folder, rows in {**self.in_cache, **self.elsewhere}.items():
            for name, row in () if folder.startswith("/") else rows.items():
                path = os.path.join(self._home, folder, name)
                try:
                    # A download, which is hard-linked, gets its date back only once it is verified.
                    if row and row[2] and os.path.getsize(path) == row[0]:
                        os.utime(path, ns=(row[1], row[1]))
                except OSError:
                    continue

    def paths_elsewhere(self) -> list[str]:
        """The files that the build wrote outside the cache."""
        rows = ((folder, *item) for folder, rows in self.elsewhere.items() for item in rows.items())
        return [os.path.join(self._home, folder, name) for folder, name, row in rows if row]

    def damage_elsewhere(self) -> str:
        return self._first_damage(self.elsewhere, _CHANGED)

    def accept_changes(self, *, deletions: bool) -> None:
        """Update the list to the present state of the files in the cache."""
        changed = self._saved_reference_times != self._reference_times()
        # A change to the whole home, such as a backup by hard links, makes every row out of date.
        for folder, name, path, row in list(
            self._differences(self.in_cache, _ALL if changed else _CHANGED)
        ):
            if os.path.exists(path):
                self.in_cache[folder][name], changed = row and _row(os.lstat(path)), True
            elif deletions:
                del self.in_cache[folder][name]
                changed = True
        if changed:
            self.save_if_writable()

    def _first_damage(self, table: Table, compared: int) -> str:
        for _, _, path, _ in self._differences(table, compared):
            return f"{path} {'was changed' if os.path.exists(path) else 'is gone'}"
        return ""

    def _differences(
        self, table: Table, compared: int
    ) -> Iterator[tuple[str, str, str, list[int]]]:
        for folder, rows in table.items():
            prefix = os.path.join(self._home, folder, "")
            # A copy of the home gives new times to what lies in it beside the cache, too.
            in_home = table is self.elsewhere and not folder.startswith("/")
            length = min(compared, _WRITTEN) if in_home else compared
            for name in rows if length == _ALL else _differing_names(prefix, rows, length):
                yield folder, name, prefix + name, rows[name]

    def _list(self, path: str, row: list[int]) -> None:
        table = self.in_cache if is_within(path, os.path.dirname(self._folder)) else self.elsewhere
        folder, name = os.path.split(path.removeprefix(f"{self._home}/"))
        table.setdefault(folder, {})[name] = row

    def _through_links(self, path: str) -> str:
        """Where an exported link leads, spelled from the home if that is reached by a link too."""
        if not os.path.islink(path):
            return path
        target, home = os.path.realpath(path), os.path.realpath(self._home)
        return self._home + target[len(home) :] if is_within(target, home) else target

    def _is_followed(self, target: str) -> bool:
        """Whether to list a link's target: anything in the entry, or a file outside the home."""
        return is_within(target, self._folder) or (
            os.path.isfile(target) and not is_within(target, self._home)
        )

    def _walk(self, root: str) -> Iterator[tuple[str, os.stat_result]]:
        """The files, folders and unbroken links at or under `root`, except mlcrun's own files."""
        import contextlib

        ours = {self._home, *(f"{self._folder}/{name}" for name in (RECORD, EXPORTS, OUTPUTS))}
        redirected = {_file_identity(descriptor) for descriptor in (1, 2)}
        pending = [root]
        while pending:
            path = pending.pop()
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                if path in ours or (status.st_dev, status.st_ino) in redirected:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    pending += [f"{path}/{n}" for n in os.listdir(path) if n not in _VOLATILE]
                elif not (
                    stat.S_ISREG(status.st_mode) or os.path.isfile(path) or os.path.isdir(path)
                ):
                    continue
                yield path, status

    def _reference_times(self) -> list[int]:
        """Return the times of the exports file. They change only if the whole home was copied."""
        return _times(f"{self._folder}/{EXPORTS}")


def list_outputs(entry_folder: str, home: str, paths: Iterable[tuple[str, float]]) -> Outputs:
    """List exported paths, each given with the time from which a file there is the build's."""
    outputs = Outputs(entry_folder, home)
    walked: list[str] = []
    for path, since in sorted(paths):
        covered = any(is_within(path, folder) for folder in walked) and not os.path.islink(path)
        if not (covered and is_within(path, entry_folder)):
            outputs.add(path, since)
            walked += [path] if is_within(path, entry_folder) else []
    return outputs


def _up_from(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _differing_names(folder: str, rows: dict[str, list[int]], compared: int) -> list[str]:
    """List the files that differ from their rows. `stat` relative to an open folder is faster."""
    try:
        descriptor = os.open(folder, getattr(os, "O_PATH", os.O_RDONLY))
    except OSError:
        return list(rows)
    names = []
    for name, row in rows.items():
        try:
            status = os.stat(name or ".", dir_fd=descriptor)
        except OSError:
            names.append(name)
            continue
        # Each further hard link changes a file's `st_ctime`, though not the file.
        if row and not (
            status.st_size == row[0]
            and (status.st_mtime_ns == row[1] or compared < _WRITTEN)
            and (row[2] in (status.st_ctime_ns, 0) or compared < _CHANGED or status.st_nlink > 1)
        ):
            names.append(name)
    os.close(descriptor)
    return names


def _row(status: os.stat_result) -> list[int]:
    if not stat.S_ISREG(status.st_mode):
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns if status.st_nlink == 1 else 0]


def _times(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_ctime_ns]


def _file_identity(descriptor: int) -> tuple[int, int] | None:
    try:
        status = os.fstat(descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino
