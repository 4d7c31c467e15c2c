"""Why a request is not answered from the cache, in a few words."""

from __future__ import annotations

from mlc.resolve.templates import as_text

NO_ENTRY = "not in the cache yet"
_LONGEST_SHOWN = 24


def changed_value(name: str, then: object, now: object) -> str:
    """Long values, such as paths and lists of packages, are named and not shown."""
    from mlc.resolve.inputs import to_env

    old, new = ("" if value is None else as_text(to_env(value)) for value in (then, now))
    if max(len(old), len(new)) > _LONGEST_SHOWN:
        return f"{NO_ENTRY} with this value of {name}"
    verb = "were" if name in ("variations", "tags") else "was"
    return f"{name} {verb} {old or 'unset'}, now {new or 'unset'}"


def changed_files(then: dict[str, str], now: dict[str, str]) -> str:
    names = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
    return f"{a_few(names)} changed" if names else ""


def a_few(names: list[str]) -> str:
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others)} more" if others[1:] else " and ".join([first, *others])
