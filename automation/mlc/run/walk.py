"""The walk: invoke a script, which walks its dependency lists, which invoke scripts."""

from __future__ import annotations

from _thread import get_ident

from mlc.resolve.request import Request
from mlc.resolve.templates import fill
from mlc.resolve.values import is_on
from mlc.run.cycles import refuse_cycle
from mlc.run.events import FAILED, RUNNING, Node
from mlc.run.frame import Frame
from mlc.run.invocation import PLAN, RUN, Invocation
from mlc.run.prepare import prepare

TYPE_CHECKING = False
if TYPE_CHECKING:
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
            from mlc.run.failures import as_error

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
        from mlc.run.dependency_lists import run_entries

        run_entries(self, frame, entries, name, hit)


def _identity(frame: Frame) -> str:
    """Return text that holds all that decides what a prepared sealed script does."""
    invocation = frame.invocation
    asked = (frame.script.meta_path, invocation.request.flags, frame.inputs, frame.env)
    exported = (frame.export_patterns(), frame.export_patterns("state"))
    how = (invocation.mode, bool(frame.pending.steps), frame.session.skipped_measurement)
    return repr((asked, exported, frame.adr.merged, frame.adr.users, frame.cwd, how))
