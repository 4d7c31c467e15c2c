"""Running an open script: its hooks, its run file and its four dependency lists, in order."""

from __future__ import annotations

import os

from mlc.resolve.templates import fill_env
from mlc.resolve.values import as_list
from mlc.run.events import SKIPPED
from mlc.run.open.inputs import given_flags, given_through_env, named_paths
from mlc.run.prepare import use_default_version
from mlc_cache.files import exists

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.compat.hooks import Hooks
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.open.exchange import Exchange
    from mlc.run.walk import Walk


class Phases:
    def __init__(self, walk: Walk, frame: Frame) -> None:
        self.walk = walk
        self.frame = frame
        self.session = frame.session
        self.hook_version = ""
        self.hook_tags: list[str] = []
        self._exchange: Exchange | None = None
        self._hooks: Hooks | None = None

    @property
    def exchange(self) -> Exchange:
        if self._exchange is None:
            from mlc.run.open.exchange import Exchange

            self._exchange = Exchange(self.frame)
        return self._exchange

    def execute(self) -> bool:
        """Every phase of a miss. False if `preprocess` ends the script early."""
        frame = self.frame
        if frame.locks.names:  # It is part of a build, its own or a caller's.
            from mlc.run.caching.sources import note_paths

            inputs = {**given_through_env(frame), **given_flags(frame)}
            note_paths(frame, named_paths(frame, inputs).values())
        frame.begin_step()
        try:
            return self._all_phases()
        except BaseException:
            frame.stop_processes()
            raise
        finally:
            self.exchange.close()

    def _all_phases(self) -> bool:
        frame = self.frame
        self._before_dependencies()
        self.walk.run_list(frame, "deps")
        self._enter_output_folder()
        if (result := self._hook("preprocess")).get("skip"):
            self._skip(result.get("script"))
            return False
        self.walk.run_list(frame, "prehook_deps")
        self._run_file()
        self.walk.run_list(frame, "posthook_deps")
        self._hook("postprocess")
        self.walk.run_list(frame, "post_deps")
        self.export()
        return True

    def _before_dependencies(self) -> None:
        frame = self.frame
        for warning in frame.recipe.warnings:
            self.session.say_once("warning", warning)
        use_default_version(frame)
        frame.env["MLC_TMP_CURRENT_SCRIPT_PATH"] = frame.script.path
        if self.hooks and self.hooks.may_have_predeps():
            self._hook("predeps")

    def _enter_output_folder(self) -> None:
        frame = self.frame
        self.exchange.clear()
        frame.env["MLC_TMP_PIP_VERSION_STRING"] = str(frame.recipe.wanted)
        if folder := frame.env.get("MLC_OUTDIRNAME"):
            frame.cwd = os.path.abspath(os.path.join(frame.cwd, str(folder)))
            os.makedirs(frame.cwd, exist_ok=True)

    @property
    def hooks(self) -> Hooks | None:
        if self._hooks is None and exists(f"{self.frame.script.path}/customize.py"):
            from mlc.compat.hooks import Hooks
            from mlc.run.open.hook_engine import HookEngine

            self._hooks = Hooks(self.frame, HookEngine(self.walk, self.frame, self.exchange))
        return self._hooks

    def _hook(self, name: str) -> Data:
        if not self.hooks:
            return {}
        self.frame.scope.impose_constants()
        result = self.hooks.call(name)
        self.session.lookups.clear()
        self.hook_version = str(result.get("version") or self.hook_version)
        self.hook_tags += [str(tag) for tag in as_list(result.get("add_extra_cache_tags"))]
        self._settle_env()
        return result

    def _settle_env(self) -> None:
        env = self.frame.env
        fill_env(env, self.session.verbatim)
        if "MLC_GIT_AUTH" in env:
            from mlc.compat.git_auth import authenticate_git_url

            authenticate_git_url(env)

    def _run_file(self) -> None:
        from mlc.run.processes.process import step_failed
        from mlc.run.processes.shell import find_run_file, run_file_of

        frame, env = self.frame, self.frame.env
        for old, new in (frame.meta.get("env_key_mappings") or {}).items():
            env.update(
                {new + key[len(old) :]: env[key] for key in list(env) if key.startswith(old)}
            )
        env["MLC_TMP_CURRENT_SCRIPT_WORK_PATH"] = frame.cwd
        frame.scope.impose_constants()
        self._settle_env()
        if frame.request.switch("print_env"):
            self.session.secrets.learn(env)
            self.session.say("note", "\n".join(f"{key}={env[key]}" for key in sorted(env)))
        chosen = self.hooks.run_script_input.get("script_name") if self.hooks else None
        path = find_run_file(frame.script.path, chosen, env) if chosen else run_file_of(frame)
        status = self.exchange.run_file(path, env) if path else 0
        self.session.lookups.clear()
        if path and status:
            failure = step_failed(frame, path, status)
            if not frame.request.switch("ignore_script_error"):
                raise failure
            self.session.say("warning", f"{failure}; going on, as `ignore_script_error` asks")

    def _skip(self, replacement: Data | None) -> None:
        frame = self.frame
        frame.node.reason = "by its `preprocess`"
        if replacement:
            frame.cwd = frame.invocation.cwd
            self.walk.run_entries(frame, [replacement])
            for child in frame.dep_results[-1:]:
                frame.new_env, frame.new_state = child.new_env, child.new_state
        frame.end(SKIPPED)

    def export(self) -> None:
        frame = self.frame
        frame.scope.impose_constants()
        frame.compute_exports()
        for key, label in (frame.meta.get("print_env_at_the_end") or {}).items():
            if key in frame.env and not frame.dry:
                self.session.say_once("info", f"{label or key}: {frame.env[key]}")
