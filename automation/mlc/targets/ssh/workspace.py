"""One `mlc` command on another machine: what goes there, and what comes back."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlc.catalog.repos import Repo, load_repos, names_in
from mlc.errors import Error
from mlc.home import Home
from mlc.resolve.values import map_text
from mlc.targets.ssh.connection import Connection
from mlc.targets.ssh.install import Machine, install
from mlc.targets.ssh.options import SshOptions, with_own_commands
from mlc.targets.ssh.protocol import files_under
from mlc_cache.files import write_atomic

if TYPE_CHECKING:
    from mlc.targets.output import Output

_NOT_SENT = (".git", ".venv", "node_modules")
_FROM_LOCAL_REPO = ("script", "extends", "failures.yaml")


@dataclass(frozen=True)
class _CopyBack:
    """A file or folder there whose content belongs in a place here."""

    there: str
    here: Path


class Workspace:
    """A run's folders on the other machine.

    Call `relocate` on each path of the request, then `run`, then `fetch_results`.
    """

    def __init__(self, connection: Connection, options: SshOptions, home: Home) -> None:
        self.connection = connection
        self.name = options.host
        self.options = options
        self.home = home
        self.machine = Machine(
            **connection.call("open", folder=options.folder, isolated=options.isolated)
        )
        self.remote_home = Home(f"{self.machine.root}/home")
        self.results = Path(
            home.results, "remote", options.host.rpartition("@")[2].replace("/", "_")
        )
        self._relocated: dict[str, str] = {}
        self._outputs: list[_CopyBack] = []
        self._python = install(connection, self.machine, options)
        self._send_repos()

    def _send_repos(self) -> None:
        paths = [self.remote_home.local]
        for repo in load_repos(self.home) if self.options.copy_repos else []:
            if repo.path == self.home.local:
                names = [name for name in names_in(repo.path) if name.lower() in _FROM_LOCAL_REPO]
                files = files_under(Path(repo.path), names, _NOT_SENT)
                self.connection.push("scripts", files, self.remote_home.local)
            elif not repo.builtin:
                paths.append(f"{self.machine.root}/repos/{_remote_name(repo.path)}")
                self.connection.push(
                    f"the repo {repo.alias}", _repo_files(repo, self.home), paths[-1]
                )
        self.connection.call(
            "write", path=f"{self.remote_home.root}/repos.json", text=json.dumps(paths)
        )

    def relocate(self, text: str, written: bool) -> str:
        if text not in self._relocated:
            self._relocated[text] = self._send_path(text, written)
        return self._relocated[text]

    def _send_path(self, text: str, written: bool) -> str:
        """Return the path to use there. Only an absolute path can mean one of that machine's."""
        here = Path(os.path.abspath(os.path.expanduser(text)))
        if text.startswith(("/", "~")) and self._is_remote_path(text, here, written):
            return text
        folder = f"{self.machine.root}/files/{_remote_name(str(here))}"
        # Earlier results let a run carry on, but `--outdirname=.` is no reason to send everything.
        names = [] if written and Path.cwd().is_relative_to(here) else [here.name]
        self.connection.push(text, files_under(here.parent, names), folder)
        if here.is_dir():
            self.connection.call("make_folder", path=f"{folder}/{here.name}")
        if written:
            self._outputs.append(_CopyBack(f"{folder}/{here.name}", here))
        return f"{folder}/{here.name}"

    def _is_remote_path(self, text: str, here: Path, written: bool) -> bool:
        if written:
            return text.startswith(("/dev/", "/proc/")) or not here.parent.is_dir()
        return bool(self.connection.call("exists", path=text))

    def write(self, name: str, text: str) -> str:
        """Store a file there for this run only, and return its path."""
        path = f"{self.machine.work}/{name}"
        self.connection.call("write", path=path, text=text)
        return path

    @property
    def _cwd(self) -> str:
        return f"{self.machine.work}/cwd"

    def run(self, arguments: list[str], output: Output) -> int:
        argv = with_own_commands(self.options, [self._python, "-m", "mlc", *arguments])
        env = {**self.options.env, "MLC_REPOS": self.remote_home.root}
        self.connection.call("make_folder", path=self._cwd)
        return self.connection.run(argv, self._cwd, output, env, self._python)

    def fetch_results(self) -> None:
        """Copy back run records, experiments, measurements and the run's output files."""
        connection, since = self.connection, self.machine.opened
        for kind in ("runs", "experiment"):
            there, here = f"{self.remote_home.local}/{kind}", Path(self.home.local, kind)
            fetched = connection.pull(
                there, connection.call("changed", folder=there, since=since), here
            )
            for name in fetched:
                if os.path.basename(name) == "run.json":
                    record = self.localised(json.loads((here / name).read_bytes()))
                    write_atomic(here / name, json.dumps(record))
        self._report_copied(
            connection.pull(self.remote_home.results, ["."], self.results), self.results
        )
        self._report_copied(connection.pull(self._cwd, ["."], Path.cwd()), Path.cwd())
        for output in self._outputs:
            there, name = os.path.split(output.there)
            self._report_copied(connection.pull(there, [name], output.here.parent), output.here)
        for path in self.options.copy_back:
            self._fetch_named(path)

    def _fetch_named(self, path: str) -> None:
        there, name = os.path.split(path.rstrip("/"))
        there = there if there.startswith("~") else os.path.join(self._cwd, there)
        if not self.connection.call("exists", path=os.path.join(there, name)):
            raise Error(
                f"`{path}` is not on `{self.connection.host}`, so it was not copied back",
                hint="check `--files_to_copy_back`; the run's other results are here",
            )
        into = Path(self.options.copy_back_to).expanduser().absolute()
        self._report_copied(self.connection.pull(there, [name], into), into)

    def _report_copied(self, names: list[str], place: Path) -> None:
        if names:
            count = "1 file" if len(names) == 1 else f"{len(names):,} files"
            self.connection.say(f"copied {count} from {self.connection.host} to {place}")

    def localised(self, value: Any) -> Any:
        """Return `value` with each path that was copied back replaced by its path here."""
        return map_text(value, self._localised_path)

    def _localised_path(self, text: str) -> str:
        places = [
            _CopyBack(self.remote_home.results, self.results),
            _CopyBack(self.remote_home.runs, Path(self.home.runs)),
            _CopyBack(f"{self.remote_home.local}/experiment", Path(self.home.local, "experiment")),
            _CopyBack(self._cwd, Path.cwd()),
            *self._outputs,
        ]
        for place in places:
            if f"{text}/".startswith(f"{place.there}/"):
                return f"{place.here}{text.removeprefix(place.there)}"
        return text


def _repo_files(repo: Repo, home: Home) -> dict[str, Path]:
    root = Path(repo.path)
    names = [p.name for p in root.iterdir() if not Path(home.root).is_relative_to(p)]
    files = files_under(root, [name for name in names if name not in _NOT_SENT], _NOT_SENT)
    # Enough of git's own files for the run's lock to name the commit.
    return files | files_under(root, [".git/HEAD", ".git/packed-refs", ".git/refs/heads"])


def _remote_name(path: str) -> str:
    """Name a local path there. Every run gets the same name, so cache entries stay valid."""
    key = hashlib.sha256(os.fsencode(f"{os.uname().nodename}:{path}")).hexdigest()[:8]
    return f"{os.path.basename(path)}-{key}"
