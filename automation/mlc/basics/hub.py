"""The Hugging Face hub over plain HTTP: a revision's commit, and the files a model needs."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

from mlc.basics.pinned import are_strings
from mlc.basics.remote import RemoteFile, hub_endpoint
from mlc.errors import Error
from mlc_cache.urls import origin, public_url

MODEL_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
COMMIT = re.compile(r"[0-9a-f]{40}")
MAX_PAGES = 1000
SETTINGS = ("*.json", "*.txt", "*.model", "*.spm", "*.jinja", "*.tiktoken", "*.codes")
# A repository often holds the same weights in several formats. The first that is there is taken.
WEIGHTS = (
    ("model.safetensors",),
    ("model-*-of-*.safetensors", "model.safetensors.index.json"),
    ("*.safetensors", "*.safetensors.index.json"),
    ("pytorch_model*.bin", "pytorch_model.bin.index.json"),
    ("*.onnx", "*.onnx_data", "*.onnx.data"),
    ("onnx/model.onnx", "onnx/model.onnx_data"),
    ("openvino_model.xml", "openvino_model.bin"),
)


class Snapshot(TypedDict):
    """A model's commit, with the checksum and size of each wanted file, as a pin stores it."""

    commit: str
    files: dict[str, tuple[str, int]]


class Hub:
    def __init__(self, model: str, token: str | None) -> None:
        self.model = model
        self._endpoint = hub_endpoint()
        token = token or os.environ.get("HF_TOKEN") or os.environ.get("HUGGING_FACE_HUB_TOKEN")
        self._token = (token or _saved_token()).strip()
        timeout = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "")
        self.network = {"timeout": timeout} if timeout.isdecimal() else {}

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def headers(self, url: str) -> dict[str, str]:
        trusted = self._token and origin(url) == origin(self._endpoint)
        return {"Authorization": f"Bearer {self._token}"} if trusted else {}

    def resolve(self, revision: str, patterns: list[str], log: Callable[[str], None]) -> Snapshot:
        """Ask for the revision's commit and files. The result names no URL, so any mirror fits."""
        api = f"{self._endpoint}/api/models/{self.model}"
        try:
            commit = revision
            if not COMMIT.fullmatch(revision):
                commit = self._get(f"{api}/revision/{quote(revision, safe='')}", log)[0]["sha"]
            tree = self._tree(f"{api}/tree/{commit}?recursive=true", log)
        except (ValueError, KeyError, TypeError) as failure:
            raise Error(
                f"{public_url(self._endpoint)} does not answer as a model hub does",
                hint="check HF_ENDPOINT, and whether a proxy wants a login",
            ) from failure
        wanted = choose_files(list(tree), patterns, self.model)
        return {"commit": commit, "files": {name: tree[name] for name in wanted}}

    def files(self, answer: Snapshot) -> list[RemoteFile]:
        base = f"{self._endpoint}/{self.model}/resolve/{answer['commit']}"
        return [
            RemoteFile(name, [f"{base}/{quote(name)}"], checksum, size)
            for name, (checksum, size) in answer["files"].items()
        ]

    def hint(self, status: int) -> str:
        page = f"{public_url(self._endpoint)}/{self.model}"
        token = "the token has expired or is mistyped" if self._token else "set HF_TOKEN"
        return {
            401: f"check the model's id; if it is gated or private, {token} (see {page})",
            403: f"accept the model's licence at {page} and check your token's scope; "
            "or give a local folder",
            404: f"check the model's id and revision at {page}; for a folder, give its path",
        }.get(status, "")

    def _tree(self, url: str, log: Callable[[str], None]) -> dict[str, tuple[str, int]]:
        tree = {}
        for _ in range(MAX_PAGES):
            entries, url = self._get(url, log)
            for entry in entries:
                if entry["type"] == "file":
                    lfs = entry.get("lfs")
                    checksum = f"sha256:{lfs['oid']}" if lfs else f"git:{entry['oid']}"
                    # Without access to a gated model, the hub sends asterisks for its checksums.
                    tree[entry["path"]] = ("" if "*" in checksum else checksum, entry["size"])
            if not url:
                return tree
        raise Error(f"the hub's listing of `{self.model}` runs past {MAX_PAGES} pages")

    def _get(self, url: str, log: Callable[[str], None]) -> tuple[Any, str]:
        from mlc_cache import web

        text, next_page = web.read(url, log, self.headers(url))
        return json.loads(text), next_page


def is_snapshot(answer: Snapshot) -> bool:
    """Whether a pin has the form that `Hub.resolve` returns."""
    valid = (are_strings(text) and isinstance(size, int) for text, size in answer["files"].values())
    return are_strings(answer["commit"]) and bool(answer["files"]) and all(valid)


def choose_files(names: list[str], patterns: list[str], model: str) -> list[str]:
    def matching(*globs: str) -> list[str]:
        return [name for name in names if any(_matches(name, glob) for glob in globs)]

    if patterns:
        chosen = matching(*patterns)
    elif weights := next((matching(*kind) for kind in WEIGHTS if matching(kind[0])), []):
        chosen = weights + [n for n in matching(*SETTINGS) if not n.endswith(".index.json")]
    else:
        chosen = []
    if not chosen:
        wanted = f"file like {', '.join(patterns)}" if patterns else "weights in a known format"
        raise Error(
            f"`{model}` has no {wanted}",
            details=names[:20],
            hint="choose among its files with `--files=PATTERN,PATTERN`",
        )
    return sorted(chosen)


def _matches(name: str, pattern: str) -> bool:
    """Match a file name as a shell does: `*` stays within a folder, and `**` does not."""
    same_depth = "**" in pattern or name.count("/") == pattern.count("/")
    return same_depth and fnmatchcase(name, pattern)


def _saved_token() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    home = os.environ.get("HF_HOME") or f"{cache}/huggingface"
    path = os.path.expandvars(
        os.path.expanduser(os.environ.get("HF_TOKEN_PATH") or f"{home}/token")
    )
    return Path(path).read_text(encoding="utf-8-sig") if os.path.isfile(path) else ""
