"""One script: its meta, with what `extends` files add."""

from __future__ import annotations

import marshal
import os

from mlc.errors import Error
from mlc.resolve.values import merge, split_commas
from mlc.resolve.variations import defines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.index import Row
    from mlc.catalog.repos import Repo
    from mlc.resolve.values import Data


class Script:
    __slots__ = (
        "_content",
        "_meta",
        "alias",
        "extensions",
        "meta_path",
        "problem",
        "repo",
        "sort",
        "tags",
        "uid",
    )

    def __init__(self, repo: Repo, meta_path: str, row: Row) -> None:
        self.repo = repo
        self.meta_path = meta_path
        _, self.problem, (self.uid, self.alias, self.tags, self.sort), self._content = row
        self.alias = self.alias or os.path.basename(self.path)
        self.extensions: tuple[tuple[str, Data], ...] = ()
        self._meta: Data | None = None

    @property
    def path(self) -> str:
        return self.meta_path.rpartition("/")[0]

    @property
    def sealed(self) -> bool:
        return bool(self.meta.get("sealed"))

    @property
    def meta(self) -> Data:
        """Shared between requests, so never to be changed."""
        if self._meta is None:
            self._meta = marshal.loads(self._content)
        return self._meta

    def check_usable(self) -> None:
        if self.problem:
            raise Error(
                f"`{self.alias}` cannot run: {self.problem}",
                hint="mend that file; `mlc lint` lists every problem",
            )

    def extend(self, path: str, variations: Data) -> None:
        """Add an extends file's rows. A part `x` also means a base variation spelt `x_`."""
        known = self.meta["variations"] = self.meta.get("variations") or {}
        for key, body in variations.items():
            parts = split_commas(key)
            if len(parts) > 1:
                key = ",".join(f"{p}_" if p not in known and f"{p}_" in known else p for p in parts)
            merge(known, {key: body or {}})
        self.extensions += ((path, variations),)

    def has_variation(self, name: str) -> bool:
        return defines(self.meta, name) or defines(self.meta, f"{name}_")
