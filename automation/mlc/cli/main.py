"""The entry point of `mlc` and of every short command."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys

from mlc import MLCFLOW_VERSION, __version__
from mlc.cli.call import Call
from mlc.cli.commands import SHORT_COMMANDS, dispatch, split_command
from mlc.errors import Interrupted, UsageError
from mlc.resolve.flags import parse_flags
from mlc.resolve.values import is_on, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(arguments: list[str] | None = None) -> int:
    """Run `mlc ARGUMENTS`, by default this process's own, and return the exit code."""
    # Nearly all that a command makes lives to its end, so collecting early and at exit is wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    flags: Data = {}
    try:
        _raise_on_signals()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        words, flags = parse_flags(_own_arguments() if arguments is None else arguments)
        code = _carry_out(words, flags)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    except (Exception, KeyboardInterrupt) as failure:
        from mlc.cli.failure import report_failure

        as_json = is_on(flags.get("j") or flags.get("json"))
        return report_failure(failure, as_json, is_on(flags.get("v") or flags.get("verbose")))
    finally:
        gc.freeze()


def _own_arguments() -> list[str]:
    program, arguments = os.path.basename(sys.argv[0]), sys.argv[1:]
    if arguments == ["--version"]:
        return arguments
    if program in ("cm", "cmr"):
        from mlc.compat.cm import as_mlc_arguments

        arguments = as_mlc_arguments(arguments, program)
    return [*SHORT_COMMANDS.get(program, ()), *arguments]


def _carry_out(words: list[str], flags: Data) -> int:
    if not words and flags == {"version": True}:
        print(f"mlcrun {__version__} (follows mlcflow {MLCFLOW_VERSION})")
        return 0
    wants_help = is_on(flags.pop("help", None) or flags.pop("h", None))
    if wants_help or not words:
        return _help(words, flags)
    if "mlc_input_file" in flags:
        _add_input_file(flags)
    result = dispatch(Call(*split_command(words), flags))
    return int(result.get("return", 0))


def _help(words: list[str], flags: Data) -> int:
    if words[1:2] == ["script"] and (words[2:] or "tags" in flags):
        about: Data = {name: flags[name] for name in ("tags", "repo", "j", "json") if name in flags}
        dispatch(Call("help", "script", words[2:3], about))
    else:
        dispatch(Call("help", "", words[:2], {}))
    return 0


def _add_input_file(flags: Data) -> None:
    from mlc.catalog.documents import load_document

    path = flags.pop("mlc_input_file")
    if not isinstance(path, str):
        raise UsageError("`--mlc_input_file` needs a file", hint="write `--mlc_input_file=in.yaml`")
    inputs = load_document(os.path.expanduser(path)) or {}
    if not isinstance(inputs, dict):
        raise UsageError(
            f"{path} is not a mapping of flags", hint="write `flag: value` on each line"
        )
    from_file = {name.replace("-", "_"): value for name, value in inputs.items()}
    for name, value in from_file.items():
        if isinstance(value, dict) and isinstance(flags.get(name), dict):
            flags[name] = merge(value, flags[name])
        flags.setdefault(name, value)


def _raise_on_signals() -> None:
    def stop(number: int, _frame: object) -> None:
        # A second signal must not cut short the stopping of steps.
        for other in _STOP_SIGNALS:
            signal.signal(other, lambda *_: None)
        raise Interrupted(number)

    for number in _STOP_SIGNALS:
        # `nohup` has asked for SIGHUP to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
