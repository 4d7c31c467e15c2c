"""The list of registered repos, `repos.json`, which mlcflow shares."""

from __future__ import annotations

import os

from mlc.errors import Error
from mlc_cache import quick_json as json
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.home import Home
    from mlc.resolve.values import Data

BUILTIN = "builtin"
COMMUNITY = "mlcommons@mlperf-automations"
# What a meta file may be called, in any letter case. Of several, the first in this order counts.
YAML_NAMES = ("meta.yaml", "meta.yml")
SCRIPT_NAMES = ("meta.yaml", "meta.json", "meta.yml")


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")
    except OSError:
        return []


def meta_names(names: list[str], accepted: tuple[str, ...] = SCRIPT_NAMES) -> list[str]:
    """The meta files among a folder's names, the one that counts first."""
    found = [name for name in names if name.lower() in accepted]
    return sorted(found, key=lambda name: (name not in accepted, accepted.index(name.lower())))


def repo_meta_path(folder: str) -> str:
    """A repo's meta file, or where a new one goes."""
    return f"{folder}/{(meta_names(names_in(folder), YAML_NAMES) or YAML_NAMES)[0]}"


class Repo:
    def __init__(self, path: str, meta: Data | None = None) -> None:
        self.path = path
        self.scripts_path = f"{path}/script"
        self.builtin = False
        self._meta = meta

    @property
    def meta(self) -> Data:
        """The repo's meta.yaml. A missing or broken one leaves the folder's name as the alias."""
        if self._meta is None:
            from mlc.catalog.documents import load_meta

            try:
                self.meta = load_meta(repo_meta_path(self.path))
            except Error:
                self.meta = {}
        return self._meta or {}

    @meta.setter
    def meta(self, meta: object) -> None:
        self._meta = meta if isinstance(meta, dict) else {}

    @property
    def alias(self) -> str:
        return str(self.meta.get("alias") or os.path.basename(self.path))

    @property
    def uid(self) -> str:
        return str(self.meta.get("uid", ""))

    def commit(self) -> str:
        """The checked-out commit, read without starting git, since every run records it."""
        git = f"{self.path}/.git"
        try:
            head = read_bytes(f"{git}/HEAD").decode().strip()
            if not head.startswith("ref: "):
                return head
            if os.path.exists(f"{git}/{head[5:]}"):
                return read_bytes(f"{git}/{head[5:]}").decode().strip()
            lines = read_bytes(f"{git}/packed-refs").decode().splitlines()
        except OSError:
            return ""
        return next((line.split()[0] for line in lines if line.endswith(f" {head[5:]}")), "")


def library_path() -> str:
    """The built-in scripts: inside the package when installed, `script/` in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if os.path.isdir(f"{package}/library"):
        return f"{package}/library"
    return os.path.join(os.path.dirname(os.path.dirname(package)), "script")


def builtin_repo() -> Repo:
    repo = Repo(library_path(), {"alias": BUILTIN, "uid": "6d6c6372756e0001"})
    repo.scripts_path, repo.builtin = repo.path, True
    return repo


def load_repos(home: Home) -> list[Repo]:
    """`local` first, then the user's repos in the order registered, and the library last."""
    return [*(Repo(path) for path in _registered(home) if os.path.isdir(path)), builtin_repo()]


def register(home: Home, path: str) -> None:
    _update(home, lambda paths: list(dict.fromkeys([*paths, os.path.abspath(path)])))


def unregister(home: Home, path: str) -> None:
    _update(home, lambda paths: [other for other in paths if other != os.path.abspath(path)])


def _registered(home: Home) -> list[str]:
    return _read_list(f"{home.root}/repos.json", home) or _update(home, lambda paths: paths)


def _read_list(path: str, home: Home) -> list[str] | None:
    try:
        paths = json.loads(read_bytes(path))
    except (FileNotFoundError, ValueError):
        return None
    if not isinstance(paths, list) or not all(isinstance(item, str) for item in paths):
        return None
    if paths and paths[0] != home.local and paths[0].endswith("/local"):
        paths = [_after_move(path, paths[0].removesuffix("/local"), home) for path in paths]
    return list(dict.fromkeys([home.local, *paths]))


def _after_move(path: str, old_root: str, home: Home) -> str:
    """A home that was moved or copied has its own repos, though its list names the old places."""
    moved = home.root + path.removeprefix(old_root)
    return moved if path.startswith(f"{old_root}/") and os.path.isdir(moved) else path


def _update(home: Home, change: Callable[[list[str]], list[str]]) -> list[str]:
    from mlc_cache.locks import FileLock

    listing, copy = f"{home.root}/repos.json", f"{home.local}/repos-copy.json"
    with FileLock(f"{home.locks}/repos").acquire():
        if not os.path.exists(f"{home.local}/meta.yaml"):
            meta = {"alias": "local", "name": "MLC local repository", "uid": os.urandom(8).hex()}
            write_atomic(f"{home.local}/meta.yaml", json.dumps(meta, indent=2))
        paths = change(_read_list(listing, home) or _recover(home, copy))
        for path in (copy, listing):
            write_atomic(path, json.dumps(paths, indent=2))
    return paths


def _recover(home: Home, copy: str) -> list[str]:
    """Without a readable list: our copy of it, or else the repos that lie in the home."""
    folders = [f"{home.root}/{name}" for name in sorted(os.listdir(home.root))]
    pulled = [folder for folder in folders if os.path.isfile(repo_meta_path(folder))]
    return _read_list(copy, home) or list(dict.fromkeys([home.local, *pulled]))
