"""The walk: invoke a script, which walks its dependency lists, which invoke scripts."""

from __future__ import annotations

from _thread import get_ident

from mlc.errors import Error, did_you_mean
from mlc.resolve.conditions import allows, condition_keys
from mlc.resolve.dependency import Dependency
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import merge_values
from mlc.resolve.request import Request
from mlc.resolve.templates import fill, fill_env
from mlc.resolve.values import is_on, merge, split_commas
from mlc.run import dependencies
from mlc.run.cycles import refuse_cycle
from mlc.run.events import FAILED, RUNNING, SKIPPED, UNDECIDED, Node
from mlc.run.failures import as_error
from mlc.run.frame import Frame
from mlc.run.invocation import PLAN, RUN, Invocation
from mlc.run.parallel import Batch
from mlc.run.prepare import prepare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data
    from mlc.run.session import Session


class Walk:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.names_reached: set[str] = set()

    def node_for(self, invocation: Invocation) -> Node:
        parent = invocation.parent
        node = Node(invocation.script.alias, invocation.script, parent.node if parent else None)
        node.after = invocation.after
        node.names = invocation.dependency.names if invocation.dependency else []
        if invocation.item:
            node.item = self.session.secrets.mask(", ".join(invocation.item.values()))
        return node

    def invoke(self, invocation: Invocation, node: Node | None = None) -> Frame:
        """Run or plan one script with its dependencies, and return the frame with its exports."""
        self.session.check_stopping()
        frame = Frame(self.session, invocation, node or self.node_for(invocation))
        frames, thread = self.session.frames, get_ident()
        outer, frames[thread] = frames.get(thread), frame
        try:
            prepare(frame)
            refuse_cycle(frame)
            return self._run_sealed_once(frame) if frame.script.sealed else self._run(frame)
        except Exception as failure:
            error = as_error(failure, frame.chain, frame.node.log)
            if frame.node.status == RUNNING:
                frame.end(FAILED)
            if error is failure:
                raise
            raise error from failure
        finally:
            frames[thread] = outer

    def invoke_from_hook(self, caller: Frame, flags: Data) -> Frame:
        """Run a script for a hook. It is part of the caller's run, but inherits no variables."""
        request = Request.parse(flags)
        script = self.session.catalog.select(request.selector, request.repo)
        invocation = Invocation(script, request, caller.cwd, caller)
        invocation.mode = PLAN if request.switch("dry_run") else RUN
        return self.invoke(invocation)

    def _run(self, frame: Frame) -> Frame:
        if frame.script.sealed:
            from mlc.run.sealed.script import SealedRun

            SealedRun(self, frame).run()
        else:
            from mlc.run.open.script import OpenRun

            OpenRun(self, frame).run()
        if frame.meta.get("docker"):
            frame.node.docker = fill(frame.meta["docker"], frame.env, unknown="")
        return frame

    def _run_sealed_once(self, frame: Frame) -> Frame:
        """Answer an equal request with the same frame, unless a step has run in it or since.

        This keeps the cost of a graph to its scripts and edges, however many paths it has.
        """
        if frame.parent is None:
            return self._run(frame)
        key = (frame.node.root, _identity(frame))
        first = self.session.lookups.memoize(key, lambda: self._run(frame))
        if first is not frame:
            frame.node.repeat(first.node)
            frame.end(first.node.status)
        return first

    def note_unused_patches(self, invocation: Invocation) -> None:
        """Note each `--adr` name that no dependency of a sealed request has."""
        if invocation.script.sealed:
            for name in sorted(invocation.request.adr.keys() - self.names_reached):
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
        batch = Batch(self, frame, lambda asked, child: _absorb(frame, asked, child, hidden))
        for dependency in map(Dependency, entries):
            if dependency.offer and frame.script.sealed and not (frame.offers and dependency.tags):
                raise Error(
                    f"`offer: {dependency.offer}` names no input with `choices_from`",
                    hint=f"fix {frame.script.meta_path}",
                )
            if not dependency.tags:
                continue
            batch.finish_if_read_by(dependency)
            for item in _enabled_items(frame, dependency, name):
                invocation = _invocation(frame, dependency, item, name, hit, hidden)
                if batch.must_precede(invocation):
                    batch.finish()
                    invocation = _invocation(frame, dependency, item, name, hit, hidden)
                self.names_reached.update(dependency.names)
                batch.add(invocation)
        batch.finish()


