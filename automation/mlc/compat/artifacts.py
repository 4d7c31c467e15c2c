"""`automation.find_artifact`: looking for an installed tool of a wanted version."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from mlc.errors import NotFound
from mlc.resolve.values import copy_data, is_true

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.session import Session

_SEARCH_DEPTH = 4
_VERSION_SUFFIXES = ("", ".N", ".NN", "-N", "-NN", "N", "NN", "N.N", "NN.N", "NN.NN")


def default_folders(i: Data) -> list[str]:
    return [
        folder
        for folder in os.environ.get(i.get("default_path_env_key") or "", "").split(":")
        if folder
    ]


def find_artifact(i: Data, detect_version: Callable[[Data], Data], session: Session) -> Data:
    env, key = i["env"], i.get("env_path_key")
    given = [folder for folder in str(env.get("MLC_TMP_PATH") or "").split(":") if folder]
    name = i["file_name"]
    if file := str(env.get("MLC_INPUT") or "").strip():
        file = os.path.join(session.cwd, file)
        if not os.path.isfile(file):
            return {"return": 1, "error": f"the file {file} does not exist"}
        candidates = [file]
    else:
        given = [
            folder if os.path.isdir(folder) else os.path.join(session.cwd, folder)
            for folder in given
        ]
        missing = [folder for folder in given if not os.path.isdir(folder)]
        if missing and not is_true(env.get("MLC_TMP_PATH_IGNORE_NON_EXISTANT")):
            return {"return": 1, "error": f"the folder {missing[0]} does not exist"}
        candidates = _files(name, _folders(i, given))

    if hook := i.get("hook"):
        candidates = [path for path in candidates if not hook({"file": path}).get("skip")]
    usable: Iterator[str] = iter(candidates)
    if i.get("detect_version"):
        trials = ((path, {**i, "env": {**copy_data(env), key: path}}) for path in candidates)
        usable = (path for path, trial in trials if detect_version(trial)["return"] == 0)
    # Without a choice to offer, no candidate after the first usable one needs to be run.
    options = (
        [path for path in [next(usable, None)] if path]
        if is_true(env.get("MLC_QUIET"))
        else list(usable)
    )
    if not options:
        return {
            "return": NotFound.api_code,
            "error": f"`{name}` was not found{' in a usable version' * bool(candidates)}",
        }
    return _found(i, options[session.choose(f"Several files match `{name}`", options)])


def _folders(i: Data, given: list[str]) -> list[str]:
    if given and i.get("force_given_path"):
        return given
    tree = []
    if top := str(i["env"].get("MLC_SEARCH_FOLDER_PATH") or "").rstrip("/"):
        for folder, subfolders, _ in os.walk(top):
            tree.append(folder)
            subfolders[:] = (
                sorted(subfolders) if folder[len(top) :].count("/") < _SEARCH_DEPTH else []
            )
    return given + tree + ([] if given else default_folders(i))


def _files(name: str, folders: list[str]) -> list[str]:
    by_identity: dict[str, str] = {}
    for folder in dict.fromkeys(folders):
        for suffix in _VERSION_SUFFIXES:
            pattern = os.path.join(
                glob.escape(os.path.abspath(folder)), name + suffix.replace("N", "[0-9]")
            )
            for path in filter(os.path.isfile, sorted(glob.glob(pattern))):
                by_identity.setdefault(os.path.realpath(path), path)
    return list(by_identity.values())


def _found(i: Data, path: str) -> Data:
    env, defaults = i["env"], default_folders(i)
    folder, name = os.path.split(path)
    if i.get("env_path_key"):
        env[i["env_path_key"]] = path
    if i.get("default_path_env_key") and folder not in defaults:
        key = f"+{i['default_path_env_key']}"
        env[key] = [folder, *(other for other in env.get(key, []) if other != folder)]
        for sibling, extra_key in (i.get("extra_paths") or {}).items():
            extra = os.path.join(os.path.dirname(folder), sibling)
            if os.path.isdir(extra) and extra not in env.setdefault(extra_key, []):
                env[extra_key].append(extra)
    return {
        "return": 0,
        "found_path": folder,
        "found_file_path": path,
        "found_file_name": name,
        "default_path_list": defaults,
    }
