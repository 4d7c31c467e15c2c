"""What all the scripts of one top-level run share."""

from __future__ import annotations

import os
import time
from _thread import RLock, get_ident  # `threading` is left to the runs that start threads.

from mlc.catalog.catalog import Catalog
from mlc.catalog.contents import Contents
from mlc.errors import Error, Interrupted, UsageError
from mlc.resolve.templates import holds_template
from mlc.resolve.values import is_on, strings_in
from mlc.run.held_locks import HELD_VARIABLE, SLOT_VARIABLE, HeldLocks
from mlc.run.lookups import Lookups
from mlc.run.reproduce.pins import OFFLINE_VARIABLES, Pins
from mlc.run.reproduce.record import RunRecord, describe_run
from mlc.run.secrets import Secrets
from mlc_cache.locks import new_slot
from mlc_cache.store import END_OF_RUN, Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from mlc.catalog.script import Script
    from mlc.home import Home
    from mlc.resolve.values import Data
    from mlc.run.caching.deadlocks import Wait
    from mlc.run.events import Listener, Node
    from mlc.run.frame import Frame

DEFAULT_JOBS = 8
_ANNOUNCE_WAIT_AFTER_SECONDS = 0.2


class Session:
    def __init__(self, home: Home, request: Data, listeners: Iterable[Listener]) -> None:
        self.home = home
        self.cwd = os.getcwd()
        self.jobs = _job_count(request.get("jobs", DEFAULT_JOBS))
        self.offline = is_on(request.get("offline"))
        self.prefetch = is_on(request.get("prefetch"))
        self.quiet = is_on(request.get("quiet")) or not os.isatty(0)
        self.debug_tags = str(request.get("debug_script_tags") or "")
        self.place = os.environ.get("MLC_PLACE", "")
        self.environ = {**os.environ, **(OFFLINE_VARIABLES if self.offline else {})}

        self.secrets = Secrets.of_command(request, lambda key: self.record.names_variable(key))
        # Text that reaches a step byte for byte, where other text is read by bash.
        self.verbatim: set[str] = set()
        self.keep_verbatim([request, self.cwd, home.root, list(self.secrets.by_key.values())])

        self.catalog = Catalog(home)
        self.contents = Contents()
        self.pins = Pins(self, request)
        slot = new_slot()
        self.slot = int(os.environ.get(SLOT_VARIABLE) or slot)
        held = tuple(os.environ.get(HELD_VARIABLE, "").split())
        self.inherited_locks = HeldLocks(self.slot, held)
        self.store = Store(home.cache, home.locks, self._announce_wait, self.slot, self._watch_wait)
        self.store.renewing.update(held)
        self.record = RunRecord(self, request, slot)
        self.listeners = [self.record, *listeners]

        self.metrics: Data = {}
        self.memo: dict[Any, Any] = {}  # answers that hold for the whole run
        self.lookups = Lookups()
        self.open_scripts: dict[str, Script] = {}  # those met so far, by folder
        self.frames: dict[int, Frame | None] = {}  # where each thread is in the walk
        self.skipped_measurement = False
        self.stopping = False
        self.main_thread = get_ident()
        self._said: set[str] = set()
        self._waiting_since: dict[str, float] = {}
        self._waits: dict[tuple[str, ...], Wait] = {}
        self._emitting = RLock()
        if not home.is_settled():
            self._settle_home()

    def _settle_home(self) -> None:
        if os.path.isdir(self.home.cache):
            from mlc.run.caching.moved_home import settle

            settle(self.home, lambda note: self.say("note", note))
        else:
            self.home.save_places()

    def keep_verbatim(self, value: Any) -> None:
        for text in strings_in(value):
            if "$" in text or "\\" in text or "`" in text or holds_template(text):
                self.verbatim.add(text)

    def emit(self, event: str, *facts: object) -> None:
        with self._emitting:
            for listener in self.listeners:
                getattr(listener, event)(*facts)

    def say(self, level: str, text: str) -> None:
        self.emit("message", level, self.secrets.mask(text, is_data=level == "data"))

    def say_once(self, level: str, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.say(level, text)

    def forget_messages(self) -> None:
        self._said.clear()

    def log(self, node: Node, text: str) -> None:
        self.emit("output", node, os.fsencode(self.secrets.mask(text) + "\n"), 0)

    def choose(self, question: str, options: list[str]) -> int:
        """Ask the user, if there is one and a choice to make; otherwise take the first."""
        if not self.quiet and len(options) > 1:
            options = self.secrets.mask(options)
            with self._emitting:
                for listener in self.listeners:
                    if (choice := listener.choose(question, options)) is not None:
                        return choice
        return 0

    def check_stopping(self) -> None:
        """Raise if the run was interrupted. Threads need this, as they get no signals."""
        if self.stopping:
            import signal

            raise Interrupted(signal.SIGTERM)

    def release(self) -> None:
        """At the end of the run: let other runs change the entries that it used."""
        self.store.uses.release_all()
        for wait in self._waits.values():
            wait.end()

    def _watch_wait(self, what: str, lock: str) -> None:
        from mlc.run.caching.deadlocks import Wait

        frame = self.frames.get(get_ident())
        holds = (f"{END_OF_RUN}{self.slot}", *(frame.locks.names if frame else ()))
        wait = self._waits.setdefault((lock, *holds), Wait(f"{self.home.locks}/waits", lock, holds))
        if wait.must_give_way():
            raise Error(
                f"this run waits for {what}, which is held by a run that waits for this one",
                hint="this run stops so that the other can go on; run it again",
            )

    def _announce_wait(self, what: str, holder: int | str) -> None:
        self.check_stopping()
        since = self._waiting_since.setdefault(what, time.monotonic())
        if time.monotonic() - since > _ANNOUNCE_WAIT_AFTER_SECONDS:
            self._waiting_since[what] = float("inf")
            name = describe_run(self.home, holder) if isinstance(holder, int) else holder
            self.say("note", f"waiting for {what}, held by {name or 'another run'}")


def _job_count(value: object) -> int:
    if not str(value).isdecimal() or int(str(value)) < 1:
        raise UsageError(f"`--jobs` is a number from 1 up, not `{value}`", hint="write `--jobs=4`")
    return int(str(value))
