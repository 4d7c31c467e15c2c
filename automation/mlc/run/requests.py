"""The ways into the engine: run a request, plan it, or only resolve it."""

from __future__ import annotations

import os
import sys

from mlc.errors import ContainerRequired, Error, UsageError
from mlc.home import Home
from mlc.resolve.engine_flags import FOR_EVERY_SCRIPT, check_values
from mlc.resolve.request import Request
from mlc.run.caching.entries import accept_changes
from mlc.run.events import DONE, FAILED, Listener, Node
from mlc.run.frame import Frame
from mlc.run.invocation import PLAN, PLAN_SEALED, Invocation
from mlc.run.prepare import prepare
from mlc.run.result import result_of
from mlc.run.routing.choose import choose_typed
from mlc.run.session import Session
from mlc.run.walk import Walk
from mlc_cache import quick_json as json
from mlc_cache.files import write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.catalog.script import Script
    from mlc.resolve.values import Data

# The walk takes a dozen Python frames for each level of dependencies.
_RECURSION_LIMIT = 5000


def run_request(flags: Data, listeners: Iterable[Listener] = ()) -> Data:
    """Run a request, and return what `-j` prints, with secrets still in it."""
    return result_of(RequestRunner(flags, listeners).run())


def plan_request(flags: Data, listeners: Iterable[Listener] = ()) -> Node:
    return RequestRunner(flags, listeners).plan().node


def prepare_request(flags: Data, listeners: Iterable[Listener] = ()) -> Frame:
    """Choose the script, check the flags and apply the variations; run nothing."""
    return RequestRunner(flags, listeners).prepare()


class _Messages(Listener):
    def __init__(self) -> None:
        self.lines: list[tuple[str, str]] = []

    def message(self, level: str, text: str) -> None:
        self.lines.append((level, text))


class _MaskedFailures:
    """Masks the secrets in an error that leaves the `with` block, and explains a refusal."""

    def __init__(self, runner: RequestRunner, script: Script | None = None) -> None:
        self._session, self._request, self._script = runner.session, runner.request, script

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if not isinstance(error, Error):
            return
        if self._script and isinstance(error, UsageError):
            from mlc.run.routing.refusals import explain_refusal

            explain_refusal(self._session, self._request, self._script, error)
        error.hide_secrets(self._session.secrets.mask)


