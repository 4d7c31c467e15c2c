"""The folders under `$MLC_REPOS`, and the places where that home has been."""

from __future__ import annotations

import os
from binascii import crc32

from mlc.resolve.values import map_text
from mlc_cache import quick_json as json
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLACES_FORMAT = 1


class Home:
    def __init__(self, root: str) -> None:
        self.root = os.path.abspath(os.path.expanduser(root))
        self.local = f"{self.root}/local"
        self.cache = f"{self.local}/cache"
        self.blobs = f"{self.local}/blobs"
        self.drafts = f"{self.local}/drafts"
        self.imported = f"{self.local}/imported"
        self.index = f"{self.local}/index"
        self.locks = f"{self.local}/locks"
        self.pins = f"{self.local}/pins"
        self.results = f"{self.local}/results"
        self.runs = f"{self.local}/runs"
        self.staged = f"{self.local}/staged"
        self._places: tuple[list[str], list[int]] | None = None

    @classmethod
    def current(cls) -> Home:
        return cls(os.environ.get("MLC_REPOS") or "~/MLC/repos")

    def is_settled(self) -> bool:
        """Whether the home is where it was. If not, `run.caching.moved_home` repairs it."""
        roots, identity = self._read_places()
        return self.root in roots and identity == self._identity()

    @property
    def former_roots(self) -> list[str]:
        return [root for root in self._read_places()[0] if root != self.root]

    def under_first_root(self, value: Any) -> Any:
        """Rewrite the paths in `value` to the home's first location, so keys survive a move."""
        first = next(iter(self._read_places()[0]), self.root)
        if first == self.root:
            return value
        return map_text(value, lambda text: text.replace(f"{self.root}/", f"{first}/"))

    def to_present_root(self, value: Any) -> Any:
        """Rewrite the paths in `value` from the home's former locations to the present one."""
        return map_text(value, self._moved) if self.former_roots else value

    def _moved(self, text: str) -> str:
        if not any(root in text for root in self.former_roots):
            return text
        import re

        def move(found: re.Match[str]) -> str:
            moved = f"{self.root}/{found[1]}"
            return moved if os.path.lexists(moved) else found[0]

        roots = sorted([self.root, *self.former_roots], key=len, reverse=True)
        # A root may end a longer path, but it may also follow an option, as in `-I/home/…`.
        start = r"(?:(?<![\w./-])|(?<=-[A-Za-z])|(?<=://))"
        return re.sub(rf"{start}(?:{'|'.join(map(re.escape, roots))})/([\w.@+-]+)", move, text)

    def add_places(self, roots: list[str]) -> None:
        """Add these roots, and the present one, to those that are known."""
        known, identity = self._read_places()
        self._places = list(dict.fromkeys([*known, *roots, self.root])), identity

    def save_places(self) -> None:
        """Record that the home is settled here."""
        self.add_places([])
        roots, identity = self._places = self._read_places()[0], self._identity()
        content = {"format": PLACES_FORMAT, "roots": roots, "identity": identity}
        try:
            write_atomic(f"{self.local}/places.json", json.dumps(content), durable=len(roots) > 1)
        except OSError:
            return  # A full or read-only home is only looked at again next time.

    def _read_places(self) -> tuple[list[str], list[int]]:
        """Return the home's locations, oldest first, and its identity at the last repair."""
        if self._places is None:
            try:
                stored = json.loads(read_bytes(f"{self.local}/places.json"))
                self._places = list(map(str, stored["roots"])), stored["identity"]
            except (OSError, ValueError, LookupError, TypeError):
                self._places = [], []
        return self._places

    def _identity(self) -> list[int]:
        """Numbers that differ after a move or a copy, but not through a link to the home."""
        try:
            marker = os.stat(f"{self.local}/meta.yaml")
        except OSError:
            return []
        return [marker.st_ino, marker.st_ctime_ns, crc32(os.fsencode(os.path.realpath(self.root)))]
