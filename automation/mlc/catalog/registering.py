"""Adding and pulling repos, and the repos that they depend on."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from mlc.catalog import git
from mlc.catalog.authoring import new_uid
from mlc.catalog.documents import load_meta
from mlc.catalog.repos import (
    COMMUNITY,
    Repo,
    load_repos,
    meta_names,
    names_in,
    register,
    repo_meta_path,
    unregister,
)
from mlc.errors import Error, NotFound, did_you_mean
from mlc.home import Home
from mlc.resolve.values import is_false, split_commas
from mlc_cache.files import write_atomic
from mlc_cache.locks import FileLock
from mlc_cache.urls import origin as site_of

# Published instructions start by pulling one of these, which would be a large download in vain.
KNOWN_CM_REPO = r"[\w.-]+@cm4mlops|mlcommons@ck|ctuning@mlcommons-ck"


def matching_repos(home: Home, name: str) -> list[Repo]:
    """Repos by alias, uid, `ALIAS,UID`, folder name, path or URL."""
    names = {name, *split_commas(name)}
    if "://" in name or name.startswith("git@"):
        names = {git.parse_source(name).folder}
    repos = load_repos(home)
    path = os.path.realpath(os.path.expanduser(name))
    found = [r for r in repos if names & {r.alias, r.uid, os.path.basename(r.path)}]
    return found or [repo for repo in repos if os.path.realpath(repo.path) == path]


def one_repo(home: Home, name: str) -> Repo:
    found = matching_repos(home, name)
    if not found:
        hint = did_you_mean(name, (repo.alias for repo in load_repos(home)))
        raise NotFound(f"no repo `{name}` is registered", hint=hint or "`mlc list repo` lists them")
    if len(found) > 1:
        paths = [repo.path for repo in found]
        raise Error(f"several repos are named `{name}`", hint="give its path", details=paths)
    return found[0]


def holds_cm_scripts(path: str) -> bool:
    """Whether the repo is written for CM, mlcflow's forerunner, and so has nothing that runs."""
    root = Path(path)
    patterns = ("cmr.yaml", "cmr.json", "script/*/_cm.*", "*/script/*/_cm.*")
    if any(meta_names(names_in(str(folder))) for folder in root.glob("script/*")):
        return False
    return any(any(root.glob(pattern)) for pattern in patterns)


def _successor_note(alias: str) -> str:
    return (
        f"note: `{alias}` holds CM scripts (`_cm.yaml`), which are not used\n"
        f"hint: its successor is {COMMUNITY}; MLPerf Inference is built in, and needs neither"
    )


