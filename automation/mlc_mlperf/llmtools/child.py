"""Calling a function of this package in a child process that runs the benchmark's own Python."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import reporting_plugin_errors
from mlc_mlperf.harness.workload import SECRET_PREFIX
from mlc_mlperf.runner.harness_process import environment

MARKER = "@mlc call "  # marks our messages among whatever else the child prints


def call(
    step: Any, function: str, on_progress: Callable[[int], None] | None = None, **arguments: Any
) -> Any:
    """Run `MODULE.FUNCTION(**arguments)` in the Python that the step's dependencies made."""
    return call_with_listeners(step, function, arguments, {"progress": on_progress}, {})


def call_with_listeners(
    step: Any,
    function: str,
    arguments: Mapping[str, Any],
    listeners: Mapping[str, Callable[[Any], None] | None],
    secrets: Mapping[str, str],
) -> Any:
    """Like `call`, and pass each message from the child to the listener for its kind.

    `secrets` maps a plug-in's flags to values that the child gets through its environment.
    """
    received: dict[str, Any] = {}
    handlers = {"note": step.note, "print": step.print, **listeners}

    def listen(line: str) -> None:
        if MARKER in line:
            kind, value = json.loads(line.partition(MARKER)[2])
            received[kind] = value
            if listener := handlers.get(kind):
                listener(value)

    python = step.env["MLC_PYTHON_BIN_WITH_PATH"]
    env = environment(step, users_python=not python.startswith(f"{step.home}/"))
    # Models are already downloaded, so the child must not contact the hub.
    env.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    env |= {SECRET_PREFIX + flag.upper(): value for flag, value in secrets.items()}
    step.run([python, "-m", __name__, function, json.dumps(arguments)], env=env, on_line=listen)
    if "error" in received:
        message, hint, details = received["error"]
        raise MlperfError(message, hint=hint, details=details)
    return received.get("result")


def send(kind: str, value: Any) -> None:
    """Send a message from the child. Each is a single write, so that threads cannot mix them."""
    os.write(sys.stdout.fileno(), f"{MARKER}{json.dumps([kind, value])}\n".encode())


def _main(function: str, arguments: str) -> None:
    module, name = function.split(".")
    try:
        work = getattr(import_module(f"{__package__}.{module}"), name)
        with reporting_plugin_errors():
            send("result", work(**json.loads(arguments)))
    except MlperfError as error:
        send("error", [str(error), error.hint, error.details])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    _main(*sys.argv[1:])
