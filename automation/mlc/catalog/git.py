"""Cloning and updating a checkout. A token is handed to git for one command, and never stored."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from mlc.errors import Error, UsageError
from mlc.git import Git, GitFailed, Login, check_revision
from mlc_cache.drafts import Draft
from mlc_cache.files import remove_tree, share_with_group
from mlc_cache.urls import without_user

Say = Callable[[str], None]
ATTEMPTS = 3
ON_GITHUB = re.compile(r"(?:(?:https?|ssh)://(?:git@)?|git@)github\.com[:/]([\w.-]+)/([\w.-]+)")
SHORT_NAME = re.compile(r"(\w[\w.-]*)@([\w.-]+)")
# What git says when trying again cannot help, and the next step for each.
LASTING_FAILURES = {
    "remote branch .* not found": "check the name of the branch or tag",
    "authentication failed|could not read (username|password)|error: 40[13]|permission denied": (
        "check the repo's name; a private one needs `--pat=TOKEN` or `--ssh`"
    ),
    "not found|does not exist|does not appear to be a git": "check the repo's name or URL",
    "host key verification failed": "connect to the host once with `ssh` to accept its key",
    "no space left|quota exceeded": "free some disk space, or point MLC_REPOS at another disk",
    "unknown (option|switch)|too many arguments": "check `--extra_git_args`",
}


@dataclass(frozen=True)
class Source:
    """Where a repo comes from, and the name of its folder in the home."""

    url: str
    folder: str
    user: str = "x-access-token"
    token: str = field(default="", repr=False)
    may_ask: bool = False  # for a password, at the terminal


@dataclass(frozen=True)
class Revision:
    """What to check out, and how."""

    branch: str = ""
    tag: str = ""
    checkout: str = ""
    depth: int = 0
    clone_arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in (self.branch, self.tag, self.checkout):
            check_revision(name)

    @property
    def name(self) -> str:
        return self.checkout or self.tag or self.branch


def parse_source(text: str, *, token: str = "", ssh: bool = False) -> Source:
    """Read `OWNER@NAME`, a URL, or the path of a git repository."""
    url, user = text.strip().rstrip("/"), Source.user
    if short := SHORT_NAME.fullmatch(url):
        url = f"https://github.com/{short[1]}/{short[2].removesuffix('.git')}.git"
    elif signed := re.match(r"(https?://)([^/]*)@(.*)", url):
        url = signed[1] + signed[3]
        name, _, password = map(unquote, signed[2].partition(":"))
        # GitHub's own instructions put a token where the user's name would be.
        user, token = (name, password) if password else (name, token) if token else (user, name)
    elif os.path.isdir(url):
        url = os.path.abspath(url)
    elif not re.match(r"\w[\w+]*://.|\w[\w.@-]*:[^:]", url):
        raise UsageError(f"`{text}` names no repo", hint="give OWNER@NAME or a git URL")
    if ssh and (web := re.match(r"https?://([^/:]+)[^/]*/(.+)", url)):
        url = f"git@{web[1]}:{web[2]}"
    on_github = ON_GITHUB.fullmatch(url)
    folder = "@".join(on_github.groups()) if on_github else re.split("[/:]", url)[-1]
    folder = folder.removesuffix(".git")
    if not folder or folder.startswith(".") or folder in ("local", "builtin"):
        raise UsageError(f"a repo's folder cannot be named `{folder}`", hint="rename the repo")
    return Source(url, folder, user, token)


class Checkout:
    """A folder that holds a git repository."""

    def __init__(self, path: Path, source: Source | None = None) -> None:
        self.path = path
        self.source = source
        login = Login(source.url, source.user, source.token) if source and source.token else None
        self.git = Git(path, login, may_ask=bool(source and source.may_ask))

    def ask(self, *arguments: str) -> str:
        """Git's answer, or nothing when it has none."""
        try:
            return self.git(*arguments)
        except GitFailed:
            return ""

    @property
    def branch(self) -> str:
        return self.ask("symbolic-ref", "--short", "-q", "HEAD")

    @property
    def commit(self) -> str:
        return self.ask("rev-parse", "-q", "--verify", "HEAD")

    @property
    def origin(self) -> str:
        """The remote's URL, less any credentials that another tool left in it."""
        self.git("rev-parse", "--git-dir")  # `config` is silent about a damaged or foreign repo.
        url = self.ask("config", "remote.origin.url")
        return without_user(url) if url.startswith("http") else url

    def changes(self, *, untracked: bool = False) -> list[str]:
        mode = "normal" if untracked else "no"
        return self.git("status", "--porcelain", f"--untracked-files={mode}").splitlines()

    def unsaved_work(self) -> list[str]:
        """What exists only here: changed and new files, stashes, and commits on no remote."""
        commits = self.ask("log", "--oneline", "HEAD", "--branches", "--not", "--remotes", "--tags")
        return [
            *(line for line in self.changes(untracked=True) if "__pycache__" not in line),
            *self.ask("stash", "list").splitlines(),
            *(f"commit {line}" for line in commits.splitlines()),
        ]

    def ignore(self, name: str) -> None:
        """Keep a file of ours out of git's sight, so that it never blocks an update."""
        listing = self.path / self.git("rev-parse", "--git-path", "info/exclude")
        listing.parent.mkdir(exist_ok=True)
        with listing.open("a") as file:
            file.write(f"\n/{name}\n")


