"""What a script's files hold: their digests, and the names that they mention."""

from __future__ import annotations

import os
import stat
from _blake2 import blake2b  # `hashlib` would load OpenSSL, a tenth of a cached run.

from mlc.errors import Error
from mlc_cache.files import read_bytes
from mlc_cache.trees import is_within, reachable, reachable_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.catalog.script import Script

# A larger file is data, and is told from its next version by size and time.
MAX_HASHED_BYTES = 8_000_000
# So is each file behind a link to a folder that has more than these.
MAX_HASHED_LINKED_FILES = 1000
_SKIPPED_FOLDERS = ("__pycache__", ".git")
_DOC_ENDINGS = (".md", ".rst")
_CODE_ENDINGS = (".sh", ".py", ".yaml", ".json")


def short_digest(data: bytes | str) -> str:
    return blake2b(os.fsencode(data), digest_size=10).hexdigest()


def path_fingerprint(path: str, home: str = "") -> str:
    """A digest that changes whenever a reader of `path` could see something else.

    The `home` is left out of a folder that holds it. Inside it, a copy counts as equal.
    """
    in_home = bool(home) and is_within(path, home)
    rows: list[object] = []
    for item, status in reachable(path, (*_SKIPPED_FOLDERS, home)):
        rows.append(item[len(path) :])
        if not stat.S_ISDIR(status.st_mode):
            # No writer can keep `st_ctime`, but a new hard link moves it too.
            changed = 0 if in_home or status.st_nlink > 1 else status.st_ctime_ns
            rows.append((status.st_size, status.st_mtime_ns, changed))
    return short_digest(repr(rows))


def files_under(folder: str) -> Iterator[tuple[str, str]]:
    """(name, path) of each file of a script or a package, less docs and linked folders."""
    for name, item in _items_under(folder):
        if item.is_file() and not _is_doc(name):
            yield name, item.path


def read_folder(folder: str) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return a digest for each file and linked folder, and the content of the code, by name.

    Docs count only if the code names them.
    """
    digests, docs, texts = {}, {}, {}
    for name, item in _items_under(folder):
        if item.is_dir():
            digests[f"{name}/"] = _linked_folder_digest(item.path, folder)
        elif item.is_file() and _is_doc(name):
            docs[name] = item.path
        elif item.is_file():
            digests[name], content = _read_file(item.path)
            if content is not None and _is_code(name):
                texts[name] = content
    code = (text for name, text in texts.items() if name.endswith((".sh", ".py", "meta.yaml")))
    text = b"".join(code) if docs else b""
    for name, path in docs.items():
        spellings = (
            name.rpartition("/")[2],
            f"*.{name.rpartition('.')[2]}",
            name.partition("/")[0],
        )
        if any(os.fsencode(spelling) in text for spelling in spellings):
            digests[name] = _read_file(path)[0]
    return digests, texts


def _items_under(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything in a folder at any depth, without following links."""
    with os.scandir(folder) as listing:
        items = list(listing)
    for item in items:
        if item.name in _SKIPPED_FOLDERS or item.name.endswith(".pyc"):
            continue
        if item.is_dir(follow_symlinks=False):
            yield from _items_under(item.path, f"{prefix}{item.name}/")
        elif not item.is_symlink() or os.path.exists(item.path):
            yield prefix + item.name, item


def _is_doc(name: str) -> bool:
    return name.lower().endswith(_DOC_ENDINGS) or name.startswith("docs/") or "/docs/" in name


def _is_code(name: str) -> bool:
    return name.endswith(_CODE_ENDINGS) or "." not in name


def _linked_folder_digest(link: str, owner: str) -> str:
    if is_within(os.path.realpath(owner), os.path.realpath(link)):
        return ""  # A link to the repo's root, say, would make every script part of this one.
    files = [
        item for item in reachable_files(link, _SKIPPED_FOLDERS) if stat.S_ISREG(item[1].st_mode)
    ]
    is_small = (
        len(files) <= MAX_HASHED_LINKED_FILES
        and sum(s.st_size for _, s in files) <= MAX_HASHED_BYTES
    )
    rows = [
        (
            path[len(link) :],
            _read_file(path)[0] if is_small else (status.st_size, status.st_mtime_ns),
        )
        for path, status in files
    ]
    return short_digest(repr(rows))


