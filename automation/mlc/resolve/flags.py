"""Command-line flags to a request, and back."""

from __future__ import annotations

from mlc.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.resolve.values import Data

MAX_FLAG_DEPTH = 20


def parse_flags(arguments: Iterable[str]) -> tuple[list[str], Data]:
    """Split arguments into bare words and flags. Values stay text."""
    words: list[str] = []
    flags: Data = {}
    for argument in arguments:
        if argument.startswith("--"):
            _store(flags, argument)
        elif argument.startswith("-") and argument[1:].isalpha():
            flags.update(dict.fromkeys(argument[1:], True))
        else:
            words.append(argument)
    return words, flags


def _store(flags: Data, argument: str) -> None:
    name, equals, text = argument[2:].partition("=")
    value: object = text if equals else True
    if name.endswith(",") and equals:
        name, value = name[:-1], text.split(",") if text else []
    path = name.split(".")
    if not all(path) or len(path) > MAX_FLAG_DEPTH:
        raise UsageError(
            f"`--{name[:60]}` is not a flag",
            hint=f"write `--name=value`, or `--a.b=value` with at most {MAX_FLAG_DEPTH} parts",
        )
    path[0] = path[0].replace("-", "_")
    for part in path[:-1]:
        flags = flags.setdefault(part, {})
        if not isinstance(flags, dict):
            raise _clash(name, part)
    if isinstance(flags.get(path[-1]), dict):
        raise _clash(name, path[-1])
    flags[path[-1]] = value


def _clash(name: str, part: str) -> UsageError:
    return UsageError(
        f"`--{name}` clashes with another flag: `{part}` is given both a value and parts",
        hint="leave one of the two out",
    )


def to_flags(request: Data, prefix: str = "") -> list[str]:
    """The arguments that `parse_flags` reads back as `request`."""
    arguments = []
    for name, value in request.items():
        if isinstance(value, dict):
            arguments += to_flags(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            arguments.append(f"--{prefix}{name},={','.join(map(str, value))}")
        elif value is True:
            arguments.append(f"--{prefix}{name}")
        elif value is not None:
            arguments.append(f"--{prefix}{name}={value}")
    return arguments
