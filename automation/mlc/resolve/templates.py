"""`<<<KEY>>>` in values, and `#` in those of a wildcard variation."""

from __future__ import annotations

from mlc.errors import Error
from mlc.resolve.values import strings_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from mlc.resolve.values import Data

_TEXT_SECTIONS = ("env", "default_env", "const", "state")
MAX_FILLED_LENGTH = 10_000_000


def _split_templates(text: str) -> list[str]:
    """Cut text at each `<<<KEY>>>`: the odd pieces are the keys. `re` would be slow to import."""
    pieces = [""]
    *closed, rest = text.split(">>>")
    for part in closed:
        before, opened, key = part.rpartition("<<<")
        if opened and "<" not in key and ">" not in key:
            pieces[-1] += before
            pieces += [key, ""]
        else:
            pieces[-1] += f"{part}>>>"
    pieces[-1] += rest
    return pieces


def template_keys(value: Any) -> list[str]:
    texts = (text for text in strings_in(value) if "<<<" in text)
    return [key for text in texts for key in _split_templates(text)[1::2]]


def holds_template(value: Any, verbatim: Iterable[str] = ()) -> bool:
    if type(value) is str:
        return "<<<" in value and bool(template_keys(split_verbatim(value, verbatim)[::2]))
    return isinstance(value, list) and any(holds_template(item, verbatim) for item in value)


def as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def fill(value: Any, env: Data, unknown: str | None = None) -> Any:
    """One pass over text, lists and dicts. An unknown key stays, or becomes `unknown`."""
    if isinstance(value, list):
        return [fill(item, env, unknown) for item in value]
    if isinstance(value, dict):
        return {key: fill(item, env, unknown) for key, item in value.items()}
    if not isinstance(value, str) or "<<<" not in value:
        return value

    def replacement(key: str) -> str:
        if key in env:
            return as_text(env[key])
        return f"<<<{key}>>>" if unknown is None else unknown

    pieces = _split_templates(value)
    pieces[1::2] = map(replacement, pieces[1::2])
    filled = "".join(pieces)
    if len(filled) > MAX_FILLED_LENGTH:
        raise Error(
            f"the template `{value[:60]}` grows past {MAX_FILLED_LENGTH:,} characters",
            hint="look for variables that are defined in terms of each other",
        )
    return filled


def is_lone_sign(text: str) -> bool:
    return not text.strip("$\\")


def split_verbatim(text: str, verbatim: Iterable[str], code: str = "") -> list[str]:
    """Cut text around the user's own: the odd pieces are theirs, and the even ones a script's.

    A lone `$` or `\\` is in any command, so it is not the user's where `code` goes on the same way.
    """

    inside = sorted((part for part in tuple(verbatim) if part in text), key=len, reverse=True)
    if not inside:
        return [text]

    import re

    def pattern(part: str) -> str:
        escaped = re.escape(part)
        following = re.findall(f"(?={escaped}(.))", code) if is_lone_sign(part) else []
        return f"{escaped}(?![{re.escape(''.join(set(following)))}])" if following else escaped

    return re.split(f"({'|'.join(map(pattern, inside))})", text)


def is_plain_text(env: Data) -> bool:
    """Whether every value is text with no template, as most are. This takes no loop in Python."""
    try:
        return "<<<" not in "".join(env.values())
    except TypeError:
        return False


def fill_env(env: Data, verbatim: Iterable[str] = ()) -> None:
    """Fill env's templates from env itself, except inside the user's own text."""
    if is_plain_text(env):
        return
    for key, value in env.items():
        if type(value) is str:
            if "<<<" in value and f"<<<{key}>>>" not in value:
                env[key] = fill_around(value, env, verbatim)
        elif type(value) is list and holds_template(value):
            env[key] = [fill_around(i, env, verbatim) if type(i) is str else i for i in value]


def fill_around(text: str, env: Data, verbatim: Iterable[str]) -> str:
    pieces = enumerate(split_verbatim(text, verbatim))
    return "".join(piece if place % 2 else fill(piece, env) for place, piece in pieces)


def fill_wildcard(block: Data, value: str) -> Data:
    """Put a wildcard's value in place of every `#` in the block's values."""

    def replace(item: Any, as_text: bool = False) -> Any:
        if isinstance(item, dict):
            return {key: replace(inner, as_text) for key, inner in item.items()}
        if isinstance(item, list):
            return [replace(inner) for inner in item]
        return str(item).replace("#", value) if as_text or isinstance(item, str) else item

    return {key: replace(item, key in _TEXT_SECTIONS and bool(item)) for key, item in block.items()}
