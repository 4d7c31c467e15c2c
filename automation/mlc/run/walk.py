"""The walk: invoke a script, which walks its dependency lists, which invoke scripts."""

from __future__ import annotations

from _thread import get_ident

from mlc.errors import Error, did_you_mean
from mlc.resolve.conditions import allows, condition_keys
from mlc.resolve.deps import keys_that_choose
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import merge_values
from mlc.resolve.templates import fill, fill_env
from mlc.resolve.values import as_list, is_on, merge, split_commas
from mlc.run import dependencies
from mlc.run.events import FAILED, RUNNING, SKIPPED, UNDECIDED, Node
from mlc.run.failures import as_error
from mlc.run.frame import Frame
from mlc.run.open.script import OpenRun
from mlc.run.parallel import Batch
from mlc.run.prepare import prepare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data
    from mlc.run.frame import Invocation
    from mlc.run.session import Session

MAX_DEPTH = 100


class Walk:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.names_reached: set[str] = set()

    def node_for(self, invocation: Invocation) -> Node:
        parent = invocation.parent
        node = Node(invocation.script.alias, invocation.script, parent.node if parent else None)
        node.after = invocation.after
        node.item = self.session.secrets.mask(", ".join(invocation.item.values()))
        return node

    def invoke(self, invocation: Invocation, node: Node | None = None) -> Frame:
        self.session.check_stopping()
        frame = Frame(self.session, invocation, node or self.node_for(invocation))
        frames, thread = self.session.frames, get_ident()
        outer, frames[thread] = frames.get(thread), frame
        try:
            prepare(frame)
            _refuse_cycle(frame)
            if frame.script.sealed:
                from mlc.run.sealed.script import SealedRun

                SealedRun(self, frame).run()
            else:
                OpenRun(self, frame).run()
        except Exception as failure:
            error = as_error(failure, frame.chain, frame.node.log)
            if frame.node.status == RUNNING:
                frame.end(FAILED)
            if error is failure:
                raise
            raise error from failure
        finally:
            frames[thread] = outer
        if frame.meta.get("docker"):
            frame.node.docker = fill(frame.meta["docker"], frame.env, unknown="")
        return frame

    def note_unused_patches(self, invocation: Invocation) -> None:
        """A sealed request's tree is complete, so an `--adr` name that it lacks does nothing."""
        if invocation.script.sealed:
            for name in sorted(set(invocation.request.get("adr") or ()) - self.names_reached):
                note = f"`--adr.{name}` has no effect: no dependency of this run has that name"
                self.session.say_once("note", note)

    def run_list(self, frame: Frame, name: str, *, hit: bool = False) -> None:
        """Run one of a script's four lists. On a cache hit only its `dynamic` entries run."""
        entries = frame.meta[name]
        if hit and entries:
            entries = [entry for entry in entries if is_on(entry.get("dynamic"))]
        if entries:
            self.run_entries(frame, entries, name, hit)

    def run_entries(
        self, frame: Frame, entries: list[Data], name: str = "deps", hit: bool = False
    ) -> None:
        hidden: Data = {}
        batch = Batch(self, frame, lambda child: _absorb(frame, child, hidden))
        for entry in entries:
            if not entry.get("tags"):
                continue
            batch.finish_if_read_by(entry)
            for item in self._items(frame, entry, name):
                invocation = self._invocation(frame, entry, item, name, hit, hidden)
                if batch.must_precede(invocation):
                    batch.finish()
                    invocation = self._invocation(frame, entry, item, name, hit, hidden)
                self.names_reached.update(map(str, as_list(entry.get("names"))))
                batch.add(invocation)
        batch.finish()

    def _items(self, frame: Frame, entry: Data, name: str) -> Iterator[Data]:
        """Once for each time that an entry runs: the variables that `for_each` sets."""
        if frame.unknown and (keys := frame.unknown_among(keys_that_choose(entry))):
            _leave_out(
                frame, entry, name, UNDECIDED, f"depends on {', '.join(dict.fromkeys(keys))}"
            )
            return
        if is_on(entry.get("skip_if_fake_run")) and is_on(frame.env.get("MLC_TMP_FAKE_RUN")):
            return
        for item in _repetitions(frame, entry) if entry.get("for_each") else [{}]:
            if not allows(entry, {**frame.env, **item} if item else frame.env):
                continue
            if frame.switch("fake_deps"):
                _leave_out(frame, entry, name, SKIPPED, "`--fake_deps`")
                continue
            for block in entry.get("update_meta_if_env") or ():
                if allows(block, frame.env):
                    merge_values(frame.scope, block)
            yield item

    def _invocation(
        self, frame: Frame, entry: Data, item: Data, name: str, hit: bool, hidden: Data
    ) -> Invocation:
        try:
            if frame.script.sealed:
                invocation = dependencies.from_sealed_script(frame, entry, {**frame.env, **item})
            else:
                hiding = dependencies.hidden_values(frame, name, hit)
                hidden.update(hiding)
                filled = fill(entry, item) if item else entry
                invocation = dependencies.from_open_script(frame, filled, hiding)
        except Error as error:
            error.chain = error.chain or [*frame.chain, str(entry["tags"])]
            raise
        invocation.after, invocation.item = name.startswith("post"), item
        return invocation


