"""One invocation of a script: what it was asked, and what it has so far."""

from __future__ import annotations

import contextlib
import os
import time

from mlc.resolve.templates import fill
from mlc.resolve.values import as_list, is_on, matching_keys, select_keys
from mlc.run.events import DONE, RUNNING, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, TypeVar

    from mlc.catalog.script import Script
    from mlc.resolve.recipe import Recipe, Scope
    from mlc.resolve.tags import Selector
    from mlc.resolve.values import Data
    from mlc.resolve.variations import Variations
    from mlc.run.session import Session

    Answer = TypeVar("Answer")


class Invocation:
    """A request for a chosen script, with all that it inherits. Using it does not change it."""

    def __init__(
        self, script: Script, selector: Selector, request: Data, inherited: Scope, cwd: str
    ) -> None:
        self.script = script
        self.selector = selector
        self.request = request
        self.inherited = inherited
        self.cwd = cwd
        self.parent: Frame | None = None
        self.entry: Data = {}  # the dependency entry that asks for it
        self.item: Data = {}  # what the entry's `for_each` sets this time
        self.dry = False  # plan only
        self.sealed_only = False  # a plan that passes over open scripts
        self.folded = False
        self.after = False
        self.unknown: list[str] = []  # in a plan: patterns of inherited keys not yet known
        self.waits_for: list[str] = []  # in a plan: steps whose results its inputs lack
        self.looks: dict[object, list[Any]] = {}  # see `Frame.look`


class Frame:
    scope: Scope
    env: Data
    state: Data
    recipe: Recipe
    meta: Data  # the recipe's
    variations: Variations

    def __init__(self, session: Session, invocation: Invocation, node: Node) -> None:
        self.session = session
        self.invocation = invocation
        self.node = node
        self.script = invocation.script
        self.selector = invocation.selector
        self.request = invocation.request
        self.parent = parent = invocation.parent
        self.cwd = invocation.cwd
        self.dry = invocation.dry
        self.unknown = list(invocation.unknown)
        self.waits_for = list(invocation.waits_for)
        self.adr: Data = parent.adr if parent else {}
        self.user_adr: Data = parent.user_adr if parent else {}
        # The locks held on the way here, which steps inherit and a child `mlc` re-enters.
        self.held: tuple[str, ...] = parent.held if parent else session.held_above
        self.descriptors: tuple[int, ...] = parent.descriptors if parent else ()
        self.inputs: Data = {}
        self.given: set[str] = set()
        self.dep_results: list[Frame] = []
        self.new_env: Data = {}
        self.new_state: Data = {}
        self.pending_exports: list[str] | None = None  # in a plan: patterns it will export
        self.stamp = ""  # tells apart two builds of its cache entry
        self.asked_if_dry = False  # so its code may act otherwise in a plan than in a run
        self._mark = ""

    def work_on(self, scope: Scope) -> None:
        self.scope, self.env, self.state = scope, scope.env, scope.state

    @property
    def chain(self) -> list[str]:
        return [*(self.parent.chain if self.parent else ()), self.script.alias]

    def switch(self, name: str) -> bool:
        return name in self.request and is_on(self.request[name])

    @property
    def cached(self) -> bool:
        if self.switch("force_cache") and is_on(self.meta.get("can_force_cache")):
            return True
        return is_on(self.meta.get("cache")) and not self.switch("skip_cache")

    def unknown_among(self, keys: Iterable[str]) -> list[str]:
        """In a plan, those of `keys` that only a step which has not run can give."""
        if not self.unknown:
            return []
        keys = list(keys)
        absent = [key for key in keys if key not in self.env]
        found = [key for key in keys if key in self.unknown]
        return found + [key for glob in self.unknown for key in matching_keys(absent, glob)]

    def export_patterns(self, kind: str = "env") -> list[str]:
        forced = self.invocation.entry.get(f"force_new_{kind}_keys")
        return [str(pattern) for pattern in as_list(forced or self.meta.get(f"new_{kind}_keys"))]

    def compute_exports(self) -> None:
        self.new_env = self.node.exports = select_keys(self.env, self.export_patterns(), self.env)
        if self.state:
            self.new_state = select_keys(self.state, self.export_patterns("state"), self.env)

    def expect_exports(self) -> None:
        """In a plan: say which exports are still to come."""
        patterns = (fill(pattern, self.env) for pattern in self.export_patterns())
        self.pending_exports = [pattern for pattern in patterns if pattern not in self.new_env]

    def look(self, key: object, find_out: Callable[[], Answer]) -> Answer:
        """An answer that holds until a step has run, so a request's plan and its run share it."""
        # Made before the look, so that a step which ends meanwhile discards this one too.
        answer = self.invocation.looks.setdefault((self.script.meta_path, key), [])
        if not answer:
            answer.append(find_out())
        found: Answer = answer[0]
        return found

    @contextlib.contextmanager
    def restoring_locks(self) -> Iterator[None]:
        """For a block that adds to `held` and `descriptors`."""
        before = self.held, self.descriptors
        try:
            yield
        finally:
            self.held, self.descriptors = before

    @property
    def mark(self) -> str:
        """What every process that this script starts has in its environment."""
        self._mark = self._mark or os.urandom(8).hex()
        return self._mark

    @contextlib.contextmanager
    def leaving_no_process_on_failure(self) -> Iterator[None]:
        """What a failed script left running could write into the entry that takes its place."""
        try:
            yield
        except BaseException:
            if self._mark:
                from mlc.process_tree import stop_processes

                stop_processes(self._mark)
            raise

    def begin_step(self) -> None:
        node = self.node
        if node.status != RUNNING:
            node.status, node.started = RUNNING, time.monotonic()
            self.session.emit("started", node)

    def end(self, status: str = DONE) -> None:
        node = self.node
        if node.status == RUNNING:
            node.seconds = time.monotonic() - node.started
        if not self.dry and (node.status == RUNNING or not self.script.sealed):
            self._forget_looks()
        node.status = status
        if not self.dry:
            self.session.emit("finished", node)

    def _forget_looks(self) -> None:
        if not self.meta.get("probe"):
            self.invocation.looks.clear()
