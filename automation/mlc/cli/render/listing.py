"""What the commands that list and remove things have in common."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mlc.errors import Error, UsageError
from mlc.units import format_duration

if TYPE_CHECKING:
    from mlc.catalog.repos import Repo
    from mlc.cli.parse.call import Call

Result = dict[str, Any]
MAX_SHOWN = 20
# The keys under which mlcflow's users, and programs through `mlc.access`, give a name.
NAME_KEYS = ("item", "artifact", "uid", "alias")


class Item(dict[str, Any]):
    """One row of a result's `list`: plain JSON for `-j`, with attributes for `mlc.access`."""

    def __init__(self, path: str, about: Any, owner: Repo | None = None, /, **fields: Any) -> None:
        super().__init__(path=path, **fields)
        self.path = path
        self.meta = about
        self.repo = owner


def report(call: Call, result: Result, text: str) -> Result:
    """Print `text`, or under `-j` the result, and return the result."""
    if call.json:
        print(json.dumps(call.mask(result), indent=2, default=str))
    elif text:
        print(call.mask(text))
    return result


def answer(call: Call, items: Sequence[Any], text: str, /, **more: Any) -> Result:
    """Report a result that is a list of things."""
    return report(call, {"return": 0, "list": list(items), **more}, text)


def nothing_found(call: Call, noun: str, text: str) -> Result:
    if not call.from_api:
        call.say(f"no {noun} matches `{text}`" if text else f"there is no {noun} yet")
    return answer(call, [], "")


def count(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from tabulate import tabulate

    return tabulate(rows, header, tablefmt="plain", disable_numparse=True) if rows else ""


def facts(title: str, values: dict[str, object]) -> str:
    """Format a heading and the values that are not empty. A list takes one line for each item."""
    lines = [title]
    for label, value in values.items():
        items = value if isinstance(value, list) else [value] if value else []
        lines += [f"  {'' if n else label:<14}{item}" for n, item in enumerate(items)]
    return "\n".join(lines)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def ago(seconds: float) -> str:
    return f"{format_duration(max(time.time() - seconds, 0))} ago"


def text_flag(call: Call, *names: str) -> str:
    """Return the value of the first of these flags that is given."""
    for name in names:
        value = call.flags.get(name)
        if value is True or value == "" or isinstance(value, dict):
            raise UsageError(f"`--{name}` needs a value", hint=f"write `--{name}=VALUE`")
        if value:
            return ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return ""


def subject(call: Call, *flags: str, needed: str = "") -> str:
    """Return what the command acts on: its one bare word, or else one of these flags."""
    given = [*call.words, *filter(None, [text_flag(call, *flags, *NAME_KEYS)])]
    command = call.command
    if given and call.switch("all") and not call.from_api:
        raise UsageError(f"`--all` and `{given[0]}` exclude each other", hint="keep one")
    if len(set(given)) > 1:
        raise UsageError(
            f"`{command}` takes one name, but got `{given[0]}` and `{given[1]}`",
            hint="separate tags with commas, and write flags as `--name=value`",
        )
    if (given or needed) and not "".join(given).strip(", "):
        hint = f"write `{command} {needed or 'NAME'}`"
        raise UsageError(f"`{command}` was not told what to act on", hint=hint)
    return given[0] if given else ""


def may_ask(call: Call) -> bool:
    return os.isatty(0) and not call.switch("quiet")


def confirm(call: Call, question: str, details: Iterable[str]) -> None:
    """Raise unless `-f` is given or the user types yes at a terminal."""
    if call.switch("force", "f"):
        return
    lines = list(details)
    if len(lines) > MAX_SHOWN:
        lines[MAX_SHOWN:] = [f"and {len(lines) - MAX_SHOWN} more"]
    if not may_ask(call):
        why = "`--quiet` forbids asking" if os.isatty(0) else "there is no terminal to ask"
        raise Error(
            f"{why} whether to {question}",
            hint="nothing was removed; add `-f` to go ahead",
            details=lines,
        )
    prompt = [*(f"  {line}" for line in lines), f"{question[0].upper()}{question[1:]}? [y/N] "]
    print("\n".join(prompt), end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Error("nothing was removed")
