"""Fingerprints of the files that a trial reads: the user's, and those of its scripts.

Each has a name that says what to look at again: `file PATH`, or `script REPO:ALIAS/FILE`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mlc.catalog.catalog import Catalog
from mlc.catalog.contents import Contents, path_fingerprint, short_digest
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import split_commas, strings_in
from mlc_cache.urls import local_path

if TYPE_CHECKING:
    from mlc.catalog.script import Script
    from mlc.home import Home
    from mlc.targets.inputs import Inputs

Fingerprints = dict[str, str]

_FILE = "file "
_GONE = "gone"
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

    def present(self, names: Iterable[str]) -> Fingerprints:
        """The fingerprints that these names have now."""
        wanted = set(names)
        found = {n: self._fingerprint(n.removeprefix(_FILE)) for n in wanted if n.startswith(_FILE)}
        others = wanted - found.keys()
        for script in self._scripts:
            if f"{script}/" in others:
                found |= self._of_script(script)
        return {name: found.get(name, _GONE) for name in sorted(wanted)}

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
