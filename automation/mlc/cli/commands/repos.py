"""`pull`, `add`, `list`, `find`, `show` and `rm repo`; `reindex`."""

from __future__ import annotations

import os
import shlex
import sys
from collections import Counter
from pathlib import Path

from mlc.catalog import git
from mlc.catalog.catalog import Catalog
from mlc.catalog.index import index_path
from mlc.catalog.registering import Registrar, holds_cm_scripts, matching_repos, one_repo
from mlc.catalog.repos import BUILTIN, Repo, builtin_repo, load_repos, repo_meta_path, unregister
from mlc.cli.parse.call import Call
from mlc.cli.render.failure import error_text
from mlc.cli.render.listing import (
    Item,
    Result,
    answer,
    confirm,
    count,
    facts,
    may_ask,
    nothing_found,
    subject,
    table,
    text_flag,
)
from mlc.errors import Error, UsageError
from mlc_cache.drafts import Draft
from mlc_cache.files import remove_tree

MAX_HIDDEN_SHOWN = 3


def _item(repo: Repo, **more: object) -> Item:
    return Item(
        repo.path, repo.meta, repo, alias=repo.alias, uid=repo.uid, commit=repo.commit(), **more
    )


def _report(call: Call, registrar: Registrar, failed: int = 0) -> Result:
    items = [_item(Repo(path), status=status) for path, status in registrar.outcomes.items()]
    catalog = Catalog(call.home)
    hidden = [
        s
        for s in catalog.hidden
        if {s.repo.path, catalog.hider_of(s).repo.path} & registrar.outcomes.keys()
    ]
    for script in hidden[:MAX_HIDDEN_SHOWN]:
        call.say(f"warning: {catalog.hiding(script)}")
    if hidden[MAX_HIDDEN_SHOWN:]:
        call.say(f"warning: {len(hidden)} scripts are hidden in all; `mlc lint` lists them")
    lines = (f"{i['alias']}: {i['status']}" + f" ({i.path})" * os.path.isdir(i.path) for i in items)
    failure = {"return": 1, "error": f"could not pull {count(failed, 'repo')}"} if failed else {}
    return answer(call, items, "\n".join(lines), **failure)


def add(call: Call) -> Result:
    name = subject(call, "repo", "url", needed="PATH")
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not path.is_dir():
        is_path = os.sep in name or name.startswith((".", "~"))
        # A missing parent is more likely a slip than a wish for several new folders.
        if (
            "://" in name
            or name.startswith("git@")
            or os.path.lexists(path)
            or not path.parent.is_dir()
        ):
            raise Error(
                f"`{name}` is not a folder",
                hint="give a folder, a name or a path for a new repo, or a URL to `mlc pull repo`",
            )
        if path.name == BUILTIN:
            raise UsageError(f"`{BUILTIN}` names mlcrun's own scripts", hint="choose another name")
        path = path if is_path else Path(call.home.root, name)
        if not path.exists():
            call.say(f"made the folder {path}")
        (path / "script").mkdir(parents=True, exist_ok=True)
    registrar = Registrar(call.home, call.say, may_ask=may_ask(call))
    registrar.add(path, keep_rival=call.switch("ignore_on_conflict"))
    return _report(call, registrar)


def pull(call: Call) -> Result:
    # The token comes first: after `--pat TOKEN`, an error about a stray word would print it.
    token, revision, name = text_flag(call, "pat"), _revision(call), subject(call, "repo", "url")
    if token and call.switch("ssh"):
        raise UsageError("`--pat` and `--ssh` exclude each other", hint="keep one")
    registrar = Registrar(
        call.home, call.say, force=call.switch("force", "f"), may_ask=may_ask(call)
    )
    known = load_repos(call.home)
    if not name:
        return _pull_all(call, registrar, revision)
    if "/" not in name and any(name in (r.alias, r.uid) and _is_meant_by(r, name) for r in known):
        if call.switch("ssh"):
            call.say(f"note: {name} is cloned already, so `--ssh` is not used")
        registrar.update(one_repo(call.home, name), revision, token)
    else:
        source = git.parse_source(name, token=token, ssh=call.switch("ssh"))
        registrar.pull(source, revision, keep_rival=call.switch("ignore_on_conflict"))
    return _report(call, registrar)


def _is_meant_by(repo: Repo, name: str) -> bool:
    """Whether a repo that matches `name` is the one that it means.

    A fork keeps its upstream's alias, so `OWNER@NAME` must also be the folder's name.
    """
    return not git.SHORT_NAME.fullmatch(name) or os.path.basename(repo.path) == name


def _pull_all(call: Call, registrar: Registrar, revision: git.Revision) -> Result:
    for flag in ("branch", "checkout", "tag", "pat", "ssh", "extra_git_args"):
        if flag in call.flags:
            raise UsageError(f"`--{flag}` is for one repo", hint="name it: `mlc pull repo NAME`")
    failed = 0
    for repo in load_repos(call.home):
        try:
            if not repo.builtin and git.origin_of(Path(repo.path)):
                registrar.update(repo, revision)
        except Error as failure:
            failed += 1
            print(call.mask(error_text(failure)), file=sys.stderr)
    if not failed and not registrar.outcomes:
        call.say("no repo has a remote to pull from")
    return _report(call, registrar, failed)