class RequestRunner:
    """Chooses the script for a user's request, and then prepares, plans or runs it."""

    def __init__(self, flags: Data, listeners: Iterable[Listener] = ()) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self.request = Request.parse(flags)
        self.flags = self.request.flags
        check_values(self.flags, FOR_EVERY_SCRIPT)
        self.session = Session(Home.current(), self.flags, listeners)
        self.walk = Walk(self.session)
        self.session.catalog.check_extensions()
        for warning in self.session.catalog.warnings:
            self.session.say_once("warning", warning)
        self._held_back: dict[Script, _Messages] = {}
        with _MaskedFailures(self):
            self.script = choose_typed(self.session, self.request, self._try_out)
        self._warn_of_hidden_script()
        for level, text in self._held_back.get(self.script, _Messages()).lines:
            self.session.say_once(level, text)

    @property
    def wants_container(self) -> bool:
        """`--docker` moves a sealed script; an open one may map it to an input of its own."""
        meta = self.script.meta
        return (
            self.request.switch("docker")
            and self.script.sealed
            and "docker" not in (meta.get("inputs") or ())
        )

    def prepare(self) -> Frame:
        with _MaskedFailures(self, self.script):
            return self._prepared(self.script)

    def plan(self) -> Frame:
        invocation = self._invocation(self.script)
        invocation.mode = PLAN
        try:
            with _MaskedFailures(self, self.script):
                frame = self.walk.invoke(invocation)
            self.walk.note_unused_patches(invocation)
        finally:
            self.session.release()
            self.session.record.discard()
        return frame

    def run_unless_in_need_of_container(self) -> Frame | None:
        """Run the request, or return None if its plan shows a step that needs its container."""
        try:
            return self.run()
        except ContainerRequired:
            return None

    def run(self) -> Frame:
        session, invocation = self.session, self._invocation(self.script)
        lock_file = self._lock_file()
        try:
            with _MaskedFailures(self, self.script):
                frame = self.walk.invoke(invocation)
                self.walk.note_unused_patches(invocation)
                session.secrets.learn(frame.new_env)
                session.secrets.learn(frame.new_state)
        except BaseException as failure:
            self._record_failure(failure)
            raise
        finally:
            accept_changes(session)
            session.release()
        try:
            session.record.close(DONE)
        except OSError as failure:
            from mlc.run.failures import as_error

            session.say("warning", f"the run has no record: {as_error(failure)}")
        if lock_file:
            write_atomic(lock_file, json.dumps(session.record.lock(), indent=2) + "\n")
        return frame

    def _warn_of_hidden_script(self) -> None:
        """The user may have meant, and edited, a script that the chosen one hides."""
        catalog = self.session.catalog
        for script in catalog.hidden_matching(self.request.selector, self.request.repo):
            if catalog.hider_of(script) is self.script:
                self.session.say_once("warning", catalog.hiding(script))

    def _lock_file(self) -> str:
        """Where `--lock` writes. A place that will not do is refused before the run."""
        if not (name := self.flags.get("lock")):
            return ""
        from mlc.run.diagnosis.evidence import existing_parent

        hint = "write it like `--lock=mlc.lock.json`, in a folder that you may write to"
        path = os.path.join(self.session.cwd, os.path.expanduser(str(name)))
        if not isinstance(name, str) or os.path.isdir(path) or path.endswith("/"):
            raise UsageError(f"`--lock` needs a file's name, not `{name}`", hint=hint)
        folder = existing_parent(os.path.dirname(path))
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise UsageError(f"`--lock={name}` cannot be written in {folder}", hint=hint)
        return path

    def _record_failure(self, failure: BaseException) -> None:
        record = self.session.record
        # A full disk must not hide the failure that it caused.
        import contextlib

        with contextlib.suppress(OSError):
            record.close(FAILED if isinstance(failure, Exception) else "interrupted", str(failure))
            if isinstance(failure, Error):
                failure.run = record.path

    def _invocation(self, script: Script) -> Invocation:
        flags = dict(self.flags)
        if "CM_" in repr(flags):
            from mlc.compat.cm import with_mlc_names

            flags = with_mlc_names(flags, keep_old=not script.sealed)
        if self.request.adr and "no_effect_adr" in script.meta:
            from mlc.run.routing.patches import without_harmless

            flags["adr"] = without_harmless(self.session, script, Request(flags).adr)
        return Invocation(script, Request(flags), self.session.cwd)

    def _prepared(self, script: Script) -> Frame:
        invocation = self._invocation(script)
        frame = Frame(self.session, invocation, self.walk.node_for(invocation))
        prepare(frame)
        return frame

    def _try_out(self, script: Script) -> Frame:
        """Plan a built-in script in silence, which raises if it refuses the request.

        If the script is then chosen, its run has the answers of the probes, and their messages.
        """
        session = self.session
        self._held_back[script] = _Messages()
        listeners, session.listeners = session.listeners, [self._held_back[script]]
        try:
            invocation = self._invocation(script)
            invocation.mode = PLAN_SEALED
            prepared = self._prepared(script)
            try:
                planned = self.walk.invoke(invocation)
            except UsageError:
                raise
            except Error:
                return prepared  # It takes the request; the run itself will report what is wrong.
            if invocation.request.adr:
                from mlc.run.routing.patches import refuse_dropped

                refuse_dropped(session, invocation.request.adr, planned.node)
            return planned
        finally:
            session.listeners = listeners
            session.forget_messages()
