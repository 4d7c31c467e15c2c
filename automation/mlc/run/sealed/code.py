"""Calling a sealed script's own code: the functions in customize.py, and run.sh."""

from __future__ import annotations

import os
import sys
import threading

from mlc.errors import Error
from mlc.run.caching.entries import stored_exports
from mlc.run.sealed.plan import Plan
from mlc_cache.files import read_bytes, remove_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.sealed.step import Step
    from mlc.run.services.service import Address
    from mlc_cache.entries import Entry

_IMPORTING = threading.RLock()


class SealedCode:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.customize = f"{frame.script.path}/customize.py"
        self.asked_if_dry = False  # if so, `run` may act otherwise in a plan than in a run

    @property
    def exists(self) -> bool:
        if self.frame.is_service:  # Its customize.py may only build the command.
            return bool(self._function("run") or self._run_file())
        return os.path.exists(self.customize) or self._run_file() is not None

    def run(self, folder: str | None) -> Data:
        """Run the step in `folder`, or in a scratch one. run.sh sees what `run` returned."""
        step = self._step(folder)
        if not self.frame.meta.get("probe"):
            step._start_service = self._start_service
        exports: Data = {}
        if self.frame.request.switch("print_env"):
            step.note("\n".join(f"{key}={value}" for key, value in sorted(step.env.items())))
        if run := self._function("run"):
            exports = self._as_exports(run(step))
            self.asked_if_dry = step._asked_if_dry
        if path := self._run_file():
            exports.update(self._run_shell(path, {**self.frame.env, **exports}, str(step.work_dir)))
        self.frame.session.secrets.learn(exports)
        return exports

    def plan(self) -> Plan:
        frame = self.frame

        def ask() -> Plan:
            function = self._function("plan")
            plan = function(self._step(None)) if function else Plan()
            return plan.include(frame.meta.get("needs") or {}, frame.script.alias)

        return frame.session.lookups.memoize(("plan", self._step_identity()), ask)

    def check(self, entry: Entry) -> str:
        """The script's reason not to reuse an entry, if it has one."""
        if (function := self._function("check")) is None:
            return ""
        exports = stored_exports(self.frame, entry)[0]
        return self.frame.session.lookups.memoize(
            ("check", entry.name, entry.finished, self._step_identity()),
            lambda: str(function(self._step(entry.path), exports) or ""),
        )

    def _start_service(self, name: str, env: Data) -> AbstractContextManager[Address]:
        from mlc.run.sealed.services import use_service

        return use_service(
            self.frame, name, env, lambda frame: SealedCode(frame)._describe_service()
        )

    def _describe_service(self) -> object:
        function = self._function("service")
        return function(self._step(self.frame.node.entry or None)) if function else None

    def _step_identity(self) -> str:
        """Return text that differs whenever this script's `Step` would."""
        frame = self.frame
        asked = (frame.script.meta_path, frame.request.flags, frame.inputs, sorted(frame.given))
        return repr((asked, frame.env, bool(frame.pending.steps), frame.parent is None))

    def _step(self, folder: str | None) -> Step:
        from mlc.run.sealed.step import Step

        return Step(self.frame, folder)

    def _run_file(self) -> str | None:
        frame = self.frame
        names = os.listdir(frame.script.path)
        if not frame.meta.get("script_name") and not any(name.endswith(".sh") for name in names):
            return None
        from mlc.run.processes.shell import run_file_of

        return run_file_of(frame)

    def _run_shell(self, path: str, env: Data, folder: str) -> Data:
        from mlc.run.processes.process import step_failed
        from mlc.run.processes.shell import ENV_FILE, parse_exports, run_shell_file

        frame, results = self.frame, f"{folder}/{ENV_FILE}"
        env.update(MLC_EXPORTS=results, MLC_TMP_CURRENT_SCRIPT_PATH=frame.script.path)
        env.update(MLC_USER_RUN_DIR=frame.session.cwd)
        try:
            if status := run_shell_file(frame, path, env, folder):
                raise step_failed(frame, path, status)
            return parse_exports(read_bytes(results)) if os.path.exists(results) else {}
        finally:
            remove_file(results)

    def _as_exports(self, result: object) -> Data:
        if result is not None and not isinstance(result, dict):
            raise Error(
                f"`run` in {self.customize} returned {type(result).__name__}",
                hint="return a dict of exports",
            )
        items = (result or {}).items()
        return {key: [*map(str, v)] if isinstance(v, list) else str(v) for key, v in items}

    def _function(self, name: str) -> Callable[..., Any] | None:
        """Return a function of customize.py, or None. It is imported only if it has the name."""
        code = self.frame.session.contents.texts(self.frame.script).get("customize.py")
        if code is None or (name != "run" and name.encode() not in code):
            return None
        function: Callable[..., Any] | None = getattr(self._module(), name, None)
        needs_run = name == "run" and not self.frame.is_service
        if needs_run and function is None and self._run_file() is None:
            raise Error(
                f"{self.customize} has no `run(step)`",
                hint="a sealed script's customize.py defines `run`, not `preprocess`",
            )
        # `plan` and `check` are also the names of modules and helpers that a script may import.
        is_own = getattr(function, "__module__", "").startswith("mlc_script_")
        return function if is_own or name == "run" else None

    def _module(self) -> object:
        """Import customize.py, with its folder as a package so that `from . import x` works."""
        from importlib import import_module
        from types import ModuleType

        script = self.frame.script
        package = f"mlc_script_{script.uid}_{self.frame.session.contents.digest(script)}"
        with _IMPORTING:
            if package not in sys.modules:
                sys.modules[package] = ModuleType(package)
                sys.modules[package].__path__ = [script.path]
            if script.repo.builtin:
                return import_module(f"{package}.customize")
            from mlc.compat.imports import without_bytecode

            with without_bytecode():
                return import_module(f"{package}.customize")
