"""Going through a dependency list: which entries run, and how their exports reach the caller."""

from __future__ import annotations

from mlc.errors import Error, did_you_mean
from mlc.resolve.conditions import allows, condition_keys
from mlc.resolve.dependency import Dependency
from mlc.resolve.inputs import declared_inputs
from mlc.resolve.recipe import merge_values
from mlc.resolve.templates import fill_env
from mlc.resolve.values import merge, split_commas
from mlc.run import dependencies
from mlc.run.events import SKIPPED, UNDECIDED, Node
from mlc.run.parallel import Batch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.invocation import Invocation
    from mlc.run.walk import Walk


def run_entries(walk: Walk, frame: Frame, entries: list[Data], name: str, hit: bool) -> None:
    hidden: Data = {}
    batch = Batch(walk, frame, lambda asked, child: _absorb(frame, asked, child, hidden))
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
            walk.names_reached.update(dependency.names)
            batch.add(invocation)
    batch.finish()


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
