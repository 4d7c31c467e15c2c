"""What a script's files hold: their digests, and the names that they mention."""

from __future__ import annotations

import os
from _blake2 import blake2b  # `hashlib` would load OpenSSL, a tenth of a cached run.

from mlc.errors import Error
from mlc_cache.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.catalog.script import Script

# A larger file is data, and is told from its next version by size and time.
MAX_HASHED_BYTES = 8_000_000
_SKIPPED_FOLDERS = ("__pycache__", "docs", ".git")
_DOC_ENDINGS = (".md", ".rst", ".pyc")
_CODE_ENDINGS = (".sh", ".py", ".yaml", ".json")


def short_digest(data: bytes | str) -> str:
    return blake2b(os.fsencode(data), digest_size=10).hexdigest()


def files_under(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """(name, path) of each file that can change what a script does."""
    with os.scandir(folder) as listing:
        items = list(listing)
    for item in items:
        if item.is_dir(follow_symlinks=False):
            if item.name not in _SKIPPED_FOLDERS:
                yield from files_under(item.path, f"{prefix}{item.name}/")
        elif item.is_file() and not item.name.lower().endswith(_DOC_ENDINGS):
            yield prefix + item.name, item.path


def package_folder(name: str) -> str:
    from importlib.util import find_spec

    spec = find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise Error(f"there is no Python package `{name}`", hint="check `packages` in meta.yaml")
    return spec.submodule_search_locations[0]


def _file_digest(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_HASHED_BYTES:
            return f"{status.st_size}-{status.st_mtime_ns}"
        return short_digest(file.read())


class Contents:
    """Reads each script's files at most once in a run."""

    def __init__(self) -> None:
        self._digests: dict[str, dict[str, str]] = {}
        self._packages: dict[str, str] = {}
        self._texts: dict[str, dict[str, bytes]] = {}

    def digests(self, script: Script) -> dict[str, str]:
        if script.meta_path not in self._digests:
            digests = {name: _file_digest(path) for name, path in files_under(script.path)}
            for path, variations in script.extensions:
                digests[f"extends/{os.path.basename(path)}"] = short_digest(repr(variations))
            for name in script.meta.get("packages") or ():
                digests[f"the package {name}"] = self.package_digest(name)
            self._digests[script.meta_path] = digests
        return self._digests[script.meta_path]

    def digest(self, script: Script) -> str:
        return short_digest(repr(sorted(self.digests(script).items())))

    def package_digest(self, name: str) -> str:
        if name not in self._packages:
            files = sorted(files_under(package_folder(name)))
            self._packages[name] = short_digest(repr([(n, _file_digest(p)) for n, p in files]))
        return self._packages[name]

    def texts(self, script: Script) -> dict[str, bytes]:
        """The script's code, by file name."""
        if script.meta_path not in self._texts:
            self._texts[script.meta_path] = {
                name: read_bytes(path)
                for name, path in files_under(script.path)
                if (name.endswith(_CODE_ENDINGS) or "." not in name)
                and os.path.getsize(path) < MAX_HASHED_BYTES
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
