"""What hooks import as `utils` or `mlc.utils`.

By the old convention most helpers take one dict, and answer with a dict whose `return` is above
zero on failure. Relative paths are the hook's: they start from the working directory.
"""

from __future__ import annotations

import os

from mlc.resolve.tags import is_uid
from mlc.resolve.values import is_false, is_true

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Answer = dict[str, Any]

# Hooks that say `from utils import *` also get these modules under mlcflow.
_MODULES = ("json", "platform", "re", "shutil", "subprocess", "sys")
__all__ = ["is_false", "is_true", "is_uid"]
__all__ += [
    *("check_if_true_yes_on", "download_file", "get_new_uid", "load_json", "load_txt", "logger"),
    *("merge_dicts", "os", "run_system_cmd", "save_json", "save_txt", "save_yaml", "system"),
    *("unzip_file", *_MODULES),
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "logger":
        return import_module("logging").getLogger("mlc")
    if name in _MODULES:
        return import_module(name)
    raise AttributeError(f"module 'utils' has no attribute {name!r}")


def check_if_true_yes_on(env: dict[str, Any], key: str) -> bool:
    return is_true(env.get(key))


def get_new_uid() -> Answer:
    return {"return": 0, "uid": os.urandom(8).hex()}


def _answer(work: Callable[[], Answer | None]) -> Answer:
    try:
        return {"return": 0, **(work() or {})}
    except (OSError, ValueError, TypeError) as failure:
        return {"return": 1, "error": str(failure)}


def _read(file_name: str, encoding: str | None = None) -> str:
    with open(file_name, encoding=encoding or "utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def load_txt(
    file_name: str,
    check_if_exists: bool = False,
    split: bool = False,
    match_text: str | None = None,
    fail_if_no_match: str | None = None,
    remove_after_read: bool = False,
    encoding: str | None = None,
) -> Answer:
    """Read a text file. A missing file is a failure with or without `check_if_exists`."""

    def load() -> Answer:
        text = _read(file_name, encoding)
        if remove_after_read:
            os.unlink(file_name)
        answer: Answer = {"string": text, **({"list": text.splitlines()} if split else {})}
        if match_text:
            import re

            if match := re.search(match_text, text):
                answer["match"] = match
            elif fail_if_no_match:
                raise ValueError(fail_if_no_match)
        return answer

    return _answer(load)


def load_json(file_name: str, encoding: str | None = None) -> Answer:
    import json

    return _answer(lambda: {"meta": json.loads(_read(file_name, encoding))})


def _save(file_name: str, render: Callable[[], str]) -> Answer:
    from mlc_cache.files import write_atomic

    return _answer(lambda: write_atomic(os.path.realpath(file_name), render()))


def save_txt(file_name: str, string: str) -> Answer:
    return _save(file_name, lambda: string)


def save_json(file_name: str, meta: object) -> Answer:
    import json

    return _save(file_name, lambda: json.dumps(meta, indent=4))


def save_yaml(file_name: str, meta: object, sort_keys: bool = True) -> Answer:
    import yaml

    return _save(file_name, lambda: yaml.safe_dump(meta, sort_keys=sort_keys))


def merge_dicts(i: dict[str, Any]) -> Answer:
    """Merge `dict2` into `dict1`. Lists are replaced unless `append_lists` is set."""
    target = i.get("dict1", {})
    for key, value in i.get("dict2", {}).items():
        present = target.get(key)
        if isinstance(present, dict) and isinstance(value, dict):
            merge_dicts({**i, "dict1": present, "dict2": value})
        elif isinstance(present, list) and isinstance(value, list) and i.get("append_lists"):
            for item in list(value):
                if not (i.get("append_unique") and item in present):
                    present.append(item)
        else:
            target[key] = value
    return {"return": 0, "merged": target, "dict1": target}


def run_system_cmd(i: dict[str, Any]) -> Answer:
    """Run the shell command `cmd`, in the folder `path` if that is given."""
    import subprocess

    def run() -> Answer:
        done = subprocess.run(
            i["cmd"],
            shell=True,
            cwd=i.get("path") or None,
            capture_output=True,
            text=True,
            errors="replace",
        )
        failure = {"return": 1, "error": f"the command exited with status {done.returncode}"}
        output = {"output": done.stdout.strip(), "error_output": done.stderr.strip()}
        return {**output, **(failure if done.returncode else {})}

    return _answer(run)


def system(i: dict[str, Any]) -> Answer:
    """Like `run_system_cmd`, but `stdout` and `stderr` may name files for the output."""
    answer = run_system_cmd(i)
    for stream, key in (("stdout", "output"), ("stderr", "error_output")):
        if i.get(stream) and (saved := save_txt(i[stream], answer.get(key, "") + "\n"))["return"]:
            return saved
    return answer


def download_file(i: dict[str, Any]) -> Answer:
    """Fetch `url` into the folder `path` as `filename`, or else under the server's name for it."""
    from mlc.compat.transfers import download

    return _answer(lambda: download(i))


def unzip_file(i: dict[str, Any]) -> Answer:
    """Unpack the zip file `filename` into `path`, less `strip_folders` leading folders."""
    from mlc.compat.transfers import unzip

    return _answer(lambda: unzip(i["filename"], i.get("path") or ".", i.get("strip_folders") or 0))
