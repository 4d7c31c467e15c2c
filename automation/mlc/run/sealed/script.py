"""The phases of a sealed script: dependencies, lookup, its one step, then what comes after."""

from __future__ import annotations

import contextlib
import os
import threading

from mlc.resolve.values import merge, select_keys
from mlc.run.caching import entries as stored
from mlc.run.caching import sources
from mlc.run.caching.misses import a_few
from mlc.run.events import CACHED, DONE, WOULD_RUN
from mlc.run.prepare import use_default_version
from mlc.run.sealed.code import SealedCode
from mlc.run.sealed.key import digest_of, is_for, key_of, reason_for_miss
from mlc_cache.locks import FileLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.sealed.key import Key
    from mlc.run.walk import Walk
    from mlc_cache.entries import Entry


class SealedRun:
    def __init__(self, walk: Walk, frame: Frame) -> None:
        self.walk = walk
        self.frame = frame
        self.session = frame.session
        self.code = SealedCode(frame)

    def run(self) -> None:
        frame = self.frame
        use_default_version(frame)
        self.walk.run_list(frame, "deps")
        self.walk.run_list(frame, "prehook_deps")
        self._own_step()
        if frame.is_service:
            self._announce_service()
        self.walk.run_list(frame, "posthook_deps")
        self.walk.run_list(frame, "post_deps")
        frame.compute_exports(complete=not frame.pending.steps)
        self.session.keep_verbatim(frame.new_env)

    def _key(self) -> Key:
        """Return the cache key. A chosen offer counts as a dependency, even if it does not run."""
        key, offers = key_of(self.frame), self.frame.offers
        key["deps"] += offers.digests() if offers else []
        return key

    def _own_step(self) -> None:
        frame = self.frame
        if frame.offers:
            frame.offers.refuse_unchosen_flags()
        if frame.pending.steps:
            self._plan(f"after {a_few(frame.pending.steps)}")
        elif frame.meta.get("probe"):
            self._probe()
        elif frame.cached:
            self._through_cache(self._key())
        elif not self.code.exists:
            frame.end(DONE)
        elif frame.dry or self._skipped_by_prefetch():
            self._plan("it is never cached")
        else:
            self._check_needs()
            self._take(self._execute(None))
            frame.end(DONE)

    def _announce_service(self) -> None:
        frame = self.frame
        if frame.dry:
            frame.node.notes.append("a service, which only its caller's step starts")
            frame.node.plan = frame.node.plan or self.code.plan()
        elif frame.parent is None:
            note = "is a service: it is set up, and a script that depends on it starts it"
            self.session.say("note", f"`{frame.script.alias}` {note}")

    @property
    def _beyond_prefetch(self) -> bool:
        """Whether the step measures or may start a service."""
        return bool(self.frame.meta.get("measures") or self.frame.services)

    def _skipped_by_prefetch(self) -> bool:
        """Whether `--prefetch` skips this step: the request's own, a measurement or a later one."""
        session = self.session
        if session.prefetch and self._beyond_prefetch:
            session.skipped_measurement = True
        return session.prefetch and (session.skipped_measurement or self.frame.parent is None)

    def _probe(self) -> None:
        """Run a probe, once for each distinct request, so the plan and the run agree."""
        frame, memo = self.frame, self.session.memo
        key = ("probe", frame.script.uid, digest_of(self._key(), frame.inputs))
        with memo.setdefault((*key, "lock"), threading.Lock()):
            if (found := memo.get(key) or memo.get((*key, frame.dry))) is None:
                found = self._execute(None), frame.node.pins
                memo[(*key, frame.dry) if self.code.asked_if_dry else key] = found
        exports, frame.node.pins = found
        self._take(exports)
        if frame.dry:
            frame.node.plan = self.code.plan()
        frame.node.reason = "a probe"
        frame.end(DONE)

    def _through_cache(self, key: Key) -> None:
        frame = self.frame
        new, renew = frame.request.switch("new"), frame.request.switch("renew")
        entry = None if new else self._search(key)
        if entry and not renew:
            return self._hit(entry)
        if new or entry:
            frame.node.reason = "`--new`" if new else "`--renew`"
        if frame.dry or (self._beyond_prefetch and self._skipped_by_prefetch()):
            return self._plan(frame.node.reason)
        self._check_needs()
        place = "" if stored.is_portable(frame) else self.session.place
        from mlc.run.caching.building import free_record_name, lock_request, new_build

        with new_build(frame) as build, frame.locks:
            lock_request(frame, build, digest_of(frame.script.uid, key, place))
            entry = None if new else self._search(key)
            if entry and not renew:
                return self._hit(entry)
            if entry:
                stored.renew(frame, build, entry, keep_files=False)
            else:
                build.begin(frame.script.alias, resume=False)
            stored.enter(frame, build)
            exports = self._execute(build.path)
            self._take(exports)
            version = frame.node.version
            tags = [*(f"_{name}" for name in frame.variations.names), *key["tags"]]
            tags += [f"version-{version}"] if version else []
            exports = {**select_keys(frame.env, frame.export_patterns(), frame.env), **exports}
            free_record_name(frame, build, exports)
            sources.collect(frame, {})
            stored.finish(frame, build, tags, exports, {"key": key})
        frame.end(DONE)

    def _search(self, key: Key) -> Entry | None:
        frame, store = self.frame, self.session.store
        entries = store.entries_of(
            frame.script.alias, frame.script.uid, lambda entry: entry.details.get("key") == key
        )
        entries = sorted((e for e in entries if not e.hidden), key=lambda entry: -entry.finished)
        problems = []
        for entry in entries:
            if not is_for(frame, entry, key):
                continue
            problem = stored.why_unusable(frame, entry)
            if not problem and not store.use(entry):
                store.refresh(frame.script.alias)
                return self._search(key)
            if not (
                problem := problem or self.code.check(entry) or stored.changed_file(frame, entry)
            ):
                return entry
            problems.append(problem)
        frame.node.reason = problems[0] if problems else reason_for_miss(frame, entries, key)
        return None

    def _hit(self, entry: Entry) -> None:
        frame = self.frame
        stored.adopt(frame, entry)
        self._take(stored.stored_exports(frame, entry)[0])
        frame.node.reason = ""
        frame.end(CACHED)

    def _take(self, exports: Data) -> None:
        self.session.keep_verbatim(exports)
        merge(self.frame.env, exports)

    def _plan(self, reason: str) -> None:
        frame = self.frame
        frame.node.reason = reason
        frame.node.plan = self.code.plan()
        self._take(frame.node.plan.exports)
        frame.pending.keys += [key for key in frame.export_patterns() if key not in frame.env]
        frame.pending.steps.append(frame.script.alias)
        if self._beyond_prefetch:
            self._skipped_by_prefetch()
        frame.end(WOULD_RUN)

    def _check_needs(self) -> None:
        """Before the first uncached step, plan the whole request and check what it needs."""
        top = self.frame
        while top.parent and top.parent.script.sealed:
            top = top.parent
        key = ("checked", top.invocation)
        with self.session.memo.setdefault("checking", threading.RLock()):
            if key not in self.session.memo:
                from mlc.run.sealed.needs import check_request

                self.session.memo[key] = None
                try:
                    check_request(self.walk, top.invocation)
                except Exception as failure:
                    self.session.memo[key] = failure
            if self.session.memo[key]:
                raise self.session.memo[key]

    def _execute(self, folder: str | None) -> Data:
        if self.frame.locks.names:  # It is part of a build, its own or a caller's.
            sources.note_paths(self.frame, sources.paths_given_to_sealed(self.frame))
        with self._alone_if_measuring():
            self.frame.begin_step()
            try:
                return self.code.run(folder)
            except BaseException:
                self.frame.stop_processes()
                raise

    @contextlib.contextmanager
    def _alone_if_measuring(self) -> Iterator[None]:
        """Hold this machine's measuring lock, since two measurements would spoil each other."""
        frame, session = self.frame, self.session
        name = f"measure-{session.environ.get('MLC_HOST_NAME') or os.uname().nodename}"
        if not frame.meta.get("measures") or name in frame.locks.names:
            yield
            return
        lock = FileLock(f"{session.home.locks}/{name}")
        lock.acquire(
            lambda holder: session.store.waiting(
                "this machine's lock for measurements", holder, name
            )
        )
        with lock, frame.locks:
            lock.describe(session.record.holder)
            frame.locks.add(name, [lock.fd])
            yield
