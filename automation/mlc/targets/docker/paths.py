"""Finds the paths in a request, mounts them, and rewrites them for the container."""

from __future__ import annotations

import os
import re

from mlc.targets.docker.environment import file_url, local_path
from mlc.targets.docker.mounts import Mounts, belongs_to_image, would_hide
from mlc.targets.inputs import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.resolve.values import Data

# `--python` always means a Python of the container: the host's environments stay outside.
_NEVER_PATHS = ("repo", "python")
_ALWAYS_PATHS = ("outdirname", "output", "lock", "replay_lock", "search_folder_path")
_FOLDER_ENDINGS = ("dir", "dir_", "dirname", "directory", "folder")
_FILE_ENDINGS = ("output", "file", "path", "lock")
_PATH_IN_VARIATION = re.compile(r"((?:^|,)_[\w-]+\.)((?:/|file:)[^,]*)")
_PLACEHOLDER = re.compile(r"\$\{\{\s*([^\s}]+)\s*\}\}?")  # a community script lacks one brace


class PathRewriter:
    """Mounts each path in a request, and gives its name in the container."""

    def __init__(self, meta: Data, mounts: Mounts) -> None:
        self._mounts = mounts
        docker = meta.get("docker") or {}
        self._named = {*_ALWAYS_PATHS, *docker.get("input_paths", ())}
        self._kind = Inputs(meta).kind
        self._env_keys = {**(meta.get("input_mapping") or {}), **docker.get("input_mapping", {})}
        self._file_keys = set(meta.get("file_path_env_keys") or ())
        self._folder_keys = set(meta.get("folder_path_env_keys") or ())

    def rewrite(self, value: Any, flag: str = "") -> Any:
        if isinstance(value, dict):
            return {k: self.rewrite(v, f"{flag}.{k}" if flag else k) for k, v in value.items()}
        if isinstance(value, list):
            return [self.rewrite(item, flag) for item in value]
        name = flag.rpartition(".")[2]
        if not isinstance(value, str) or name in _NEVER_PATHS:
            return value
        if name == "tags":
            return _PATH_IN_VARIATION.sub(lambda tag: tag[1] + self._path(flag, tag[2]), value)
        if self._kind(flag) == "list" or (",/" in value and not os.path.exists(value)):
            return ",".join(self._path(flag, item) for item in value.split(","))
        return self._path(flag, value)

    def _file_url(self, url: str) -> str:
        path = local_path(url)
        if not os.path.exists(path) or belongs_to_image(path):
            return url
        inside = self._mounts.share_with_links(path, read_only=True)
        return url if inside == path else file_url(inside)

    def _path(self, flag: str, text: str) -> str:
        kind = self._kind(flag)
        if kind in ("word", "int", "float", "bool") or "\0" in text or not text:
            return text
        if "://" in text:
            return self._file_url(text) if text.startswith("file:///") else text
        key = self._env_keys.get(flag, flag.removeprefix("env."))
        path = os.path.abspath(os.path.expanduser(text))
        if belongs_to_image(path) or (text == "~" and kind not in ("path", "output")):
            return text
        is_folder = key in self._folder_keys or flag.lower().endswith(_FOLDER_ENDINGS)
        named = flag in self._named or key in self._file_keys or key in self._folder_keys
        if kind == "output" or (kind != "path" and not os.path.exists(path)):
            spelled_out = text.startswith(("/", "./", "../", "~/"))
            suggestive = is_folder or flag.lower().endswith(_FILE_ENDINGS)
            # An open script does not say what it writes, and a file left in the container is lost.
            parent = os.path.dirname(path)
            writable = os.access(parent, os.W_OK) and not would_hide(parent)
            if not (kind == "output" or (spelled_out and (named or suggestive or writable))):
                return text
            inside = self._mounts.share_output(path, is_folder=is_folder)
        elif not os.path.exists(path):
            return text  # the run reports it
        elif key in self._file_keys or (named and os.path.isfile(path) and flag != "replay_lock"):
            inside = self._mounts.share_output(path, is_folder=False)
        elif named or kind == "path" or "/" in text or text == "..":
            inside = self._mounts.share_with_links(path)
        else:
            # A bare word may be plain text. As a name in the current folder it needs no change.
            self._mounts.share_with_links(path)
            return text
        # The current folder has the same name inside, so most text stays as it was typed.
        unchanged = inside == path and not text.startswith("~") and self._mounts.same_cwd
        return text if unchanged else inside + "/" * text.endswith("/")


def filled_mounts(templates: list[str], env: Data) -> dict[str, str]:
    """Each mount whose `${{ KEY }}` placeholders are all set, and the key that is its source."""
    filled = {}
    for template in templates:
        if all(
            isinstance(env.get(key), str) and env[key] for key in _PLACEHOLDER.findall(template)
        ):
            source = _PLACEHOLDER.fullmatch(template.partition(":")[0])
            text = _PLACEHOLDER.sub(lambda found: env[found[1]], template)
            filled[text] = source[1] if source else ""
    return filled


def fill_mounts(templates: list[str], env: Data, mounts: Mounts) -> dict[str, str]:
    """Add a script's mounts, and give the path in the container for each key that names one."""
    inside = {}
    for text, key in filled_mounts(templates, env).items():
        if key and text == f"{env[key]}:{env[key]}":
            path = os.path.expanduser(env[key])
            if os.path.isabs(path) or os.path.exists(path):  # not a URL or a hub's id
                inside[key] = mounts.share_output(path, is_folder=not os.path.isfile(path))
        else:
            inside[key] = mounts.add_written(text)[1]
    inside.pop("", None)
    return inside