def _revision(call: Call) -> git.Revision:
    names = {flag: text_flag(call, flag) for flag in ("branch", "tag", "checkout")}
    # Published instructions pair `--branch` with `--checkout`, for a commit on that branch.
    if names["tag"] and (names["branch"] or names["checkout"]):
        raise UsageError("`--tag` excludes `--branch` and `--checkout`", hint="keep one")
    depth = text_flag(call, "depth") or str(int(call.switch("shallow")))
    if not depth.isdecimal() or ("depth" in call.flags and not 0 < int(depth) < 1 << 31):
        raise UsageError(f"`--depth={depth}` is not a number of commits", hint="try `--depth=1`")
    try:
        arguments = tuple(shlex.split(text_flag(call, "extra_git_args")))
    except ValueError as failure:
        raise UsageError("`--extra_git_args` has an unclosed quote", hint="close it") from failure
    return git.Revision(**names, depth=int(depth), clone_arguments=arguments)


def list_repos(call: Call) -> Result:
    name = subject(call, "repo", "url")
    items = _described(call, matching_repos(call.home, name) if name else load_repos(call.home))
    if not items:
        return nothing_found(call, "repo", name)
    rows = [(i["alias"], i["scripts"], i["commit"][:9], i.path) for i in items]
    return answer(call, items, table(("ALIAS", "SCRIPTS", "COMMIT", "PATH"), rows))


def _described(call: Call, repos: list[Repo]) -> list[Item]:
    scripts = Counter(script.repo.path for script in Catalog(call.home).scripts)
    return [_item(repo, scripts=scripts[repo.path]) for repo in repos]


def find(call: Call) -> Result:
    name = subject(call, "repo", "url", needed="NAME")
    items = [_item(repo) for repo in matching_repos(call.home, name)]
    if not items:
        return nothing_found(call, "repo", name)
    return answer(call, items, "\n".join(item.path for item in items))


def show(call: Call) -> Result:
    name = subject(call, "repo", "url")
    items = _described(call, [one_repo(call.home, name)] if name else load_repos(call.home))
    for item in items:
        item.update(url="", branch="", changes=[], note="")
        if git.is_checkout(item.path):
            checkout = git.Checkout(Path(item.path))
            item.update(url=checkout.origin, branch=checkout.branch, changes=checkout.changes())
        if holds_cm_scripts(item.path):
            item["note"] = "its CM scripts (`_cm.yaml`) are not used"
    pages = (facts(i["alias"], {k: v for k, v in i.items() if k != "alias"}) for i in items)
    return answer(call, items, "\n\n".join(pages))


def remove(call: Call) -> Result:
    repo = one_repo(call.home, subject(call, "repo", "url", needed="NAME"))
    if repo.builtin or repo.path == call.home.local:
        hint = "it is part of mlcrun" if repo.builtin else "`mlc rm cache` empties its cache"
        raise Error(f"the repo `{repo.alias}` cannot be removed", hint=hint)
    path = Path(repo.path)
    in_home = path.parent.samefile(call.home.root)
    if in_home and not path.is_symlink() and (unsaved := _unsaved_work(path)):
        confirm(call, f"delete {path} with work that exists nowhere else", unsaved)
    item = _item(repo, status="removed" if in_home else "unregistered; its files are kept")
    unregister(call.home, repo.path)
    if in_home:
        # Renamed first, so that an interruption leaves nothing in the next pull's way.
        with Draft(path.parent) as trash:
            path.rename(trash)
    return answer(call, [item], f"{repo.alias}: {item['status']} ({path})")


def _unsaved_work(path: Path) -> list[str]:
    if git.is_checkout(path):
        return git.Checkout(path).unsaved_work()
    meta = Path(repo_meta_path(str(path)))
    files = (file for file in path.rglob("*") if file.is_file() and file != meta)
    return [str(file.relative_to(path)) for file in files]


def reindex(call: Call) -> Result:
    if (target := subject(call)) not in ("", "all", "script", "cache", "experiment", "repo"):
        raise UsageError(f"`{target}` has no index", hint="write `mlc reindex`")
    remove_tree(call.home.index)
    remove_tree(index_path(call.home, builtin_repo()))
    catalog = Catalog(call.home)
    unread = [extension.problem for extension in catalog.extensions if not extension.alias]
    problems = [*unread, *catalog.warnings, *map(catalog.hiding, catalog.hidden)]
    for problem in filter(None, [*problems, *(script.problem for script in catalog.scripts)]):
        call.say(f"warning: {problem}")
    text = f"indexed {count(len(catalog.scripts), 'script')} in {count(len(catalog.repos), 'repo')}"
    return answer(call, [_item(repo) for repo in catalog.repos], text)
