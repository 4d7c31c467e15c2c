"""The folders under `$MLC_REPOS`."""

from __future__ import annotations

import os


class Home:
    def __init__(self, root: str) -> None:
        self.root = os.path.abspath(os.path.expanduser(root))
        self.local = f"{self.root}/local"
        self.cache = f"{self.local}/cache"
        self.blobs = f"{self.local}/blobs"
        self.drafts = f"{self.local}/drafts"
        self.imported = f"{self.local}/imported"
        self.index = f"{self.local}/index"
        self.locks = f"{self.local}/locks"
        self.pins = f"{self.local}/pins"
        self.results = f"{self.local}/results"
        self.runs = f"{self.local}/runs"
        self.staged = f"{self.local}/staged"

    @classmethod
    def current(cls) -> Home:
        return cls(os.environ.get("MLC_REPOS") or "~/MLC/repos")