def is_checkout(path: str | Path) -> bool:
    return Path(path, ".git").exists()


def origin_of(path: Path) -> str:
    """The URL that a folder pulls from, or nothing."""
    return Checkout(path).origin if is_checkout(path) else ""


def _retried(what: str, attempt: Callable[[], object], say: Say) -> None:
    for number in range(1, ATTEMPTS + 1):
        try:
            attempt()
            return
        except GitFailed as failure:
            said = "\n".join(failure.details).lower()
            hint = next((h for sign, h in LASTING_FAILURES.items() if re.search(sign, said)), "")
            if hint or number == ATTEMPTS:
                hint = hint or "check the network and proxy settings; `--shallow` fetches less"
                raise Error(f"could not {what}", hint=hint, details=failure.details) from failure
            say(f"could not {what}; trying again ({number + 1}/{ATTEMPTS})")
            time.sleep(number / 2)


def clone(source: Source, revision: Revision, target: Path, say: Say) -> None:
    """Clone into `target`, which appears whole or not at all. The caller holds its lock."""
    options = [*revision.clone_arguments]
    if revision.branch or revision.tag:
        options.append(f"--branch={revision.tag or revision.branch}")
    if revision.depth:
        options += [f"--depth={revision.depth}", "--no-local"]

    def attempt(draft: str) -> None:
        remove_tree(draft)
        Checkout(target.parent, source).git("clone", "-q", *options, "--", source.url, draft)

    with Draft(target.parent) as draft:
        _retried(f"clone {source.url}", lambda: attempt(draft), say)
        if revision.checkout:
            _switch(Checkout(Path(draft), source), revision)
        share_with_group(draft)
        os.rename(draft, target)


def update(checkout: Checkout, revision: Revision, say: Say) -> None:
    """Fetch, move to the revision if one is named, and fast-forward the branch."""
    origin = checkout.origin
    _retried(f"fetch {origin}", lambda: checkout.git("fetch", "-q", "origin"), say)
    if revision.name:
        _switch(checkout, revision)
    if checkout.ask("rev-parse", "-q", "--verify", "@{upstream}"):
        try:
            checkout.git("merge", "-q", "--ff-only", "@{upstream}")
        except GitFailed as failure:
            failure.hint = f"merge or rebase by hand in {checkout.path}"
            raise
    # Cut last: a cut history would hide the ancestry that the fast-forward looks for.
    if depth := _depth_option(checkout, revision):
        _retried(f"fetch {origin}", lambda: checkout.git("fetch", "-q", *depth, "origin"), say)


def _depth_option(checkout: Checkout, revision: Revision) -> list[str]:
    """Return git's `--depth` option, or nothing for a clone that has its full history."""
    shallow = checkout.ask("rev-parse", "--is-shallow-repository") == "true"
    return [f"--depth={revision.depth}"] if revision.depth and shallow else []


def _switch(checkout: Checkout, revision: Revision) -> None:
    name = revision.name
    wanted = f"refs/tags/{name}" if revision.tag else name
    known = (wanted,) if revision.tag else (wanted, f"origin/{name}")
    if not any(checkout.ask("rev-parse", "-q", "--verify", f"{ref}^{{commit}}") for ref in known):
        wanted = _fetch_by_name(checkout, revision)
    checkout.git("checkout", "-q", wanted, "--")


def _fetch_by_name(checkout: Checkout, revision: Revision) -> str:
    """Fetch a branch, tag or commit that a shallow clone of one branch lacks."""
    name, depth = revision.name, _depth_option(checkout, revision)
    if not revision.tag and checkout.ask("ls-remote", "origin", f"refs/heads/{name}"):
        checkout.git("remote", "set-branches", "--add", "origin", name)
        checkout.git("fetch", "-q", *depth, "origin")
        return name
    try:
        checkout.git("fetch", "-q", *depth, "origin", name)
    except GitFailed as failure:
        raise Error(
            f"{checkout.origin} has no branch, tag or commit `{name}`",
            hint="check the name; a commit that a shallow clone lacks needs its full hash",
            details=failure.details,
        ) from failure
    return "FETCH_HEAD"


def update_keeping_changes(checkout: Checkout, revision: Revision, say: Say) -> None:
    """Stash, update and apply again. Changes that no longer apply stay in the stash."""
    stashes = checkout.ask("stash", "list")
    checkout.git("stash", "push", "-q", "-m", "local changes from before mlc pull repo --force")
    if checkout.ask("stash", "list") == stashes:
        # Git stashes nothing inside a submodule, and an older stash is not ours to apply.
        update(checkout, revision, say)
        return
    try:
        update(checkout, revision, say)
    finally:
        try:
            checkout.git("stash", "pop", "-q")
        except GitFailed as failure:
            checkout.git("reset", "-q", "--hard")
            raise Error(
                f"{checkout.path.name} is updated, but your changes no longer apply to it",
                hint=f"they are safe in the stash: run `git stash pop` in {checkout.path}",
                details=failure.details,
            ) from failure