def _repetitions(frame: Frame, entry: Data) -> list[Data]:
    """A list may be empty, or an input that was left out; any other absent key is a mistake."""
    lists = entry["for_each"]
    if lists.keys().isdisjoint(condition_keys(entry)) and not allows(entry, frame.env):
        return []
    known = {*frame.env, *(item.env for item in declared_inputs(frame.meta).values())}
    items: list[Data] = [{}]
    for variable, source in lists.items():
        if source not in known:
            raise Error(
                f"`{frame.script.alias}` repeats `{entry['tags']}` for each of {source}, "
                "which nothing has set",
                hint=did_you_mean(str(source), known)
                or f"if the list may be absent, add `default_env: {{{source}: []}}`",
            )
        values = split_commas(frame.env.get(source))
        items = [{**item, variable: value} for item in items for value in values]
    return items


def _absorb(frame: Frame, child: Frame, hidden: Data) -> None:
    """Merge a dependency's exports into its caller, under the values that were hidden from it."""
    env = frame.env
    merge(env, child.new_env)
    for own_key, key in (child.invocation.entry.get("exports") or {}).items():
        if key in child.new_env:
            env[own_key] = child.new_env[key]
        elif child.pending_exports is not None:
            frame.unknown.append(own_key)
    frame.dep_results.append(child)
    if not frame.script.sealed:
        merge(frame.state, child.new_state)
        env.update(hidden)
        frame.scope.impose_constants()
    if child.pending_exports is not None:
        frame.unknown = [*frame.unknown, *(key for key in child.pending_exports if key not in env)]
        frame.waits_for = [*frame.waits_for, child.script.alias]
    fill_env(env, frame.session.verbatim)


def _leave_out(frame: Frame, entry: Data, list_name: str, status: str, reason: str) -> None:
    node = Node(frame.session.secrets.mask(str(entry["tags"])), None, frame.node)
    node.status, node.reason, node.after = status, reason, list_name.startswith("post")
    if status == UNDECIDED:
        frame.waits_for = [*frame.waits_for, node.alias]
    if not frame.dry:
        frame.session.emit("finished", node)


def _refuse_cycle(frame: Frame) -> None:
    """A script may depend on itself, but not with nothing changed."""
    ancestor = frame.parent
    while ancestor:
        if ancestor.script is frame.script and _situation(ancestor) == _situation(frame):
            raise Error(
                f"dependency cycle: {' > '.join(_first_loop(frame.chain, len(ancestor.chain)))}",
                hint="remove one of these dependencies, or give it a condition",
            )
        ancestor = ancestor.parent
    if frame.node.depth > MAX_DEPTH:
        raise Error(
            f"dependencies are nested more than {MAX_DEPTH} deep: {' > '.join(frame.chain[-4:])}",
            hint="look for a cycle that changes a variable on each turn",
        )


def _first_loop(chain: list[str], repeated_from: int) -> list[str]:
    """The cycle as it was first entered, which may be a turn before it was certain."""
    members = chain[repeated_from:]
    start = next(n for n, alias in enumerate(chain) if alias in members and alias in chain[n + 1 :])
    return chain[start : chain.index(chain[start], start + 1) + 1]


def _situation(frame: Frame) -> tuple[object, ...]:
    inherited = frame.invocation.inherited.env
    env = {key: value for key, value in inherited.items() if not key.startswith("MLC_TMP_")}
    request = {key: value for key, value in frame.invocation.request.items() if key != "tags"}
    return frame.variations.names, request, env
