"""All that a reader sees through a path, links included."""

from __future__ import annotations

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator


def reachable(path: str, skipped: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yield `path` and all under it in a fixed order, each with the status of what it leads to.

    A folder that several links lead to is listed once. `skipped` holds names and whole paths.
    """
    listed = set()
    pending = [path]
    while pending:
        current = pending.pop()
        try:
            status = os.stat(current)
            yield current, status
            if stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in listed:
                listed.add((status.st_dev, status.st_ino))
                names = (name for name in os.listdir(current) if name not in skipped)
                items = (f"{current}/{name}" for name in sorted(names, reverse=True))
                pending += [item for item in items if item not in skipped]
        except (OSError, ValueError):
            continue  # A reader sees nothing through a broken link or a closed folder.


def reachable_files(path: str, skipped: Container[str] = ()) -> list[tuple[str, os.stat_result]]:
    return [item for item in reachable(path, skipped) if not stat.S_ISDIR(item[1].st_mode)]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
