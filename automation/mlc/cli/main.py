"""The entry point of `mlc` and of every short command."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys

from mlc.cli.dispatch import SHORT_COMMANDS, dispatch, split_command, target_named
from mlc.cli.parse.call import Call
from mlc.errors import Interrupted, UsageError
from mlc.resolve.flags import parse_flags
from mlc.resolve.values import is_on, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_DASHES = "-\u2013\u2014"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main(arguments: list[str] | None = None) -> int:
    """Run `mlc ARGUMENTS`, by default this process's own, and return the exit code."""
    # Nearly all that a command makes lives to its end, so collecting early and at exit is wasted.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        _raise_on_signals()
        _reopen_closed_streams()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        code = _exit_code(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again as it exits.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        return 128 + signal.SIGPIPE
    finally:
        gc.freeze()


def _exit_code(arguments: list[str] | None) -> int:
    flags: Data = {}
    try:
        arguments = _own_arguments() if arguments is None else arguments
        flags = {"json": "-j" in arguments or "--json" in arguments}  # in case parsing fails
        if any(word[:1] in _DASHES and word[2:] and word[1] != "-" for word in arguments):
            from mlc.cli.parse.mistakes import check_dashes

            check_dashes(arguments)
        words, flags = parse_flags(arguments)
        code = int(_carry_out(words, flags, arguments).get("return", 0))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        raise
    except (Exception, KeyboardInterrupt) as failure:
        from mlc.cli.render.failure import report_failure

        if isinstance(failure.__cause__, BrokenPipeError) and _reader_has_gone():
            raise failure.__cause__ from None
        as_json = is_on(flags.get("j") or flags.get("json"))
        return report_failure(failure, as_json, is_on(flags.get("v") or flags.get("verbose")))


def _reader_has_gone() -> bool:
    """The pipe that broke in a step may instead have been one of a hook's own."""
    import select

    streams = select.poll()
    for stream in (1, 2):
        streams.register(stream, select.POLLERR)
    return bool(streams.poll(0))


def _reopen_closed_streams() -> None:
    """After `2>&-`, the next file to be opened would get whatever is meant for stderr."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", errors="replace"))


def _own_arguments() -> list[str]:
    program, arguments = os.path.basename(sys.argv[0]), sys.argv[1:]
    if arguments == ["--version"]:
        return arguments
    if program in ("cm", "cmr"):
        from mlc.compat.cm import as_mlc_arguments

        arguments = as_mlc_arguments(arguments, program)
    return [*SHORT_COMMANDS.get(program, ()), *arguments]


def _carry_out(words: list[str], flags: Data, typed: list[str]) -> Data:
    wants_help = is_on(flags.pop("help", flags.pop("h", None)))
    if not words:
        call = Call("", "", [], flags)
        call.accept("help", "version")
        return dispatch(call, "version:version" if "version" in flags else "help:overview")
    if wants_help:
        return dispatch(_help_call(words, flags))
    call = Call(*split_command(words), flags, typed=typed)
    if "mlc_input_file" in flags:
        _add_input_file(call)
    if call.action != "run":
        from mlc.cli.parse.usage import check_typed

        check_typed(call)
    try:
        return dispatch(call)
    except UsageError as refusal:
        from mlc.cli.parse.mistakes import point_to_target_flag

        point_to_target_flag(refusal, call)
        raise


def _help_call(words: list[str], flags: Data) -> Call:
    """`--help` after a script's tags is about the script, and otherwise about the command."""
    from mlc.cli.parse.usage import USAGE

    about: Data = {name: flags[name] for name in ("j", "json") if name in flags}
    if words[1:] and target_named(words[1]) == "script" and (words[2:] or "tags" in flags):
        action, target, rest = split_command(words)
        if action == "help" or (action, target) not in USAGE or USAGE[action, target].runs:
            about.update((name, flags[name]) for name in ("tags", "repo") if name in flags)
            return Call("help", "script", rest[:1], about)
    return Call("help", "", words[:2], about)


def _add_input_file(call: Call) -> None:
    """Add the file's flags, under those that were typed."""
    from mlc.catalog.documents import load_flags

    flags, path = call.flags, call.flags.pop("mlc_input_file")
    if not path or not isinstance(path, str):
        raise UsageError("`--mlc_input_file` needs a file", hint="write `--mlc_input_file=in.yaml`")
    inputs = load_flags(os.path.expanduser(path)) or {}
    if not isinstance(inputs, dict):
        raise UsageError(
            f"{path} is not a mapping of flags", hint="write `flag: value` on each line"
        )
    from_file = {name.lstrip("-").replace("-", "_"): value for name, value in inputs.items()}
    if call.words:
        from_file.pop("tags", None)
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
