from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

import mlc
from mlc.basics import pinned
from mlc.basics.files import expect_folder, stamp, with_extra_key
from mlc.basics.remote import blob_store, check_name, join_inside
from mlc.git import check_revision
from mlc_cache.urls import public_url

DEFAULT_DEPTH = 5
REVISION_KEYS = ("MLC_GIT_SHA", "MLC_GIT_CHECKOUT_TAG", "MLC_GIT_BRANCH", "MLC_GIT_CHECKOUT")


def plan(step: mlc.Step) -> mlc.Plan:
    if step.pending:
        return mlc.Plan()
    for program in ["git", *(["git-lfs"] if "lfs" in step.variations else [])]:
        if not shutil.which(program):
            raise mlc.Error(f"`{program}` is not installed", hint="install it and run this again")
    check_name(step.inputs["folder"])
    _patches(step)
    expect_folder(step.inputs, "outdirname")
    is_here = _is_kept(step) or _is_local(step)  # `_is_kept` goes first: it checks the flags.
    return mlc.Plan(downloads=[] if is_here else [(public_url(_url(step)), None)])


def run(step: mlc.Step) -> dict[str, str]:
    from .checkout import Checkout

    folder = join_inside(step.work_dir, step.inputs["folder"])
    checkout = Checkout(step, folder, _url(step), _depth(step), _submodules(step))
    revision = _revision(step)
    name, basis = _pin(step)
    answer = step.pin(
        name,
        lambda: checkout.clone(revision, is_branch=revision == step.env.get("MLC_GIT_BRANCH")),
        basis=basis,
        local=_is_local(step),
        stale=not _is_kept(step),
    )
    checkout.restore(answer)
    for patch in _patches(step):
        checkout.git("apply", "--", str(patch))
    (step.work_dir / "patches.stamp").write_text(stamp(*_patches(step)))
    if outdirname := step.inputs["outdirname"]:
        folder = join_inside(Path(outdirname), step.inputs["folder"])
        checkout.copy_to(folder)
    exports = {
        "MLC_GIT_CHECKOUT_PATH": str(folder),
        "MLC_GIT_REPO_CHECKOUT_PATH": str(folder),
        "MLC_GIT_REPO_CHECKOUT_FOLDER": folder.name,
        "MLC_GIT_REPO_CHECKOUT": revision,
        "MLC_GIT_REPO_CURRENT_HASH": answer["commit"],
        "MLC_GIT_REPO_URL": public_url(_url(step)),
    }
    if key := step.inputs["env_key"]:
        exports[f"MLC_GIT_REPO_{key.lstrip('_')}_CHECKOUT_PATH"] = str(folder)
    return with_extra_key(exports, step.inputs["path_env_name"], str(folder))


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    if exports["MLC_GIT_REPO_URL"] != public_url(_url(step)):
        return "the path names another repository from here"
    if (step.work_dir / "patches.stamp").read_text() != stamp(*_patches(step)):
        return "a patch changed"
    return None if os.path.isdir(exports["MLC_GIT_CHECKOUT_PATH"]) else "the checkout is gone"


def _url(step: mlc.Step) -> str:
    if not (url := step.env.get("MLC_GIT_URL")):
        raise mlc.UsageError("no repository was given", hint="give `--url=URL` or `_repo.URL`")
    path = os.path.normpath(step.user_dir / url)
    return path if os.path.exists(path) else url


def _is_kept(step: mlc.Step) -> bool:
    known = pinned.checked_pin(
        step, *_pin(step), lambda it: pinned.are_strings(it["commit"], it["blob"])
    )
    return bool(known and blob_store(step).find([], known["blob"]))


def _is_local(step: mlc.Step) -> bool:
    return _url(step).startswith(("/", "file:"))


def _revision(step: mlc.Step) -> str:
    revision = next(filter(None, map(step.env.get, REVISION_KEYS)), "HEAD")
    check_revision(revision)
    return revision


def _depth(step: mlc.Step) -> int:
    """Parse the depth: a number, or git's whole option (`--depth 5`), as mlcflow takes."""
    text = step.env.get("MLC_GIT_DEPTH", str(DEFAULT_DEPTH))
    number = text.strip().removeprefix("--depth").lstrip(" =") or "0"
    if not number.isdecimal():
        raise mlc.UsageError(
            f"`{text}` is not a depth", hint="give a number of commits, or 0 for all"
        )
    return int(number)


def _submodules(step: mlc.Step) -> list[str] | None:
    """The submodules' paths: an empty list for all of them, and None for none."""
    named = [name for name in step.env.get("MLC_GIT_SUBMODULES", "").split(";") if name]
    return None if "no-recurse-submodules" in step.variations and not named else named


def _patches(step: mlc.Step) -> list[Path]:
    names = step.inputs["patches"] or step.env.get("MLC_GIT_PATCH_FILEPATHS", "").split(",")
    paths = [step.user_dir / name for name in names if name]
    for path in paths:
        if not path.is_file():
            raise mlc.Error(f"there is no patch at `{path}`", hint="check `--patches`")
    return paths


def _pin(step: mlc.Step) -> tuple[str, str]:
    """Return the pin's name and basis. Only a commit has a basis, since a branch can move."""
    revision = _revision(step)
    submodules = _submodules(step)
    parts = [f"depth {_depth(step)}", *(["no submodules"] if submodules is None else submodules)]
    parts += ["lfs"] if "lfs" in step.variations else []
    name = f"repository {public_url(_url(step))}@{revision} ({', '.join(parts)})"
    return name, revision if re.fullmatch("[0-9a-f]{40}", revision) else ""
