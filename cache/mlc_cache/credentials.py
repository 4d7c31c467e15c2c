"""Finding the credentials in URLs: passwords, tokens given as the user name, and query tokens."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MASK = "***"
_SWITCHES = ("0", "1", "true", "false")

# A password that was not percent-encoded may hold `/`, `?` or `#`; then it is no port number.
_LOGIN = re.compile(
    r"""(?P<start>(?P<ssh>ssh|sftp)?://)(?P<user>[^/?#:\s"<>\[]*)"""
    r"""(?::(?P<password>[^/?#\s]*|(?!\d*[/?#,"'])[^\s@"]+))?@(?=(?P<host>[^/?#:\s"'`]*))"""
    r"""(?=[^/\s]{0,260}(?P<path>/\S{0,260})?)""",
    re.I,
)
# A value ends before the next tag or mirror of a list, and before a sentence's punctuation.
_PARAMETER = re.compile(
    r"""(?<=[?&;#])(?P<name>[\w%.-]+)="""
    r"""(?P<value>(?:(?!,_|[,;]\w+(?:://|=))[^&#?\s"'`<>])*[^&#?\s"'`<>.,:;)])"""
)
_SECRET_PARAMETER = re.compile(
    r"(?!(max|min|[be]os|pad|stop)_).*(token|passw(or)?d|secret|signature|credentials?|authorization)"
    r"|.*(api|access|secret|private|auth|app|account|license|subscription)[_-]?key([_-]?id)?"
    r"|key|sig|auth|pwd|pass|jwt|hmac",
    re.I,
)
_LOGIN_NAME = re.compile(r"[A-Za-z][a-z]*([._-][A-Za-z][a-z]*){0,2}[0-9]{0,2}")
_SHORTEST_TOKEN = 8
_TOKEN_PREFIX = re.compile(r"gh[pousr]_|github_pat_|glpat-|hf_|sk-|pypi-")
_TOKEN_WORD = re.compile(r"token|secret|key", re.I)
_RANDOM_TEXT = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])(?!.*(@|%40)).{12,}")
# What services ask for in the password's place when the token is the user name.
_NO_PASSWORD = ("", "x", "x-oauth-basic", "api_token")


def replace_credentials(text: str, replace: Callable[[str, str], str]) -> str:
    """Put `replace(name, credential)` in the place of each credential of the URLs in `text`.

    A token in a query may also say which file is meant, so its name differs wherever it does.
    """

    def swap(name: str, value: str) -> str:
        is_placeholder = value == MASK or "<<<" in value or re.match(r"\$(\{|[A-Z_]+$)", value)
        return value if is_placeholder else replace(name, value)

    def in_login(match: re.Match[str]) -> str:
        user, password, host = match["user"], match["password"], match["host"]
        if not match["ssh"] and _is_token(user, password, match["path"] or ""):
            user = swap(f"the token for {host}", user)
        if password and password.lower() not in _NO_PASSWORD:
            password = swap(f"the password for {host}", password)
        return f"{match['start']}{user}{'' if password is None else f':{password}'}@"

    def in_parameter(match: re.Match[str]) -> str:
        name, value = match["name"], match["value"]
        if value in _SWITCHES or not _is_secret_parameter(name, value):
            return match[0]
        from hashlib import sha256

        digest = sha256(value.encode(errors="replace")).hexdigest()[:8]
        return f"{name}={swap(f'the URL token {digest}', value)}"

    return _PARAMETER.sub(in_parameter, _LOGIN.sub(in_login, text))


def _is_token(user: str, password: str | None, path: str) -> bool:
    """Whether a URL's user name is a credential, unlike `git`, `alice` or `oauth2`."""
    if not user or _TOKEN_PREFIX.match(user):
        return bool(user)
    if password is None:
        # A token can look like a name, so a long name must also be known from somewhere else.
        is_known = user == os.environ.get("USER") or f"/{user}/" in path
        is_name = _LOGIN_NAME.fullmatch(user) and (len(user) < _SHORTEST_TOKEN or is_known)
        return not (is_name or "%40" in user or "@" in user) or bool(_TOKEN_WORD.search(user))
    if password.lower() in _NO_PASSWORD:
        return user != "git"
    return bool(_RANDOM_TEXT.fullmatch(user)) and not _LOGIN_NAME.fullmatch(user)


def _is_secret_parameter(name: str, value: str) -> bool:
    """By its name, or because it is a percent-encoded URL that has credentials of its own."""
    if _SECRET_PARAMETER.fullmatch(unquote(name)):
        return True
    inner = unquote(value)
    return inner != value and "://" in inner and mask_credentials(inner) != inner


def mask_credentials(text: str) -> str:
    return replace_credentials(text, lambda _name, _value: MASK)


def without_user(url: str) -> str:
    return re.sub(r"^([A-Za-z][\w+.-]*://)[^/?#]*@", r"\1", url)


def public_url(url: str) -> str:
    """The URL without its login or tokens: the only form that is stored or shown."""
    return mask_credentials(without_user(url))
