"""`enable_if_env` and its three relatives."""

from __future__ import annotations

from mlc.resolve.values import FALSE_WORDS, TRUE_WORDS, as_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

CONDITIONS = ("enable_if_env", "enable_if_any_env", "skip_if_env", "skip_if_any_env")


def allows(entry: Data, env: Data) -> bool:
    """Whether every condition of a dependency, patch or block lets it through."""
    if (wanted := entry.get("enable_if_env")) and not _all_match(wanted, env):
        return False
    if (wanted := entry.get("enable_if_any_env")) and not _any_matches(wanted, env):
        return False
    if (wanted := entry.get("skip_if_env")) and _all_match(wanted, env):
        return False
    return not ((wanted := entry.get("skip_if_any_env")) and _any_matches(wanted, env))


def condition_keys(entry: Data) -> list[str]:
    return [key for name in CONDITIONS for key in entry.get(name) or ()]


def _words(values: object) -> set[str]:
    return {str(value).lower() for value in as_list(values)}


def _all_match(wanted: Data, env: Data) -> bool:
    for key, values in wanted.items():
        words = _words(values)
        if not (_matches(env[key], words) if key in env else "" in words or words & FALSE_WORDS):
            return False
    return True


def _any_matches(wanted: Data, env: Data) -> bool:
    for key, values in wanted.items():
        words = _words(values)
        if key in env and _matches(env[key], words | {"no"} if "" in words else words):
            return True
    return False


def _matches(value: object, words: set[str]) -> bool:
    text = str(value).strip().lower()
    is_set = text != "" and text not in FALSE_WORDS and "<<<" not in text
    if words & TRUE_WORDS:
        return is_set
    if words & FALSE_WORDS:
        return not is_set
    return text in words
