"""A checkout whose `.git` is also kept as a blob, so that it can be made again with no network."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
import tarfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mlc
from mlc.basics.remote import blob_store
from mlc.git import Environment, Git, GitResult, Login
from mlc_cache.archives import extract
from mlc_cache.checksums import file_checksums
from mlc_cache.drafts import Draft
from mlc_cache.files import remove_tree, walk
from mlc_cache.urls import without_user

# What curl and ssh print when they cannot reach the host.
NO_ANSWER = "not resolve (host|proxy)|Failed to connect|connect to host|is unreachable|too slow"


class Unreachable(mlc.Error):
    unreachable = True  # so the commit that was fetched last time may serve


class Checkout:
    def __init__(
        self, step: mlc.Step, folder: Path, url: str, depth: int, submodules: list[str] | None
    ) -> None:
        self._step = step
        self._folder = folder
        self._url = without_user(url) if url.startswith("http") else url
        self._depth = [f"--depth={depth}"] if depth else []
        self._submodules = submodules
        self._ready = False
        login = None
        if url != self._url:
            given = urlsplit(url)
            login = Login(self._url, unquote(given.username or ""), unquote(given.password or ""))
        self.git = Git(folder, login, launch=self._run_as_step)

    def clone(self, revision: str, *, is_branch: bool = False) -> dict[str, str]:
        """Fetch the revision and check it out. Returns its commit and the blob that keeps it."""
        remove_tree(str(self._folder))
        self._folder.mkdir(parents=True)
        self.git("init", "--quiet")
        self.git("remote", "add", "--", "origin", self._url)
        self.git("checkout", "--quiet", "--detach", self._fetch(revision, is_branch))
        self._keep_name()
        self._update_submodules(self._depth)
        if "lfs" in self._step.variations:
            self.git("lfs", "install", "--local")
            self.git("lfs", "pull")
        self._ready = True
        return {"commit": self.git("rev-parse", "HEAD").strip(), "blob": self._store_history()}

    def restore(self, answer: dict[str, str]) -> None:
        """Bring the folder to an answer that `clone` gave, in this run or any other."""
        if self._ready:
            return
        store = blob_store(self._step)
        if blob := store.find([], answer["blob"]):
            remove_tree(str(self._folder))
            extract(blob.path, self._folder)
            store.link(blob, str(self._step.work_dir / "history.tar"))
            self.git("reset", "--quiet", "--hard", answer["commit"])
            self._update_submodules(["--no-fetch", "--force"])
        else:
            self.clone(answer["commit"])

    def copy_to(self, target: Path) -> None:
        """Copy the checkout to a folder of the user's. An existing copy is never changed."""
        if not (target.is_dir() and any(target.iterdir())):
            with Draft(target.parent, blob_store(self._step).draft_registry) as draft:
                shutil.copytree(self._folder, draft, symlinks=True)
                os.replace(draft, target)
        elif difference := self._difference_from(target):
            raise mlc.Error(
                f"`{target}` already exists and differs from the checkout: {difference}",
                hint="move it aside, or give another `--outdirname` or `--folder`",
            )

    def _difference_from(self, other: Path) -> str:
        """Name the first thing that another folder lacks or has changed. It may hold more files."""
        for path, _ in walk(self._folder):
            name = Path(path).relative_to(self._folder)
            if ".git" not in name.parts and not _are_equal(Path(path), other / name):
                return f"`{name}` is missing or changed"
        commit = ("rev-parse", "HEAD")
        theirs = self.git.attempt(f"--git-dir={other / '.git'}", *commit).output.strip()
        return "" if theirs == self.git(*commit) else "it is not at the same commit"

    def _run_as_step(self, argv: list[str], env: Environment) -> GitResult:
        done = self._step.run(argv, env=env, check=False)
        return GitResult(done.status, done.output)

    def _fetch(self, revision: str, is_branch: bool) -> str:
        """Fetch the revision, and return a name by which git can check it out."""
        depth = self._depth or ["--tags"]
        # As for `git clone --branch`, a branch wins over a tag of the same name.
        for name in [f"refs/heads/{revision}", revision] if is_branch else [revision]:
            done = self.git.attempt("fetch", "--quiet", *depth, "origin", name)
            if not done.status:
                return "FETCH_HEAD"
            unknown = re.search("find remote ref|unadvertised object|not our ref", done.output)
            if not unknown:
                break
        if unknown and re.fullmatch(r"[0-9a-f]{4,40}", revision):
            # A server resolves no short id, and some hand out only the tips of their branches.
            self.git("fetch", "--quiet", "--tags", "origin")
            if not self.git.attempt("cat-file", "-e", f"{revision}^{{commit}}").status:
                return revision
        if unknown:
            raise mlc.Error(
                f"{self._url} has no branch, tag or commit `{revision}`",
                hint=f"`git ls-remote {self._url}` lists its branches and tags",
            )
        raise (Unreachable if re.search(NO_ANSWER, done.output) else mlc.Error)(
            f"cannot fetch {self._url}",
            details=done.output.strip().splitlines()[-5:],
            hint="check the URL and the network; a private repository needs git's own credentials",
        )

    def _keep_name(self) -> None:
        """Keep the branch or tag that was fetched, so that `git pull` and `git describe` work."""
        first = (self._folder / ".git/FETCH_HEAD").read_text(errors="replace").partition("\n")[0]
        if not (named := re.match(r"\w+\t\t(branch|tag) '(\S+)' of ", first)):
            return
        if named[1] == "tag":
            self.git("update-ref", f"refs/tags/{named[2]}", "FETCH_HEAD")
        else:
            self.git("checkout", "--quiet", "-B", named[2], "--track", f"origin/{named[2]}")

    def _update_submodules(self, options: list[str]) -> None:
        if self._submodules is not None and (self._folder / ".gitmodules").exists():
            self.git(
                "submodule", "update", "--init", "--recursive", *options, "--", *self._submodules
            )

    def _store_history(self) -> str:
        store = blob_store(self._step)
        with Draft(store.root) as path:
            with tarfile.open(path, "w") as tar:
                tar.add(self._folder / ".git", ".git")
            blob = store.adopt(path, file_checksums(path, "sha256")["sha256"], [])
        store.link(blob, str(self._step.work_dir / "history.tar"))
        return blob.sha256


def _are_equal(ours: Path, theirs: Path) -> bool:
    if ours.is_symlink():
        return theirs.is_symlink() and ours.readlink() == theirs.readlink()
    if ours.is_dir():
        return theirs.is_dir()
    return theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
