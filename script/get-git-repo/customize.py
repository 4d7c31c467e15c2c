from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

import mlc
from mlc.basics import pinned
from mlc.basics.files import also_named, stamp
from mlc.basics.remote import blob_store, check_name, inside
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
    at_hand = _is_kept(step) or _is_local(step)  # in this order, so that the flags are checked
    return mlc.Plan(downloads=[] if at_hand else [(public_url(_url(step)), None)])


def run(step: mlc.Step) -> dict[str, str]:
    from .checkout import Checkout

    folder = inside(step.work_dir, step.inputs["folder"])
    checkout = Checkout(step, folder, _url(step), _depth(step), _submodules(step))
    revision = _revision(step)
    name, basis = _pin(step)
    answer = step.pin(
        name,
        lambda: checkout.clone(revision),
        basis=basis,
        local=_is_local(step),
        stale=not _is_kept(step),
    )
    checkout.restore(answer)
    for patch in _patches(step):
        checkout.git("apply", "--", str(patch))
    (step.work_dir / "patches.stamp").write_text(stamp(*_patches(step)))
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
    return also_named(exports, step.inputs["path_env_name"], str(folder))


def check(step: mlc.Step, exports: dict[str, str]) -> str | None:
    if exports["MLC_GIT_REPO_URL"] != public_url(_url(step)):
        return "the path names another repository from here"
    if (step.work_dir / "patches.stamp").read_text() != stamp(*_patches(step)):
        return "a patch changed"
    return None if os.path.isdir(exports["MLC_GIT_CHECKOUT_PATH"]) else "the checkout is gone"


def _url(step: mlc.Step) -> str:
    if not (url := step.env.get("MLC_GIT_URL")):
        raise mlc.UsageError("nothing says what to clone", hint="give `--url=URL` or `_repo.URL`")
    path = os.path.normpath(step.user_dir / url)
    return path if os.path.exists(path) else url


def _is_kept(step: mlc.Step) -> bool:
    known = pinned.known(step, *_pin(step), lambda it: pinned.are_texts(it["commit"], it["blob"]))
    return bool(known and blob_store(step).find([], known["blob"]))


def _is_local(step: mlc.Step) -> bool:
    return _url(step).startswith(("/", "file:"))


def _revision(step: mlc.Step) -> str:
    revision = next(filter(None, map(step.env.get, REVISION_KEYS)), "HEAD")
    check_revision(revision)
    return revision


def _depth(step: mlc.Step) -> int:
    """Community scripts write the whole option, as in `--depth 5`."""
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
    """The pin's name, and the basis on which an earlier answer holds: a commit never changes."""
    revision = _revision(step)
    submodules = _submodules(step)
    parts = [f"depth {_depth(step)}", *(["no submodules"] if submodules is None else submodules)]
    parts += ["lfs"] if "lfs" in step.variations else []
    name = f"repository {public_url(_url(step))}@{revision} ({', '.join(parts)})"
    return name, revision if re.fullmatch("[0-9a-f]{40}", revision) else ""
