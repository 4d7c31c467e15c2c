"""`mlc.access`: the commands as a Python function."""

from __future__ import annotations

import contextlib
import io
import sys
from typing import Any

from mlc.cli.dispatch import dispatch, split_command
from mlc.cli.parse.call import Call
from mlc.errors import Error, ScriptExecutionError, UsageError
from mlc.resolve.values import merge
from mlc.run.failures import as_error

_NOT_FLAGS = ("action", "target", "automation", "details")


def access(request: dict[str, Any]) -> dict[str, Any]:
    """Carry out `{"action": …, "target": …, FLAG: VALUE…}`.

    The result has `return`, 0 for success, and otherwise `error`. A failed run raises
    `mlc.script_action.ScriptExecutionError` instead.
    """
    action = str(request.get("action") or "")
    target = str(request.get("target") or request.get("automation") or "").partition(",")[0]
    flags = {name: value for name, value in request.items() if name not in _NOT_FLAGS}
    try:
        if target == "utils":
            return _utility(action, flags)
        action, target, words = split_command([action, target] if target else [action])
    except UsageError as refusal:
        return _failed(refusal)
    if request.get("details") and not flags.get("tags"):
        words.append(str(request["details"]))
    call = Call(action, target, words, flags, from_api=True)
    if action == "run":
        return _run(call)
    try:
        with contextlib.redirect_stdout(io.StringIO() if action == "find" else sys.stdout):
            return dispatch(call)
    except Exception as failure:
        if not hasattr(failure, "hint"):
            raise
        return _failed(as_error(failure))


def _run(call: Call) -> dict[str, Any]:
    module = sys.modules.get("mlc.compat.hooks")
    hooks = module.running_hooks() if module else None
    try:
        result: dict[str, Any] = hooks.nested(call.request) if hooks else dispatch(call)
    except Error as error:
        raised = ScriptExecutionError(str(error), hint=error.hint, details=error.details)
        raised.chain, raised.log, raised.api_code = error.chain, error.log, error.api_code
        raise raised from error
    for table in ("env", "state"):
        if isinstance(call.flags.get(table), dict):
            result[table] = merge(call.flags[table], result.get(f"new_{table}", {}))
    return result


def _utility(action: str, flags: dict[str, Any]) -> dict[str, Any]:
    from mlc.compat import utils

    if action not in ("download_file", "unzip_file", "system"):
        raise UsageError(f"`utils` has no action `{action}`")
    result: dict[str, Any] = getattr(utils, action)(flags)
    return result


def _failed(error: Error) -> dict[str, Any]:
    return {"return": error.api_code, "error": str(error), "hint": error.hint}
