"""Checking a URL, and reading what it names."""

from __future__ import annotations

from urllib.parse import unquote, urlsplit

from mlc_cache.credentials import public_url as public_url
from mlc_cache.credentials import without_user as without_user
from mlc_cache.errors import MalformedInput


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
        raise MalformedInput(f"`{public_url(url)}` is not a URL that can be downloaded", hint=hint)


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
