"""Checking, before a hit, that the files which an entry exports are as its build left them."""

from __future__ import annotations

import os

from mlc.resolve.values import strings_in
from mlc.run.caching.sources import is_system_folder
from mlc_cache.outputs import Outputs, list_outputs
from mlc_cache.trees import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.run.frame import Frame
    from mlc.run.session import Session
    from mlc_cache.entries import Entry

_NEVER = float("inf")
_DELIMITERS = "\"' \t\n,;:)]}"


class ExportedFiles:
    """One run's checks. Files in the cache are checked once, and others again after each step."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._damage: dict[str, str] = {}
        self._intact: dict[str, tuple[Outputs, bool]] = {}  # by folder, with whether it is open
        self._checked: dict[Frame, list[Outputs]] = {}  # the lists that each lookup has seen

    def record(self, frame: Frame, folder: str, exports: object, since: float) -> Outputs:
        """List the files under the paths in `exports`. `since` is when the build began, in ns."""
        paths = {p: since if _may_hold_output(frame, p) else _NEVER for p in _paths(frame, exports)}
        outputs = list_outputs(folder, self._session.home.root, paths.items())
        for earlier in self._checked.pop(frame, ()):
            outputs.keep_listed(earlier, list(paths))
        self._damage[folder], self._intact[folder] = "", (outputs, not frame.script.sealed)
        return outputs

    def damage(self, frame: Frame, entry: Entry, exports: object) -> str:
        """Name an exported file that is gone or was changed, if there is one."""
        if not entry.details.get("outputs") and not self._read(entry.path):
            # mlcflow and 0.1.0 kept no list, so the files are taken as they are first found.
            seconds = entry.details.get("seconds")
            since = _NEVER if seconds is None else (entry.finished - seconds) * 1e9
            self.record(frame, entry.path, exports, since).save_if_writable()
        if not (outputs := self._read(entry.path)):
            return "the list of its files is gone"
        self._checked.setdefault(frame, []).append(outputs)
        return self._damage_of(entry.path, not frame.script.sealed, set())

    def accept_changes(self) -> None:
        """Keep what this run's steps did in the entries that they used, such as patch a checkout.

        A sealed script's entry that has lost a file is still built again.
        """
        for folder, (outputs, is_open) in self._intact.items():
            if outputs.in_cache and os.path.isdir(folder):
                outputs.accept_changes(deletions=is_open)

    def _read(self, folder: str) -> Outputs | None:
        if folder in self._intact:
            return self._intact[folder][0]
        home = self._session.home.root
        return self._session.lookups.memoize(
            ("outputs", folder), lambda: Outputs.read(folder, home)
        )

    def _damage_of(self, folder: str, is_open: bool, seen: set[str]) -> str:
        session = self._session
        if folder in seen or not (outputs := self._read(folder)):
            return ""
        seen.add(folder)
        if folder not in self._damage:
            self._damage[folder] = outputs.damage_in_cache()
            if not self._damage[folder]:
                self._intact[folder] = outputs, is_open
        # Only an open script's hit spares its dependencies the check of their own entries.
        others = [f"{session.home.cache}/{name}" for name in outputs.entries] if is_open else []
        return (
            self._damage[folder]
            or session.lookups.memoize(("damage", outputs), outputs.damage_elsewhere)
            or next(filter(None, (self._damage_of(other, True, seen) for other in others)), "")
        )


def _paths(frame: Frame, exports: object) -> set[str]:
    """The existing paths that exports are, and those into the cache that a longer text holds."""
    prefix, paths = f"{frame.session.home.cache}/", set()
    for text in strings_in(exports):
        if text[:1] == "/" and os.path.exists(text):
            paths.add(text)
        else:
            for rest in text.split(prefix)[1:]:
                paths.update(prefix + part for part in _longest_existing(prefix, rest))
    return {"/" + os.path.normpath(path).lstrip("/") for path in paths}


def _longest_existing(prefix: str, rest: str) -> Iterator[str]:
    rest = rest[:4096]
    ends = [place for place, sign in enumerate(rest) if sign in _DELIMITERS][:8]
    for end in (len(rest), *reversed(ends)):
        if end and os.path.exists(prefix + rest[:end]):
            yield rest[:end]
            return


def _may_hold_output(frame: Frame, path: str) -> bool:
    """Whether to list a path's files. Other programs write in system and working folders."""
    home = frame.session.home
    if is_system_folder(path) or (is_within(home.cache, path) and is_within(path, home.root)):
        return False
    given = (os.path.join(path, text) for text in strings_in(frame.inputs))
    return path != frame.session.cwd or path in map(os.path.normpath, given)
