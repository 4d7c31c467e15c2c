"""Calling an open script's customize.py, which expects to own the process while it runs."""

from __future__ import annotations

import contextlib
import os
import shlex
import sys
import threading
from types import ModuleType

from mlc.compat.automation import Automation, os_info
from mlc.compat.imports import script_imports
from mlc.compat.streams import hook_streams
from mlc.errors import Error, ScriptExecutionError
from mlc.process_tree import mark_variable
from mlc.resolve.deps import DEP_LISTS
from mlc.resolve.values import copy_data, is_false
from mlc_cache.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.open.hook_engine import HookEngine

_PROCESS = threading.RLock()
_thread = threading.local()


def running_hooks() -> Hooks | None:
    """Return the `Hooks` that this thread is running, for a nested `mlc.access`."""
    return getattr(_thread, "hooks", None)


class Hooks:
    def __init__(self, frame: Frame, engine: HookEngine) -> None:
        self.frame = frame
        self.engine = engine
        self.exchange = engine.exchange
        self.path = f"{frame.script.path}/customize.py"
        self.run_script_input: Data = {}
        self._meta: Data | None = None
        self._module: ModuleType | None = None
        self._siblings: dict[str, ModuleType] = {}
        self._process: contextlib.ExitStack | None = None

    def may_have_predeps(self) -> bool:
        """Whether customize.py may define `predeps`, judged without importing it.

        Some files cannot be imported until a dependency's hook has widened `sys.path`.
        """
        return not is_false(self.frame.meta.get("predeps")) and b"def predeps" in read_bytes(
            self.path
        )

    def call(self, name: str, *, strict: bool = True, env: Data | None = None) -> Data:
        """Call a hook, if there is one. With `strict`, a `return` above 0 raises."""
        frame = self.frame
        with self._owning_the_process():
            function = getattr(self._loaded(), name, None)
            if function is None:
                return {}
            arguments = self._arguments(frame.env if env is None else env)
            with self.exchange.turn(bool(self.exchange.kept or self.exchange.names(in_hooks=True))):
                result = self._guarded(function, arguments)
            frame.meta.update({key: arguments["meta"].get(key) or [] for key in DEP_LISTS})
        if name == "predeps":
            self._module = None
        frame.session.secrets.learn(frame.env)
        if not isinstance(result, dict):
            raise Error(
                f"`{name}` in {self.path} returned {type(result).__name__}",
                hint="a hook returns a dict, such as {'return': 0}",
            )
        if strict and result.get("return", 0) > 0:
            error = Error(
                str(result.get("error") or "it failed"),
                details=[f"reported by `{name}` in {self.path}"],
            )
            error.api_code = result["return"]
            raise error
        return result

    def nested(self, request: Data) -> Data:
        """Run a script for the hook. Meanwhile other hooks may run, and other runs take turns."""
        with self.exchange.turn_given_up():
            self._release_process()
            try:
                return self.engine.run_script(request)
            finally:
                self._take_process()

    def _guarded(self, function: Any, *arguments: object) -> Any:
        try:
            return function(*arguments)
        except ScriptExecutionError as failure:
            cause = failure.__cause__
            raise (cause if isinstance(cause, Error) else failure) from getattr(
                cause, "__cause__", None
            )
        except SystemExit as stop:
            raise Error(
                f"{self.path} called exit({stop.code!r})", hint="see its output above"
            ) from stop
        except EOFError as silence:
            raise Error(
                f"{self.path} asks a question, and "
                + ("got no answer" if os.isatty(0) else "there is no terminal to answer it"),
                hint="run it at a terminal, or give the answer as a flag",
            ) from silence
        except ModuleNotFoundError as missing:
            raise Error(
                f"{self.path} imports `{missing.name}`, which is not installed",
                hint=f"install the package that provides it: `{sys.executable} -m pip install …`",
            ) from missing

    def _loaded(self) -> ModuleType:
        if self._module is None:
            memo = self.frame.session.memo
            if self.path not in memo:
                memo[self.path] = compile(
                    read_bytes(self.path), self.path, "exec", dont_inherit=True
                )
            module = ModuleType("customize")
            module.__file__ = self.path
            # Dataclasses and pickling look a module up by its name.
            sys.modules["customize"] = module
            self._guarded(exec, memo[self.path], vars(module))
            self._module = module
        return self._module

    def _arguments(self, env: Data) -> Data:
        frame, script = self.frame, self.frame.script
        if self._meta is None:
            self._meta = copy_data(script.meta)
        self._meta.update({key: copy_data(frame.meta[key]) for key in DEP_LISTS})
        run_state = self.run_script_input.setdefault("run_state", {})
        run_state.update(
            script_id=f"{script.alias},{script.uid}",
            script_variation_tags=frame.variations.names,
            version_info=frame.node.version_info(),
        )
        command = shlex.join(["mlc", *frame.session.record.command])
        common = {
            "meta": self._meta,
            "os_info": os_info(),
            "recursion_spaces": "  " * frame.node.depth,
        }
        self.run_script_input.update(
            common, path=script.path, add_deps_recursive=copy_data(frame.adr.merged)
        )
        return {
            **common,
            "env": env,
            "state": frame.scope.state,
            "const": frame.scope.const,
            "const_state": frame.scope.const_state,
            "input": {
                "run_state": run_state,
                "mlc_run_cmd": command,
                **copy_data(frame.request.flags),
            },
            "automation": Automation(frame, self.engine, self.call, self.run_script_input),
            "artifact": script,
            "customize": self._meta.get("customize") or {},
            "script_tags": frame.request.selector.tags,
            "variation_tags": frame.variations.names,
            "run_script_input": self.run_script_input,
        }

    @contextlib.contextmanager
    def _owning_the_process(self) -> Iterator[None]:
        if self._process:
            yield
            return
        self._take_process()
        try:
            yield
        finally:
            self._release_process()

    def _take_process(self) -> None:
        frame, session = self.frame, self.frame.session
        with contextlib.ExitStack() as stack:
            stack.enter_context(_PROCESS)
            stack.callback(os.chdir, os.getcwd())
            os.chdir(frame.cwd)
            stack.enter_context(
                script_imports(frame.script.path, self._siblings, list(session.open_scripts))
            )
            stack.enter_context(self._environment())
            stack.enter_context(hook_streams(frame))
            stack.callback(setattr, _thread, "hooks", running_hooks())
            _thread.hooks = self
            self._process = stack.pop_all()

    def _release_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with process:
                sys.stdout.flush()
                self.frame.cwd = os.getcwd()

    @contextlib.contextmanager
    def _environment(self) -> Iterator[None]:
        """Set the run's variables during a hook, and pass on what it puts in `os.environ`."""
        session = self.frame.session
        offline = self.engine.offline_variables
        ours = {**self.frame.locks.variables(), **offline, **mark_variable(self.frame.mark)}
        before = {key: os.environ.get(key) for key in ours}
        os.environ.update(ours)
        try:
            yield
        finally:
            for key, value in before.items():
                if value is None:
                    os.environ.pop(key, None)
                else:
                    os.environ[key] = value
            session.environ = {**os.environ, **offline}