class Registrar:
    """One command's changes to the list of repos. It visits each repo once."""

    def __init__(
        self, home: Home, say: git.Say, *, force: bool = False, may_ask: bool = False
    ) -> None:
        self.home = home
        self.say = say
        self.force = force
        self.may_ask = may_ask
        self.outcomes: dict[str, str] = {}

    def add(self, path: Path, *, keep_rival: bool = False) -> None:
        """Register a folder. A repo with the same uid gives way, unless `keep_rival` is set."""
        self._register(path, None, keep_rival)

    def pull(self, source: git.Source, revision: git.Revision, *, keep_rival: bool = False) -> None:
        path, source = Path(self.home.root, source.folder), replace(source, may_ask=self.may_ask)
        if str(path) in self.outcomes:
            return
        if re.fullmatch(KNOWN_CM_REPO, source.folder, re.IGNORECASE) and not path.exists():
            self.say(_successor_note(source.folder))
            self.outcomes[str(path)] = "not needed"
            return
        with self._lock(path):
            if not path.exists():
                self.say(f"cloning {source.url}")
                git.clone(source, revision, path, self.say)
                self.outcomes[str(path)] = "cloned"
                if not os.path.exists(repo_meta_path(str(path))):
                    git.Checkout(path).ignore("meta.yaml")
            else:
                self._check_origin(path, source)
                self._update(git.Checkout(path, source), revision)
        self._register(path, source, keep_rival)

    def update(self, repo: Repo, revision: git.Revision, token: str = "") -> None:
        """Update a registered checkout, wherever it lies."""
        path = Path(repo.path)
        origin = git.origin_of(path)
        if not origin:
            raise Error(f"`{repo.alias}` has no remote to pull from", hint=f"it lies in {path}")
        source = git.Source(origin, path.name, token=token, may_ask=self.may_ask)
        if repo.path not in self.outcomes:
            with self._lock(path):
                self._update(git.Checkout(path, source), revision)
        self._register(path, source, keep_rival=True)

    def _lock(self, path: Path) -> FileLock:
        waited: list[str] = []

        def on_wait(holder: str) -> None:
            if not waited:
                waited.append(holder)
                self.say(f"waiting for {holder or 'another command'}, which is pulling {path.name}")

        lock = FileLock(f"{self.home.locks}/pull-{path.name}").acquire(on_wait)
        lock.describe(f"process {os.getpid()}")
        return lock

    def _check_origin(self, path: Path, source: git.Source) -> None:
        origin = git.origin_of(path)
        if not origin or _identity(origin) != _identity(source.url):
            what = f"a clone of {origin}" if origin else "no clone"
            raise Error(
                f"{path} is in the way: it is {what}",
                hint=f"move it aside, or remove it with `mlc rm repo {path.name}`",
            )
        if site_of(origin)[0] != site_of(source.url)[0]:
            self.say(f"note: {path.name} is cloned already, and goes on pulling from {origin}")

    def _update(self, checkout: git.Checkout, revision: git.Revision) -> None:
        before, changed = checkout.commit, checkout.changes()
        if changed and not self.force:
            self.say(
                f"warning: {checkout.path.name} has local changes, so it is left as it is\n"
                "hint: `--force` stashes them, pulls and applies them again"
            )
            self.outcomes[str(checkout.path)] = "skipped"
            return
        if revision.clone_arguments:
            self.say(
                f"note: {checkout.path.name} is cloned already, so `--extra_git_args` is not used"
            )
        (git.update_keeping_changes if changed else git.update)(checkout, revision, self.say)
        self.outcomes[str(checkout.path)] = "up to date" if checkout.commit == before else "updated"

    def _register(self, path: Path, source: git.Source | None, keep_rival: bool) -> None:
        known = {os.path.realpath(other.path): other for other in load_repos(self.home)}
        repo = Repo(str(path), _meta_of(path))
        same = known.pop(os.path.realpath(path), None)
        self.outcomes.setdefault(repo.path, "already registered" if same else "registered")
        rivals = [other for other in known.values() if repo.uid and other.uid == repo.uid]
        if holds_cm_scripts(repo.path):
            rivals = []
            self.say(_successor_note(repo.alias))
        else:
            self._pull_deps(repo, source)
        if rivals and not same and keep_rival:
            self.say(
                f"note: {rivals[0].path} has the same uid, and stays registered instead of {path}"
            )
            self.outcomes[repo.path] += ", but not registered"
        elif not same:
            register(self.home, repo.path)
            for rival in rivals:
                unregister(self.home, rival.path)
                self.say(f"note: {rival.path} has the same uid, and is no longer registered")

    def _pull_deps(self, repo: Repo, parent: git.Source | None) -> None:
        for entry in repo.meta.get("deps") or ():
            source = git.parse_source(entry["url"])
            if parent and parent.token and site_of(parent.url) == site_of(source.url):
                source = replace(source, user=parent.user, token=parent.token)
            revision = git.Revision(
                branch=str(entry.get("branch") or ""), checkout=str(entry.get("checkout") or "")
            )
            self.pull(source, revision, keep_rival=not is_false(entry.get("is_alias_okay")))


def _identity(url: str) -> list[str]:
    """The owner and name, which a repo keeps between its HTTPS and SSH addresses."""
    return url.lower().rstrip("/").removesuffix(".git").replace(":", "/").split("/")[-2:]


def _meta_of(path: Path) -> dict[str, Any]:
    """The repo's meta.yaml, which is written first if there is none."""
    file = Path(repo_meta_path(str(path)))
    if not file.exists():
        write_atomic(file, yaml.safe_dump({"alias": path.name, "uid": new_uid()}))
    meta = load_meta(str(file))
    if not isinstance(meta, dict):
        raise Error(f"{file} is not a mapping", hint="it needs the keys `alias` and `uid`")
    if meta.get("automation_alias") == "script":
        raise Error(f"{path} is a script, not a repo", hint="give the folder that holds `script/`")
    deps = meta.get("deps") or []
    if not isinstance(deps, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("url"), str) for entry in deps
    ):
        raise Error(f"`deps` in {file} is not a list of repos", hint="each needs `- url: URL`")
    return meta
