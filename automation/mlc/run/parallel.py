"""Neighbouring `parallel_safe` dependencies run at once, with the result of a serial run."""

from __future__ import annotations

from mlc.errors import Error
from mlc.resolve.values import as_list, copy_data, is_glob, is_on, matching_keys, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.resolve.dependency import Dependency
    from mlc.resolve.values import Data
    from mlc.run.events import Node
    from mlc.run.frame import Frame
    from mlc.run.invocation import Invocation
    from mlc.run.walk import Walk


class Batch:
    """The dependencies that are waiting to run together. Any other runs as soon as it is added."""

    def __init__(
        self, walk: Walk, frame: Frame, absorb: Callable[[Invocation, Frame], None]
    ) -> None:
        self.walk = walk
        self.frame = frame
        self.absorb = absorb
        self.waiting: list[Invocation] = []

    def finish_if_read_by(self, dependency: Dependency) -> None:
        """Run the waiting dependencies first if this entry reads one of their exports."""
        if not self.waiting or not (
            keys := dependency.choosing_keys() + dependency.template_keys()
        ):
            return
        patterns = (pattern for waiting in self.waiting for pattern in _exports(waiting))
        if any("<<<" in pattern or matching_keys(keys, pattern) for pattern in patterns):
            self.finish()

    def must_precede(self, invocation: Invocation) -> bool:
        return bool(self.waiting) and (
            not self._can_join(invocation)
            or self._feeds(invocation)
            or _may_patch_siblings(self.waiting[-1].script.meta)
        )

    def add(self, invocation: Invocation) -> None:
        if self._can_join(invocation):
            self.waiting.append(invocation)
        else:
            self._take(invocation, self._attempt(invocation, None))

    def finish(self) -> None:
        waiting, self.waiting = self.waiting, []
        if len(waiting) == 1:
            self._take(waiting[0], self._attempt(waiting[0], None))
        elif waiting:
            for invocation in waiting:
                inherited = invocation.inherited
                inherited.const, inherited.const_state = map(
                    copy_data, (inherited.const, inherited.const_state)
                )
                invocation.folded = True
            before = dict(self.frame.scope.const)
            for invocation, outcome in zip(waiting, self._run_together(waiting), strict=True):
                self._keep_constants(invocation, before)
                self._take(invocation, outcome)

    def _can_join(self, invocation: Invocation) -> bool:
        meta = invocation.script.meta
        return (
            is_on(meta.get("parallel_safe"))
            and not meta.get("measures")
            and not self.frame.dry
            and self.frame.session.jobs > 1
        )

    def _feeds(self, invocation: Invocation) -> bool:
        """Whether a script that sees its caller's env names a key that a waiting one exports."""
        if self.frame.script.sealed:
            return False
        contents, script, own = self.frame.session.contents, invocation.script, _exports(invocation)
        patterns = {pattern for waiting in self.waiting for pattern in _exports(waiting)} - set(own)
        code = b"".join(contents.texts(script).values())
        stems = (pattern.partition("*")[0] for pattern in patterns if is_glob(pattern))
        return any(stem.encode() in code for stem in stems) or any(
            contents.mentions(script, pattern, (".sh", ".py", ".yaml"))
            for pattern in patterns
            if pattern.encode() in code
        )

    def _attempt(self, invocation: Invocation, node: Node | None) -> Frame | Error:
        try:
            return self.walk.invoke(invocation, node)
        except Error as error:
            return error

    def _take(self, invocation: Invocation, outcome: Frame | BaseException) -> None:
        if not isinstance(outcome, BaseException):
            self.absorb(invocation, outcome)
            return
        # An exception in a hook is a bug, which `continue_on_error` does not cover.
        reported = isinstance(outcome, Error) and outcome.__cause__ is None
        if not (reported and invocation.may_fail):
            raise outcome
        self.frame.session.say(
            "warning", f"going on without `{invocation.script.alias}`: {outcome}"
        )

    def _keep_constants(self, invocation: Invocation, before: Data) -> None:
        if not self.frame.script.sealed:
            scope, after = self.frame.scope, invocation.inherited.const
            scope.const.update(
                {k: v for k, v in after.items() if k not in before or before[k] != v}
            )
            merge(scope.const_state, invocation.inherited.const_state)

    def _run_together(self, waiting: list[Invocation]) -> list[Frame | BaseException]:
        """Run dependencies in threads. After a failure, those already started still finish."""
        import collections.abc  # noqa: F401  Python 3.13.0 fails if two threads import it first.
        import threading

        from mlc.process_tree import STOP_GRACE_SECONDS

        session = self.frame.session
        nodes = [self.walk.node_for(invocation) for invocation in waiting]
        outcomes: list[Frame | BaseException] = [Error("not started") for _ in waiting]
        from collections import deque

        queue = deque(enumerate(waiting))
        ended = threading.Semaphore(0)

        def work() -> None:
            while True:
                try:
                    place, invocation = queue.popleft()
                except IndexError:
                    return ended.release()
                try:
                    outcomes[place] = self.walk.invoke(invocation, nodes[place])
                except BaseException as failure:
                    outcomes[place] = failure
                    if not invocation.may_fail:
                        queue.clear()

        running = 0
        try:
            for _ in waiting[: session.jobs]:
                threading.Thread(target=work, daemon=True).start()
                running += 1
            while running:
                ended.acquire()
                running -= 1
        except BaseException:
            session.stopping = True
            while running and ended.acquire(timeout=STOP_GRACE_SECONDS + 2):
                running -= 1
            raise
        return outcomes


def _may_patch_siblings(meta: Data) -> bool:
    """Whether an open script has an `adr`, which reaches the scripts that follow it."""
    blocks = (meta.get("variations"), meta.get("versions"))
    bodies = (body for table in blocks if isinstance(table, dict) for body in table.values())
    return not meta.get("sealed") and any(
        body and ("adr" in body or "add_deps_recursive" in body) for body in bodies
    )


def _exports(invocation: Invocation) -> list[str]:
    """Every pattern that an invocation might export, whatever its variations."""
    meta = invocation.script.meta
    blocks = [meta, *(body for body in (meta.get("variations") or {}).values() if body)]
    patterns = [pattern for block in blocks for pattern in as_list(block.get("new_env_keys"))]
    if dependency := invocation.dependency:
        patterns += [*dependency.forced_exports("env"), *dependency.renamed_exports]
    return [str(pattern) for pattern in patterns]