def package_folder(name: str) -> str:
    from importlib.util import find_spec

    spec = find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise Error(f"there is no Python package `{name}`", hint="check `packages` in meta.yaml")
    return spec.submodule_search_locations[0]


def _read_file(path: str) -> tuple[str, bytes | None]:
    """Return a file's digest, and its content unless it is too large to hash."""
    fd = os.open(path, os.O_RDONLY)  # A file object would cost more than the hashing.
    try:
        status = os.fstat(fd)
        if status.st_size > MAX_HASHED_BYTES:
            return f"{status.st_size}-{status.st_mtime_ns}", None
        content = os.read(fd, status.st_size)
        return short_digest(content), content
    finally:
        os.close(fd)


class Contents:
    """Reads each script's files at most once in a run."""

    def __init__(self) -> None:
        self._digests: dict[str, dict[str, str]] = {}
        self._totals: dict[str, str] = {}
        self._packages: dict[str, str] = {}
        self._texts: dict[str, dict[str, bytes]] = {}

    def digests(self, script: Script) -> dict[str, str]:
        if script.meta_path not in self._digests:
            digests, texts = read_folder(script.path)
            self._texts.setdefault(script.meta_path, texts)
            for path, variations in script.extensions:
                digests[f"extends/{os.path.basename(path)}"] = short_digest(repr(variations))
            for name in script.meta.get("packages") or ():
                digests[f"the package {name}"] = self.package_digest(name)
            self._digests[script.meta_path] = digests
        return self._digests[script.meta_path]

    def digest(self, script: Script) -> str:
        if script.meta_path not in self._totals:
            self._totals[script.meta_path] = short_digest(
                repr(sorted(self.digests(script).items()))
            )
        return self._totals[script.meta_path]

    def replace_digests(self, script: Script, digests: dict[str, str]) -> None:
        self._digests[script.meta_path] = digests
        self._totals.pop(script.meta_path, None)

    def package_digest(self, name: str) -> str:
        if name not in self._packages:
            self._packages[name] = short_digest(
                repr(sorted(read_folder(package_folder(name))[0].items()))
            )
        return self._packages[name]

    def texts(self, script: Script) -> dict[str, bytes]:
        """The script's code, by file name."""
        if script.meta_path not in self._texts:
            self._texts[script.meta_path] = {
                name: read_bytes(path)
                for name, path in files_under(script.path)
                if _is_code(name) and os.path.getsize(path) <= MAX_HASHED_BYTES
            }
        return self._texts[script.meta_path]

    def keys_assigned(self, script: Script) -> list[str]:
        """The variables that the script's code appears to set, as `env['K'] = …` or `K=…`."""
        texts = self.texts(script).items()
        patterns = {
            ".py": rb"""\[\s*['"]([A-Z]\w+)['"]\s*\]\s*\+?=(?!=)""",
            ".sh": rb"\b([A-Z]\w+)=",
        }
        import re

        found = (
            re.findall(patterns[name[-3:]], text) for name, text in texts if name[-3:] in patterns
        )
        return sorted({key.decode() for keys in found for key in keys})

    def starts_scripts(self, script: Script) -> bool:
        """Whether the script's code appears to run other scripts itself."""
        import re

        calls = rb"(?<!os)\.access\(|automation\W*\.run\(|^\s*(mlcr|mlc run|cmr) "
        return any(re.search(calls, text, re.MULTILINE) for text in self.texts(script).values())

    def mentions(
        self, script: Script, word: str, endings: tuple[str, ...] = (".sh", ".py")
    ) -> bool:
        wanted, files = word.encode(), self.texts(script).items()
        texts = [text for name, text in files if name.endswith(endings) and wanted in text]
        if not texts:
            return False
        import re

        pattern = rb"(?<!\w)" + re.escape(wanted) + rb"(?!\w)"
        return any(re.search(pattern, text) for text in texts)