def _identity(frame: Frame) -> str:
    """Return text that holds all that decides what a prepared sealed script does."""
    invocation = frame.invocation
    asked = (frame.script.meta_path, invocation.request.flags, frame.inputs, frame.env)
    exported = (frame.export_patterns(), frame.export_patterns("state"))
    how = (invocation.mode, bool(frame.pending.steps), frame.session.skipped_measurement)
    return repr((asked, exported, frame.adr.merged, frame.adr.users, frame.cwd, how))


def _enabled_items(frame: Frame, dependency: Dependency, list_name: str) -> Iterator[Data]:
    """Yield the variables that `for_each` sets, once for each time that an entry runs."""
    env = frame.env
    if frame.pending.keys and (keys := frame.pending.among(dependency.choosing_keys(), env)):
        reason = f"depends on {', '.join(dict.fromkeys(keys))}"
        _leave_out(frame, dependency, list_name, UNDECIDED, reason)
        return
    for item in _repetitions(frame, dependency) if dependency.for_each else [{}]:
        if not dependency.is_enabled({**env, **item} if item else env):
            continue
        if frame.request.switch("fake_deps"):
            _leave_out(frame, dependency, list_name, SKIPPED, "`--fake_deps`")
            continue
        if dependency.offer and frame.offers and not frame.offers.enter(dependency):
            continue
        for block in dependency.blocks_for_caller():
            if allows(block, env):
                merge_values(frame.scope, block)
        yield item


def _repetitions(frame: Frame, dependency: Dependency) -> list[Data]:
    """Return the variables of each `for_each` turn. A list that nothing defines is an error."""
    lists = dependency.for_each
    is_same_for_all = lists.keys().isdisjoint(condition_keys(dependency.conditions))
    if is_same_for_all and not dependency.is_enabled(frame.env):
        return []
    known = {*frame.env, *(item.env for item in declared_inputs(frame.meta).values())}
    items: list[Data] = [{}]
    for variable, source in lists.items():
        if source not in known:
            raise Error(
                f"`{frame.script.alias}` repeats `{dependency}` for each of {source}, "
                "which nothing has set",
                hint=did_you_mean(str(source), known)
                or f"if the list may be absent, add `default_env: {{{source}: []}}`",
            )
        values = split_commas(frame.env.get(source))
        items = [{**item, variable: value} for item in items for value in values]
    return items


def _invocation(
    frame: Frame, dependency: Dependency, item: Data, list_name: str, hit: bool, hidden: Data
) -> Invocation:
    try:
        if frame.script.sealed:
            invocation = dependencies.from_sealed_script(frame, dependency, {**frame.env, **item})
        else:
            hiding = dependencies.hidden_values(frame, list_name, hit)
            hidden.update(hiding)
            invocation = dependencies.from_open_script(frame, dependency.for_item(item), hiding)
    except Error as error:
        shown = (tag for tag in dependency.tags if not (tag[0] == "_" and "<<<" in tag))
        error.chain = error.chain or [*frame.chain, ",".join(shown)]
        raise
    invocation.after, invocation.item = list_name.startswith("post"), item
    return invocation


def _absorb(frame: Frame, asked: Invocation, child: Frame, hidden: Data) -> None:
    """Merge a dependency's exports into its caller, under the values that were hidden from it."""
    env, pending = frame.env, frame.pending
    merge(env, child.new_env)
    for own_key, key in asked.dependency.renamed_exports.items() if asked.dependency else ():
        if key in child.new_env:
            env[own_key] = child.new_env[key]
        elif child.pending.exports is not None:
            pending.keys.append(own_key)
    frame.dep_results.append(child)
    if child.is_service and asked.dependency:
        frame.services.update(dict.fromkeys([child.script.alias, *asked.dependency.names], child))
    if not frame.script.sealed:
        merge(frame.scope.state, child.new_state)
        env.update(hidden)
        frame.scope.impose_constants()
        # As in mlcflow, an open script's `adr` stays in force for the scripts that follow it.
        if child.adr is not frame.adr and not child.script.sealed:
            frame.adr = frame.adr.extended(child.adr.merged)
    if child.pending.exports is not None:
        pending.keys += [key for key in child.pending.exports if key not in env]
        pending.steps.append(child.script.alias)
    fill_env(env, frame.session.verbatim)


def _leave_out(
    frame: Frame, dependency: Dependency, list_name: str, status: str, reason: str
) -> None:
    node = Node(frame.session.secrets.mask(str(dependency)), None, frame.node)
    node.status, node.reason, node.after = status, reason, list_name.startswith("post")
    node.names = dependency.names
    if status == UNDECIDED:
        frame.pending.steps.append(node.alias)
    if not frame.dry:
        frame.session.emit("finished", node)
