"""Slips on the command line, each answered with the words to type instead."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mlc.cli.parse.command_table import COMMANDS, action_named, target_named
from mlc.errors import UsageError, did_you_mean, nearest
from mlc.resolve.engine_flags import COMMON_FLAGS, FOR_EVERY_SCRIPT, FOR_OPEN_SCRIPTS, PLACEHOLDERS
from mlc.resolve.secret_names import is_secret_key

# What other tools call it.
_FOREIGN = {
    **dict.fromkeys(("remove", "delete", "del"), "mlc rm"),
    **dict.fromkeys(("clean", "clear", "gc"), "mlc prune cache"),
    "version": "mlc --version",
}
_TABLES = ("env", "const", "state", "const_state", "ad", "adr", "exp")
_RUN_FLAGS = {*FOR_EVERY_SCRIPT, *FOR_OPEN_SCRIPTS}
_SWITCHES = {*COMMON_FLAGS, *_RUN_FLAGS} - {*PLACEHOLDERS, *_TABLES}
_LONG_FLAGS = {*_RUN_FLAGS, "force", "docker", "clean"} - {"ad"}
# Word processors and web pages turn `--` into one of the last two.
_ONE_DASH = re.compile(r"(?P<dash>-|-?[\u2013\u2014]-?)(?P<name>\w[\w.-]*)(?P<value>,?=.*)?", re.S)


def unknown_command(words: list[str]) -> UsageError:
    """Explain why `words` do not start with an action and a target."""
    first, second = words[0], "".join(words[1:2])
    action, target = action_named(first), target_named(first)
    targets = [known for verb, known in COMMANDS if verb == action]
    if second and (action_named(second), target) in COMMANDS:
        hint = f"write `{shlex.join(['mlc', second, target, *words[2:]])}`"
        return UsageError("the action comes first, and then its target", hint=hint)
    if targets:
        return _unknown_target(action, targets, words[1:])
    if any(target == known for _, known in COMMANDS):
        hint = f"the action comes first, as in `mlc list {target}`; `mlc help {target}` lists them"
        return UsageError(f"`{first}` is a target, not an action", hint=hint)
    if first in _FOREIGN:
        hint = f"did you mean `{_FOREIGN[first]}`?"
    elif "," in first:
        hint = f"`mlcr {first}` runs that script, and `mlcr {first} --help` describes it"
    else:
        near = did_you_mean(action, {verb for verb, _ in COMMANDS})
        hint = near or "`mlc --help` lists them, and `mlcr TAGS` runs a script"
    return UsageError(f"there is no command `{first}`", hint=hint)


def _unknown_target(action: str, targets: list[str], rest: list[str]) -> UsageError:
    near = nearest(rest[0], targets) if rest else []
    is_name = rest and not nearest(rest[0], {target for _, target in COMMANDS})
    if is_name and "script" in targets and ("," in rest[0] or len(targets) == 1):
        hint = f"write `{shlex.join(['mlc', action, 'script', *rest])}`"
        return UsageError(f"`mlc {action}` needs a target before `{rest[0]}`", hint=hint)
    return UsageError(
        f"`mlc {action}` cannot act on `{rest[0]}`" if rest else f"`mlc {action}` needs a target",
        hint="write " + " or ".join(f"`mlc {action} {known}`" for known in near or targets),
    )


def check_dashes(arguments: Sequence[str]) -> None:
    """Refuse a long flag with one dash: `-json` would be read as four switches."""
    for match in filter(None, map(_ONE_DASH.fullmatch, arguments)):
        dash, name, value = match["dash"], match["name"], match["value"]
        if dash != "-" or value or name.replace("-", "_") in _LONG_FLAGS:
            hint = f"write `--{name}{'=…' if value else ''}`, with two plain hyphens"
            raise UsageError(f"`{dash}{name}` is not a flag", hint=hint)


def stray_word(
    stray: str, command: Sequence[str], words: list[str], typed: Sequence[str]
) -> UsageError:
    """Explain a bare word that is neither the tags nor a flag's value."""
    loose = [pair for pair in _flags_before_words(typed) if _name(pair[0]) not in _SWITCHES]
    # The first word is the tags, unless no other has a flag before it.
    for flag, word in sorted(loose, key=lambda pair: pair[1] == words[0]):
        return _not_joined(flag, word, "VALUE")
    if words[0] in command:
        extra = " ".join(word for word in words if word in command)
        return UsageError(f"the command says `{extra}` already", hint="leave that out")
    if "=" in stray:
        name = stray.partition("=")[0]
        return UsageError(f"`{name}=…` belongs to no flag", hint=f"write `--{name}=…`")
    hint = (
        "join tags and `_variations` with commas and no spaces, and write flags as `--name=value`"
    )
    return UsageError(f"`{stray}` belongs to no flag", hint=hint)


def missing_value(typed: Sequence[str], name: str, placeholder: str) -> UsageError:
    word = next((word for flag, word in _flags_before_words(typed) if _name(flag) == name), "")
    return _not_joined(name, word, placeholder)


def _flags_before_words(typed: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each flag that is followed by a space and a word, with that word."""
    words = [word for word in typed if word != "="]
    for flag, word in pairwise(words):
        if re.fullmatch(r"--[^=]+=?", flag) and not re.match(r"--|-[A-Za-z]+$", word):
            yield flag[2:].rstrip("="), word.removeprefix("=")


def _name(flag: str) -> str:
    return flag.replace("-", "_")


def _not_joined(flag: str, word: str, placeholder: str) -> UsageError:
    key = word.partition("=")[0] if flag in _TABLES else ""
    name, value = (f"{flag}.{key}", word.partition("=")[2]) if key else (flag, word)
    if not value or is_secret_key(_name(name).rpartition(".")[2]):
        value = placeholder
    return UsageError(f"`--{flag}` needs a value", hint=f"write `--{name}={value}`, with no space")
