"""What may be shown of a URL, and what it names."""

from __future__ import annotations

import hashlib
import re
from urllib.parse import unquote, urlsplit

from mlc_cache.errors import Malformed

_USER = re.compile(r"^([A-Za-z][\w+.-]*://)[^/?#]*@")
_PASSWORD = re.compile(r"://[^/?#:\s]*:([^/?#\s]+)@([^/?#:\s]*)")
_SECRET_PARAMETER = re.compile(
    r"([?&](?:[\w-]*(?:token|password|secret|signature|credential|api_?key)|sig)=)([^&#\s]*)", re.I
)


def without_user(url: str) -> str:
    return _USER.sub(r"\1", url)


def public_url(url: str) -> str:
    """The URL without its password or tokens: the only form that is stored or shown."""
    return _SECRET_PARAMETER.sub(r"\1***", without_user(url))


def secrets_in(text: str) -> dict[str, str]:
    """The passwords and tokens of the URLs in `text`, each under a name that stands for it.

    A token may also say which file is meant, so its name differs wherever it does.
    """
    found = {f"the password for {host}": password for password, host in _PASSWORD.findall(text)}
    for _, token in _SECRET_PARAMETER.findall(text):
        digest = hashlib.sha256(token.encode(errors="replace")).hexdigest()[:8]
        found[f"the URL token {digest}"] = token
    return found


def check_url(url: str) -> None:
    """Refuse what cannot be downloaded."""
    hint = "give one that starts with https://, http:// or file://"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable, hint = False, "check its host and its port"
    else:
        if parts.scheme == "file":
            # What follows two slashes is a host, so `file://data/x` would be the file `/x`.
            usable = parts.netloc in ("", "localhost") and parts.path.startswith("/")
            hint = "give the whole path after three slashes, as in file:///data/set.tar"
    if not usable:
        raise Malformed(f"`{public_url(url)}` is not a URL that can be downloaded", hint=hint)


def origin(url: str) -> tuple[str, str]:
    """The scheme and the host with its port: the extent to which a token is trusted."""
    parts = urlsplit(without_user(url))
    return parts.scheme, parts.netloc.lower()


def local_path(url: str) -> str | None:
    """The path that a `file:` URL names."""
    return unquote(urlsplit(url).path) if url[:5].lower() == "file:" else None


def file_name(url: str) -> str:
    """A name for the URL's file that cannot lead out of a folder."""
    name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2].replace("\0", "")
    return name if name.strip(".") else "download"
