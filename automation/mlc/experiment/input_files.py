"""Fingerprints of the files that a trial reads: the user's, its scripts' and its downloads.

Each has a name that says what to look at again: `file PATH`, `script REPO:ALIAS/FILE`, or
`download in ENTRY`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING

from mlc.catalog.catalog import Catalog
from mlc.catalog.contents import Contents, path_fingerprint, short_digest
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import split_commas, strings_in
from mlc.run.caching.sources import is_system_folder
from mlc.targets.inputs import Inputs
from mlc_cache.entries import Entry, read_entry
from mlc_cache.trees import is_within, reachable
from mlc_cache.urls import local_path

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.home import Home
    from mlc.run.reproduce.record import RecordedStep

Fingerprints = dict[str, str]

_FILE = "file "
_DOWNLOAD = "download in "
_GONE = "gone"
_CLOCK_LAG_SECONDS = 0.01
_CODE = re.compile(r"extends/.*|meta\.\w+|.*\.(sh|py)")
_OUTPUT_FLAG = re.compile(r"(^|[._])out(put)?(_|dir|file|$)", re.IGNORECASE)
_NOT_FILES = ("/dev/", "/proc/", "/sys/")


def script_name(repo: str, alias: str) -> str:
    return f"script {repo}:{alias}"


def paths_read(inputs: Inputs, flag: str, value: object) -> Iterator[str]:
    """The files and folders that a flag's value names, unless the run writes to them."""
    kind = inputs.kind(flag)
    if kind not in ("", "str", "list", "path") or inputs.is_written(flag):
        return
    if inputs.is_secret(flag) or (kind != "path" and _OUTPUT_FLAG.search(flag)):
        return
    texts = list(strings_in(value))
    if flag == "tags":
        texts = [name.partition(".")[2] for name in parse_tags(str(value)).variations]
    for text in dict.fromkeys([*texts, *split_commas(",".join(texts))]):
        path = os.path.expanduser(local_path(text) or text)
        is_specific = kind == "path" or text.strip("./~")
        if is_specific and os.path.exists(path) and not path.startswith(_NOT_FILES):
            yield path


class InputFiles:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._scripts = {script_name(s.repo.alias, s.alias): s for s in Catalog(home).scripts}

    def of_trial(self, paths: Iterable[str], script: str) -> Fingerprints:
        files = {_FILE + path: self._fingerprint(path) for path in paths}
        return files | self._of_script(script)

    def of_dependencies(self, scripts: Iterable[str]) -> Fingerprints:
        """Fingerprint the dependencies' code only, since one may write into its own folder."""
        return {
            name: digest
            for script in scripts
            for name, digest in self._of_script(script, only_code=True).items()
        }

    def of_steps(
        self, steps: list[RecordedStep], started: float, known: Container[str]
    ) -> Fingerprints:
        """Fingerprint what a run's steps fetched, and the user's files that they read."""
        names = (os.path.basename(step["entry"]) for step in steps if step["entry"])
        entries = list(filter(None, map(self._entry, names)))
        paths = [path for entry in entries for path in self._paths_given_to(entry)]
        paths += [path for step in steps for path in step["paths"] if _was_only_read(path, started)]
        files = {
            _FILE + path: path
            for path in paths
            if os.path.isabs(path) and os.path.exists(path) and not is_within(path, self._home.root)
        }
        found = {name: self._fingerprint(path) for name, path in files.items() if name not in known}
        return found | _downloads_of(entries)

    def present(self, names: Iterable[str]) -> Fingerprints:
        """The fingerprints that these names have now."""
        wanted = set(names)
        found = {n: self._fingerprint(n.removeprefix(_FILE)) for n in wanted if n.startswith(_FILE)}
        others = wanted - found.keys()
        for script in self._scripts:
            if f"{script}/" in others:
                found |= self._of_script(script)
        # An entry that has been pruned says nothing against the rows that used it.
        fetched = {name for name in others if name.startswith(_DOWNLOAD)}
        entries = (self._entry(name.removeprefix(_DOWNLOAD)) for name in fetched)
        files = {name: found.get(name, _GONE) for name in sorted(wanted - fetched)}
        return files | _downloads_of(filter(None, entries))

    def _entry(self, name: str) -> Entry | None:
        return read_entry(f"{self._home.cache}/{name}")

    def _paths_given_to(self, entry: Entry) -> Iterator[str]:
        """Yield the paths among an entry's inputs."""
        script = next((s for s in self._scripts.values() if s.uid == entry.owner_uid), None)
        if script and script.sealed:
            inputs = Inputs(script.meta)
            given = self._home.to_present_root(entry.details.get("key", {}).get("inputs", {}))
            for name, value in given.items():
                yield from paths_read(inputs, name, value)
        else:
            yield from entry.details.get("sources", {}).get("paths", ())

    def _fingerprint(self, path: str) -> str:
        """Fingerprint a path's files and its absolute form, which depends on the folder."""
        if not os.path.exists(whole := os.path.abspath(path)):
            return _GONE
        return short_digest(whole + path_fingerprint(whole, self._home.root))

    def _of_script(self, name: str, *, only_code: bool = False) -> Fingerprints:
        if (script := self._scripts.get(name)) is None:
            return {}
        digests = _own_digests(script)
        code = sorted(filter(_CODE.fullmatch, digests))
        found = {f"{name}/{file}": digests[file] for file in (code if only_code else digests)}
        # The list of the code's files changes when a hook or a run file is added.
        return found | {f"{name}/": short_digest(repr(code))}


def _was_only_read(path: str, started: float) -> bool:
    """Whether a path is the user's own, and a run that began at `started` left it as it was."""
    if is_system_folder(os.path.normpath(path)):
        return False
    # A file's time comes from a clock that lags behind `time.time`.
    return all(status.st_mtime < started - _CLOCK_LAG_SECONDS for _, status in reachable(path))


def _downloads_of(entries: Iterable[Entry]) -> Fingerprints:
    """Fingerprint each entry's downloads and commits, which `--renew` may replace."""
    found = {}
    for entry in entries:
        pins = (entry.details.get("pins") or {}).values()
        commits = [pin["commit"] for pin in pins if isinstance(pin, dict) and "commit" in pin]
        files = [download["sha256"] for download in entry.details.get("downloads") or ()]
        if commits or files:
            found[_DOWNLOAD + entry.name] = short_digest(repr(sorted(map(str, commits + files))))
    return found


def names_a_users_file(names: Iterable[str]) -> bool:
    return any(name.startswith(_FILE) for name in names)


def _own_digests(script: Script) -> dict[str, str]:
    """Return the digests of a script's files.

    For a built-in script only the user's `extends` rows count, so results survive an upgrade.
    """
    if not script.repo.builtin:
        return Contents().digests(script) if os.path.isdir(script.path) else {}
    digests = Contents().digests(script) if script.extensions else {}
    return {file: digest for file, digest in digests.items() if file.startswith("extends/")}
