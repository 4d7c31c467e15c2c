"""A script, with what other files add to its meta, and an `extends` file."""

from __future__ import annotations

import marshal
import os

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.catalog.index import Row
    from mlc.catalog.repos import Repo
    from mlc.resolve.values import Data

    # Given a script, its complete meta and the (path, rows) of each extends file that applies.
    Complete = Callable[["Script"], tuple[Data, tuple[tuple[str, Data], ...]]]


class Script:
    """`complete` and `check` are the catalog's. Each is called on first use, if at all."""

    __slots__ = (
        "_check",
        "_complete",
        "_completed",
        "_content",
        "_own_meta",
        "alias",
        "meta_path",
        "own_problem",
        "path",
        "repo",
        "sort",
        "tags",
        "uid",
    )

    def __init__(
        self,
        repo: Repo,
        meta_path: str,
        row: Row,
        complete: Complete,
        check: Callable[[Script], str],
    ) -> None:
        self.repo = repo
        self.meta_path = meta_path
        self.path = meta_path.rpartition("/")[0]
        _, self.own_problem, (self.uid, self.alias, self.tags, self.sort), self._content = row
        self.alias = self.alias or os.path.basename(self.path)
        self._complete, self._check = complete, check
        self._own_meta: Data | None = None
        self._completed: tuple[Data, tuple[tuple[str, Data], ...]] | None = None

    @property
    def sealed(self) -> bool:
        return bool((self._own_meta or self.own_meta).get("sealed"))

    @property
    def own_meta(self) -> Data:
        """What the script's own file says. Shared between requests, so never to be changed."""
        if self._own_meta is None:
            self._own_meta = marshal.loads(self._content)
        return self._own_meta

    @property
    def meta(self) -> Data:
        """`own_meta` with the rows of extends files, and the choices and flags of the offers."""
        return (self._completed or self._completion())[0]

    @property
    def extensions(self) -> tuple[tuple[str, Data], ...]:
        """The path and the rows of each extends file that applies."""
        return (self._completed or self._completion())[1]

    @property
    def problem(self) -> str:
        """Why the script cannot run: a mistake in its own file, or in one that extends it."""
        return self.own_problem or self._check(self)

    def check_usable(self) -> None:
        if problem := self.problem:
            raise Error(
                f"`{self.alias}` cannot run: {problem}",
                hint="fix that file; `mlc lint` lists every problem",
            )

    def _completion(self) -> tuple[Data, tuple[tuple[str, Data], ...]]:
        self._completed = (self.own_meta, ()) if self.own_problem else self._complete(self)
        return self._completed


class Extension:
    """An extends file. `alias` is empty if the file does not say which script it extends."""

    def __init__(self, path: str, row: Row, builtin: bool) -> None:
        self.path = path
        self.builtin = builtin
        _, self.problem, (_, self.alias, _, _), self._content = row

    @property
    def rows(self) -> Data:
        rows: Data = {} if self.problem else marshal.loads(self._content).get("variations", {})
        return rows

    def applies_to(self, script: Script) -> bool:
        if self.builtin:
            # The library's own files adapt other repos' scripts, which may be absent or differ.
            return self.alias == script.alias and not script.repo.builtin
        return self.alias == script.alias or self.alias in (script.own_meta.get("rows_from") or ())
