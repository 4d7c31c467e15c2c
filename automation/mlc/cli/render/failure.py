"""The one place where a failure becomes text and an exit code."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import signal
import sys

from mlc.cli import streams
from mlc.errors import Error, StepFailed
from mlc.home import Home
from mlc.logs import read_tail
from mlc.run.failures import as_error
from mlc.run.secrets import Secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

_TAIL_LINES = 6
_LINE_LENGTH = 200
_CHAIN_ENDS = 4
_UNWRITABLE = (errno.EACCES, errno.EROFS, errno.ENOTDIR)


def report_failure(failure: BaseException, flags: Data, as_json: bool, verbose: bool) -> int:
    """Print a failure without the command's secrets, and return the exit code."""
    # Python wraps an interrupt that arrives while a class is being made.
    interrupt = failure.__cause__ if isinstance(failure.__cause__, KeyboardInterrupt) else failure
    if interrupt is not failure or not isinstance(failure, Exception):
        return _report_signal(getattr(interrupt, "signal_number", signal.SIGINT), as_json)
    _print_data("")
    error = as_error(failure)
    mask = error.mask or Secrets.of_command(flags).mask
    if isinstance(cause := failure.__cause__ or failure, OSError):
        _explain_os_error(error, cause)
    if verbose and (error is not failure or error.__cause__):
        import traceback

        _write(mask("".join(traceback.format_exception(failure))).rstrip())
    if isinstance(error, StepFailed):
        with contextlib.suppress(OSError):  # The log may have gone.
            _diagnose(error)
    error.hide_secrets(mask)
    _write(error_text(error))
    if as_json:
        _print_json(error, error.api_code, getattr(error, "status", None))
    return error.exit_code


def _explain_os_error(error: Error, cause: OSError) -> None:
    """Name the real cause if it is a deleted working folder or a home that is not writable."""
    if cause.errno == errno.ENOENT and not cause.filename:
        try:
            os.getcwd()
        except FileNotFoundError:
            error.args, error.details = ("the current folder has been deleted",), []
            error.hint = "`cd` to one that exists"
    elif cause.errno in _UNWRITABLE:
        root = Home.current().root
        if str(cause.filename).startswith(root):
            error.hint = f"you must be able to write in {root}; MLC_REPOS chooses another home"


def _report_signal(number: int, as_json: bool) -> int:
    advice = "what had finished is kept, so the same command goes on from there"
    error = Error(f"stopped by {signal.Signals(number).name}", hint=advice)
    _print_data("")
    _write(f"{error}; {advice}")
    if as_json:
        _print_json(error, 128 + number, -number)
    return 128 + number


def _print_json(error: Error, code: int, exit_status: int | None) -> None:
    result = {
        "return": code,
        "error": str(error),
        "details": error.details,
        "hint": error.hint,
        "exit_status": exit_status,
        "log": error.log,
        "run": error.run,
    }
    _print_data(json.dumps(result, indent=2) + "\n")


def _print_data(text: str) -> None:
    """Add to stdout and flush it. If it cannot be written, that is one more error to show."""
    try:
        print(text, end="", flush=True)
    except Error as lost:
        _write(error_text(lost))


def _write(text: str) -> None:
    try:
        # In one write, so that an `mlc` which relays this one gets the line whole.
        print(f"{text}\n", end="", file=sys.stderr, flush=True)
    except BrokenPipeError:
        streams.discard(2)  # The exit code remains.


def error_text(error: Error) -> str:
    lines = [f"error: {error}", *(f"  {line}" for line in error.details)]
    chain = error.chain
    if len(chain) > 2 * _CHAIN_ENDS:
        chain = [*chain[:_CHAIN_ENDS], "…", *chain[-_CHAIN_ENDS:]]
    if len(chain) > 1:
        lines.append(f"  needed by: {' > '.join(chain)}")
    if error.log:
        lines.append(f"  log: {error.log}")
    return "\n".join([*lines, *(f"hint: {line}" for line in error.hint.splitlines())])


def _diagnose(error: StepFailed) -> None:
    """Name the first known cause in the step's log, or else show how an unseen log ends."""
    from mlc.run.diagnosis.causes import diagnose

    home = Home.current()
    finding = diagnose(error.log, error.status, home)
    if finding:
        evidence = [f"line {finding.line_number}: {finding.line}"] if finding.line else []
        error.details += [f"cause: {finding.cause}", *evidence, *finding.details(home)]
    if error.log and error.output_hidden and not (finding and finding.line):
        error.details += [
            f"| {line[:_LINE_LENGTH]}" for line in read_tail(error.log).last_lines(_TAIL_LINES)
        ]
    fallback = (
        "the log has all of its output"
        if error.log
        else "it printed nothing; add `--debug_script` to see how it was started"
    )
    error.hint = error.hint or (finding.hint if finding else fallback)
