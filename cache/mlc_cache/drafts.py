"""Temporary files and folders that can be cleared after their process was killed.

A draft is a hidden file, `.mlc-draft-HEX`, that its process keeps locked, and may have its content
beside it as `.mlc-draft-HEX.new`. One that can be locked has been abandoned.
"""

from __future__ import annotations

import contextlib
import os

from mlc_cache.files import (
    DRAFT_CONTENT,
    clear_drafts,
    create_draft_file,
    list_folder,
    remove_file,
    remove_tree,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Draft:
    """`with Draft(folder) as path` gives an unused path there. What stays at it is deleted.

    A draft outside the home is noted in the folder `registry`, where `prune` looks for it.
    """

    def __init__(self, folder: str | os.PathLike[str], registry: str = "") -> None:
        self._folder = os.path.abspath(folder)
        self._registry = registry

    def __enter__(self) -> str:
        self._lock, self._fd = create_draft_file(self._folder)
        self._note = ""
        if self._registry and not self._folder.startswith(f"{os.path.dirname(self._registry)}/"):
            self._note = f"{self._registry}/{os.path.basename(self._lock).lstrip('.')}"
            with contextlib.suppress(OSError):  # Without the note, a rerun still clears the draft.
                os.makedirs(self._registry, exist_ok=True)
                os.symlink(self._lock, self._note)
        return self._lock + DRAFT_CONTENT

    def __exit__(self, *failure: object) -> None:
        try:
            remove_tree(self._lock + DRAFT_CONTENT)
            remove_file(self._lock)
            if os.path.islink(self._note):
                remove_file(self._note)
        finally:
            os.close(self._fd)


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A private, empty folder in the system's folder for temporary files."""
    import tempfile

    with Draft(tempfile.gettempdir()) as path:
        os.mkdir(path, 0o700)
        yield path


def clear_registered_drafts(registry: str, *, dry_run: bool = False) -> dict[str, int]:
    """As `clear_drafts`, for the folders outside the home in which drafts were noted."""
    cleared = {}
    for name in list_folder(registry):
        with contextlib.suppress(OSError):
            lock = os.readlink(f"{registry}/{name}")
            cleared.update(clear_drafts(os.path.dirname(lock), dry_run=dry_run))
            if not dry_run and not os.path.lexists(lock):
                remove_file(f"{registry}/{name}")
    return cleared
