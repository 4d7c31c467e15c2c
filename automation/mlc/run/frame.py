"""A script while the walk is in it: its variables, its merged meta and its results so far."""

from __future__ import annotations

import os
import time

from mlc.resolve.deps import DeepPatches
from mlc.resolve.templates import fill
from mlc.resolve.values import as_list, is_on, select_keys, strings_in
from mlc.run.events import DONE, RUNNING
from mlc.run.invocation import RUN
from mlc.run.pending import Pending

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.recipe import Recipe, Scope
    from mlc.resolve.values import Data
    from mlc.resolve.variations import Variations
    from mlc.run.events import Node
    from mlc.run.held_locks import HeldLocks
    from mlc.run.invocation import Invocation
    from mlc.run.sealed.offers import ChosenOffers
    from mlc.run.session import Session


class Frame:
    # `prepare` sets these.
    scope: Scope
    env: Data  # the scope's
    recipe: Recipe
    meta: Data  # the recipe's
    variations: Variations

    def __init__(self, session: Session, invocation: Invocation, node: Node) -> None:
        self.session = session
        self.invocation = invocation
        self.node = node
        self.script = invocation.script
        self.request = invocation.request
        self.parent = parent = invocation.parent
        self.cwd = invocation.cwd
        self.dry = invocation.mode != RUN
        self.pending = Pending(invocation.pending.keys, invocation.pending.steps)
        self.locks: HeldLocks = (parent.locks if parent else session.inherited_locks).copy()
        self.adr: DeepPatches = parent.adr if parent else DeepPatches({}, {})
        self.inputs: Data = {}
        self.given: set[str] = set()
        self.offers: ChosenOffers | None = None  # if an input has `choices_from`
        self.dep_results: list[Frame] = []
        self.services: dict[str, Frame] = {}  # those of `dep_results`, by name and by alias
        self.new_env: Data = {}
        self.new_state: Data = {}
        self._mark = ""

    @property
    def chain(self) -> list[str]:
        """The aliases of the scripts that led here, ending with this one."""
        return [*(self.parent.chain if self.parent else ()), self.script.alias]

    @property
    def cached(self) -> bool:
        if self.request.switch("force_cache") and is_on(self.meta.get("can_force_cache")):
            return True
        return is_on(self.meta.get("cache")) and not self.request.switch("skip_cache")

    @property
    def is_service(self) -> bool:
        return self.meta.get("service") is not None and self.script.sealed

    def export_patterns(self, kind: str = "env") -> list[str]:
        dependency = self.invocation.dependency
        forced = dependency.forced_exports(kind) if dependency else []
        return forced or [str(pattern) for pattern in as_list(self.meta.get(f"new_{kind}_keys"))]

    def compute_exports(self, *, complete: bool = True) -> None:
        """Select what the caller gets. In a plan, note the exports that are still to come."""
        env, patterns = self.env, self.export_patterns()
        self.new_env = self.node.exports = select_keys(env, patterns, env)
        if self.scope.state:
            self.new_state = select_keys(self.scope.state, self.export_patterns("state"), env)
        if not complete:
            self.pending.exports = [key for key in fill(patterns, env) if key not in self.new_env]

    @property
    def mark(self) -> str:
        """The text that every process which this script starts has in its environment."""
        self._mark = self._mark or os.urandom(8).hex()
        return self._mark

    def stop_processes(self) -> None:
        """Stop what a failed script left running, since it could write into the next attempt."""
        if self._mark:
            from mlc.process_tree import stop_processes

            stop_processes(self._mark)

    def begin_step(self) -> None:
        node = self.node
        if node.status != RUNNING:
            node.status, node.started = RUNNING, time.monotonic()
            # A built-in script gets the user's files from flags, which are known without this.
            if self.parent and not (node.entry or self.script.repo.builtin):
                node.paths = [t for t in strings_in(fill(self.inputs, self.env)) if t[:1] == "/"]
            self.session.emit("started", node)

    def end(self, status: str = DONE) -> None:
        node = self.node
        if node.status == RUNNING:
            node.seconds = time.monotonic() - node.started
            if not self.meta.get("probe"):
                self.session.lookups.clear()
        node.status = status
        if not self.dry:
            self.session.emit("finished", node)
