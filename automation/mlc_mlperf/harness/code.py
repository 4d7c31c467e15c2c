"""Loads and calls a plug-in's code. Errors name the plug-in's file and what is wrong in it."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from mlc_mlperf.errors import MlperfError

if TYPE_CHECKING:
    from mlc_mlperf.api import Network
    from mlc_mlperf.harness.workload import Workload

SEE_REFERENCE = "mlcrun's docs/reference/plugins.md lists the functions that a plug-in needs"
# The function that a backend must define for each ability.
LOADERS = {
    "network": "load_network(workload)",
    "generate": "load_language_model(workload)",
    "transcribe": "load_transcriber(workload)",
    "lock-step": "load_lock_step(workload)",
}
CONNECT = "connect(workload, decoding)"  # what an asynchronous backend defines instead
_PACKAGE_PREFIX = "mlc_plugin_"


def load_code(code: str) -> Any:
    """Import a module by name or by path. A file can import its neighbours with `from . import`."""
    if not os.path.isabs(code):
        return importlib.import_module(code)
    if not os.path.isfile(code):
        raise MlperfError(f"the plug-in's `{code}` is gone", hint="restore it, and run again")
    folder, name = os.path.split(code)
    package = f"{_PACKAGE_PREFIX}{zlib.crc32(os.fsencode(folder)):08x}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [folder]
    # Write no bytecode: its timestamp has whole seconds, so it could hide a quick edit.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{package}.{name.removesuffix('.py')}")
    finally:
        sys.dont_write_bytecode = before


def call(code: str, signature: str, *arguments: Any, members: tuple[str, ...] = ()) -> Any:
    """Call a plug-in's function, whose result must have each of `members`."""
    function = getattr(load_code(code), signature.partition("(")[0], None)
    if not callable(function):
        raise lacks_function(code, signature)
    result = function(*arguments)
    if missing := [name for name in members if not hasattr(result, name)]:
        expected = f"an object with {', '.join(f'`{name}`' for name in members)}"
        raise wrong_result(code, signature, result, f"{expected}; it lacks `{missing[0]}`")
    return result


def lacks_function(code: str, signature: str) -> MlperfError:
    return MlperfError(f"`{code}` has no function `{signature}`", hint=SEE_REFERENCE)


def wrong_result(code: str, what: str, result: object, expected: str) -> MlperfError:
    return MlperfError(
        f"`{what}` in `{code}` gave {type(result).__name__}, and must give {expected}",
        hint=SEE_REFERENCE,
    )


def as_plugin_error(error: BaseException) -> MlperfError | None:
    """Return an error that names the plug-in's line which raised `error`, or None if none did."""
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_PACKAGE_PREFIX)
    ]
    if not places:
        return None
    file, line = places[-1]
    first, *rest = f"{type(error).__name__}: {error}".strip().splitlines()
    hint = "fix that line, or check the data that it was given"
    if isinstance(error, ModuleNotFoundError):
        hint = "name its package under `requirements` in the plug-in's facts"
        if file.endswith("/data.py"):
            hint = "import it inside `prepare`, and name it under `data_requirements`"
        if Path(file).with_name(f"{error.name}.py").is_file():
            hint = f"import a file of the plug-in's folder as `from . import {error.name}`"
    return MlperfError(f"`{file}`, line {line} failed with {first}", details=rest[:3], hint=hint)


@contextmanager
def reporting_plugin_errors() -> Iterator[None]:
    """Turn an exception from a plug-in's code into an `MlperfError` that names its line."""
    try:
        yield
    except MlperfError:
        raise
    except Exception as error:
        if blamed := as_plugin_error(error):
            raise blamed from error
        raise


def open_model(workload: Workload, ability: str, members: tuple[str, ...], *more: Any) -> Any:
    """Call the backend's loader for `ability`, and check that its result has `members`."""
    workload.check_backend()
    backend = workload.backend_code
    signature = CONNECT if backend.asynchronous else LOADERS[ability]
    if not hasattr(load_code(backend.code), signature.partition("(")[0]):
        raise MlperfError(
            f"`{workload.framework}` cannot run the task `{workload.task}`",
            details=[f"`{backend.code}` has no function `{signature}`"],
            hint="choose another `--framework`",
        )
    return call(backend.code, signature, workload, *more, members=members)


def open_network(workload: Workload) -> Network:
    """Load the workload's model with its backend."""
    network: Network = open_model(workload, "network", ("inputs", "run"))
    code, expected = workload.backend_code.code, "`mlc_mlperf.api.Input(shape, dtype)`"
    if not isinstance(network.inputs, dict):
        raise wrong_result(code, "inputs", network.inputs, f"a dict of names and {expected}")
    for name, value in network.inputs.items():
        if not hasattr(value, "dtype"):
            raise wrong_result(code, f"inputs[{name!r}]", value, expected)
    return _CheckedNetwork(network, workload) if os.path.isabs(code) else network


def backend_version(workload: Workload) -> str:
    return str(call(workload.backend_code.code, "version()"))


class _CheckedNetwork:
    """Checks what an outside backend's `run` returns, so that an error names the backend's file."""

    def __init__(self, network: Network, workload: Workload) -> None:
        self.inputs, self._run, self._code = network.inputs, network.run, workload.backend_code.code

    def run(self, feeds: dict[str, Any]) -> dict[str, Any]:
        outputs = self._run(feeds)
        if not isinstance(outputs, dict) or not outputs:
            raise wrong_result(self._code, "run(feeds)", outputs, "a dict of NumPy arrays by name")
        return outputs
