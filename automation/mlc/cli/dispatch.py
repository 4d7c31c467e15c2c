"""From arguments to the function that carries out the command.

A command's module is imported only when it is called, and `mlc run script` loads no table.
"""

from __future__ import annotations

import os
import sys

from mlc.cli.parse.call import Call
from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags
from mlc.resolve.values import is_on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.render.listing import Result
    from mlc.resolve.values import Data

_DASHES = "-\u2013\u2014"
_RUN = ("run", "script")


class CommandLine:
    """The arguments of one process. `json` and `verbose` say how a failure is to be shown."""

    def __init__(self, arguments: list[str] | None) -> None:
        self._arguments = arguments
        self.json = not {"-j", "--json"}.isdisjoint(sys.argv if arguments is None else arguments)
        self.verbose = False
        self.flags: Data = {}

    def run(self) -> int:
        arguments = _own_arguments() if self._arguments is None else self._arguments
        if any(word[:1] in _DASHES and word[2:] and word[1] != "-" for word in arguments):
            from mlc.cli.parse.mistakes import check_dashes

            check_dashes(arguments)
        words, flags = parse_flags(arguments)
        self.flags = flags
        try:
            return int(_carry_out(words, flags, arguments).get("return", 0))
        finally:  # An input file may have added these.
            self.json = is_on(flags.get("j") or flags.get("json"))
            self.verbose = is_on(flags.get("v") or flags.get("verbose"))


def split_command(words: list[str]) -> tuple[str, str, list[str]]:
    """Return the action, the target, and the words after them."""
    if tuple(words[:2]) == _RUN:
        return *_RUN, words[2:]
    from mlc.cli.parse.command_table import COMMANDS, action_named, target_named

    action, target = action_named(words[0]), target_named(words[1]) if words[1:] else ""
    if target and (action, target) in COMMANDS:
        return action, target, words[2:]
    if (action, "") in COMMANDS:
        return action, "", words[1:]
    from mlc.cli.parse.mistakes import unknown_command

    raise unknown_command(words)


def dispatch(call: Call) -> Result:
    if (call.action, call.target) == _RUN:
        return _call_handler("run:run_script", call)
    from mlc.cli.parse.command_table import COMMANDS

    return _call_handler(COMMANDS[call.action, call.target], call)


def _call_handler(handler: str, call: Call) -> Result:
    module, _, function = handler.partition(":")
    carry_out = getattr(__import__(f"mlc.cli.commands.{module}", fromlist=[function]), function)
    result: Result = carry_out(call)
    return result


def _own_arguments() -> list[str]:
    """Return this process's arguments, after the words that its name stands for."""
    program, arguments = os.path.basename(sys.argv[0]), sys.argv[1:]
    if program == "mlc" or arguments == ["--version"]:
        return arguments
    if program == "mlcr":
        return [*_RUN, *arguments]
    from mlc.cli.parse.command_table import SHORT_COMMANDS

    if program in ("cm", "cmr"):
        from mlc.compat.cm import as_mlc_arguments

        arguments = as_mlc_arguments(arguments, program)
    return [*SHORT_COMMANDS.get(program, ()), *arguments]


def _carry_out(words: list[str], flags: Data, typed: list[str]) -> Result:
    wants_help = is_on(flags.pop("help", flags.pop("h", None)))
    if not words:
        call = Call("", "", [], flags)
        call.accept("help", "version")
        return _call_handler("version:version" if "version" in flags else "help:overview", call)
    if wants_help:
        return dispatch(_help_call(words, flags))
    call = Call(*split_command(words), flags, typed=typed)
    if "mlc_input_file" in flags:
        from mlc.cli.parse.input_file import add_input_file

        add_input_file(call)
    if call.action != "run":
        from mlc.cli.parse.usage import check_typed

        check_typed(call)
    try:
        return dispatch(call)
    except UsageError as refusal:
        if call.target == "script":
            from mlc.cli.parse.target_usage import point_to_target_flag

            point_to_target_flag(refusal, call)
        raise


def _help_call(words: list[str], flags: Data) -> Call:
    """Turn `--help` into a call for a script's help if tags are given, else the command's."""
    from mlc.cli.parse.command_table import target_named
    from mlc.cli.parse.usage import USAGE

    about: Data = {name: flags[name] for name in ("j", "json") if name in flags}
    if words[1:] and target_named(words[1]) == "script" and (words[2:] or "tags" in flags):
        action, target, rest = split_command(words)
        if action == "help" or (action, target) not in USAGE or USAGE[action, target].runs:
            about.update((name, flags[name]) for name in ("tags", "repo") if name in flags)
            return Call("help", "script", rest[:1], about)
    return Call("help", "", words[:2], about)
