"""What becomes of a request for an open script: a cache hit, a build, a plain run or a plan."""

from __future__ import annotations

import os

from mlc.resolve.deps import DEP_LISTS
from mlc.resolve.request import Request
from mlc.resolve.values import as_list, is_false, is_true, merge
from mlc.run.caching import entries as stored
from mlc.run.events import CACHED, DONE, SKIPPED, WOULD_RUN
from mlc.run.invocation import PLAN_SEALED
from mlc.run.open.lookup import Lookup, tags_from_env
from mlc.run.open.phases import Phases
from mlc.run.prepare import prepare, use_default_version, use_scope
from mlc_cache.files import exists, remove_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.walk import Walk
    from mlc_cache.builds import Build
    from mlc_cache.entries import Entry


class OpenRun:
    def __init__(self, walk: Walk, frame: Frame) -> None:
        self.walk = walk
        self.frame = frame
        self.session = frame.session
        self.phases = Phases(walk, frame)

    def run(self) -> None:
        frame = self.frame
        for name in () if frame.dry else as_list(frame.meta.get("clean_output_files")):
            remove_file(os.path.join(frame.cwd, name))
        docker = (frame.meta.get("docker") or {}) if self._in_container() else {}
        if is_false(docker.get("run")):
            frame.node.reason = "`docker.run` is false"
            frame.end(SKIPPED)
        elif frame.request.switch("fake_run") or is_false(docker.get("real_run")):
            self._dependencies_only("a fake run")
        elif frame.cached and not frame.request.switch("fake_deps"):
            self._through_cache()
        elif self.session.prefetch and frame.parent is None:
            self._dependencies_only("`--prefetch`")
        elif frame.dry:
            frame.node.reason = "it is never cached"
            self._plan()
        elif self.phases.execute():
            frame.end(DONE)

    def _in_container(self) -> bool:
        key = "MLC_RUN_STATE_DOCKER"
        return is_true(self.frame.env.get(key) or self.session.environ.get(key))

    # The cache

    def _through_cache(self) -> None:
        frame = self.frame
        lookup = Lookup(frame, self._is_valid)
        new, renew = frame.request.switch("new"), frame.request.switch("renew")
        if not new and lookup.search() and not renew:
            return self._hit(lookup)
        if new or lookup.entry:
            frame.node.reason = "`--new`" if new else "`--renew`"
        if frame.dry:
            return self._plan(lookup.digest)
        from mlc.run.caching.building import lock_request, new_build

        with new_build(frame) as build, frame.locks:
            lock_request(frame, build, lookup.digest)
            if new or not lookup.search() or renew:
                return self._build(build, lookup)
        self._hit(lookup)

    def _hit(self, lookup: Lookup) -> None:
        assert lookup.entry is not None
        lookup.explain_reuse(lookup.entry)
        self._replay(lookup.entry)
        if lookup.entry is lookup.outdated:
            # It is reused despite a change below it, which must not make its callers miss for ever.
            self.frame.node.sources = {"paths": self.frame.node.sources.get("paths", {})}
        self.frame.node.reason = ""
        self.phases.export()
        self.frame.end(CACHED)

    def _replay(self, entry: Entry) -> None:
        frame = self.frame
        stored.adopt(frame, entry)
        self.walk.run_list(frame, "deps", hit=True)
        self.walk.run_list(frame, "prehook_deps", hit=True)
        env, state = stored.stored_exports(frame, entry)
        merge(frame.env, self._without_given_keys(env) if frame.parent is None else env)
        merge(frame.scope.state, state)
        frame.scope.impose_constants()
        self.walk.run_list(frame, "posthook_deps", hit=True)
        self.walk.run_list(frame, "post_deps", hit=True)

    def _without_given_keys(self, exports: Data) -> Data:
        """Drop the stored exports that would overwrite an `--env.KEY` given now, and warn."""
        frame = self.frame
        typed = frame.request.variables.env
        spared = [k for k in typed if k in exports and exports[k] != typed[k] == frame.env.get(k)]
        for key in spared:
            self.session.say_once(
                "warning",
                f"`{frame.script.alias}` was cached with {key}={exports[key]}; `--renew` builds it "
                "with the value given now",
            )
        return {key: value for key, value in exports.items() if key not in spared}

    def _build(self, build: Build, lookup: Lookup) -> None:
        from mlc.run.caching.building import free_record_name
        from mlc.run.caching.sources import collect

        frame, patches = self.frame, lookup.patches()
        inputs = self._restore_inputs(lookup.entry or lookup.outdated, lookup.inputs)
        if lookup.entry:
            self._replay(lookup.entry)
            frame.env["MLC_RENEW_CACHE_ENTRY"] = "yes"
            stored.renew(frame, build, lookup.entry, keep_files=True)
        else:
            extra = "-".join(self.session.secrets.mask(lookup.extra_tags))
            extra = "".join(c if c.isalnum() or c in "_." else "-" for c in extra[:15])
            build.begin("_".join(filter(None, (frame.script.alias, extra))), resume=True)
        stored.enter(frame, build)
        frame.cwd = self.phases.exchange.private_folder = build.path
        if not self.phases.execute():
            return
        version = self.phases.hook_version or frame.recipe.wanted.exact
        frame.node.version = str(frame.env.get("MLC_DETECTED_VERSION") or version)
        tags = [f"_{name}" for name in frame.variations.names]
        tags += [f"version-{part}" for part in (version, version.partition("-git-")[0]) if part]
        tags += [*lookup.extra_tags, *self.phases.hook_tags, *tags_from_env(frame)]
        details = {"inputs": inputs, "places": lookup.places}
        free_record_name(frame, build, frame.new_env)
        collect(frame, patches)
        stored.finish(frame, build, tags, frame.new_env, details)
        frame.end(DONE)

    def _restore_inputs(self, earlier: Entry | None, inputs: Data) -> Data:
        """Add the inputs that an earlier entry was built from, unless they are given now."""
        frame = self.frame
        recorded = earlier.details.get("inputs", {}) if earlier else {}
        if recorded.keys() - inputs.keys():
            restored = self.session.secrets.from_references(
                self.session.home.to_present_root(recorded)
            )
            self.session.keep_verbatim(restored)
            frame.request = Request({**restored, **frame.request.flags})
            prepare(frame)
        return {**recorded, **inputs}

    def _is_valid(self, entry: Entry) -> bool:
        """Run `validate_cache.sh` on a copy of the frame, so a rejected entry leaves no trace."""
        path = f"{self.frame.script.path}/validate_cache.sh"
        if self.frame.dry or not exists(path):
            return True
        from copy import copy

        frame = copy(self.frame)
        use_scope(frame, frame.scope.copy())
        merge(frame.env, stored.stored_exports(frame, entry)[0])
        self.walk.run_list(frame, "deps", hit=True)
        frame.env["MLC_TMP_CURRENT_SCRIPT_PATH"] = frame.script.path
        check = Phases(self.walk, frame)
        if check.exchange.run_file(path, frame.env) != 0:
            return False
        found = (
            check.hooks.call("detect_version", strict=False).get("version") if check.hooks else None
        )
        return not (found and entry.version) or str(found) == entry.version

    # Without running the script itself

    def _dependencies_only(self, reason: str) -> None:
        frame = self.frame
        frame.env["MLC_TMP_FAKE_RUN"] = "yes"
        use_default_version(frame)
        frame.env["MLC_TMP_CURRENT_SCRIPT_PATH"] = frame.script.path
        self.walk.run_list(frame, "deps")
        self.walk.run_list(frame, "prehook_deps")
        frame.node.reason = reason
        frame.compute_exports()
        frame.end(SKIPPED)

    def _plan(self, digest: str = "") -> None:
        """Walk the lists, leaving undecided what hangs on a key that the script's code sets."""
        frame = self.frame
        use_default_version(frame)
        planned = self.session.memo.setdefault("planned", set())
        if digest in planned or frame.invocation.mode == PLAN_SEALED:
            frame.node.repeated = digest in planned
        else:
            planned.update(filter(None, [digest]))
            contents = self.session.contents
            frame.node.opaque = contents.mentions(frame.script, "def", (".py",))
            if contents.starts_scripts(frame.script):
                frame.node.opaque = True
                frame.node.notes.append("the plan stops at its hook, which starts further scripts")
            first_hook_before = (
                "deps" if contents.mentions(frame.script, "def predeps") else "prehook_deps"
            )
            for name in DEP_LISTS:
                if name == first_hook_before:
                    frame.pending.keys += contents.keys_assigned(frame.script)
                self.walk.run_list(frame, name)
        frame.compute_exports(complete=False)
        frame.end(WOULD_RUN)
