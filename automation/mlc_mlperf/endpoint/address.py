"""Parses `--api_server`. It imports only the standard library, so that planning can use it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from mlc_mlperf.errors import MlperfError, RequestError

CONNECT_SECONDS = 10.0
_ROUTE = re.compile(r"/v1(/(chat/)?completions|/models)?$")
_HINT = "write it as `--api_server=http://HOST:PORT`, with commas between several"


@dataclass(frozen=True)
class Address:
    tls: bool
    host: str
    port: int
    prefix: str = ""  # a gateway's path in front of /v1

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == (443 if self.tls else 80) else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.authority}{self.prefix}"


def parse_addresses(urls: str) -> list[Address]:
    """Parse comma-separated URLs and drop duplicates. `http://` and `/v1` are optional."""
    addresses = [_parse(url.strip()) for url in urls.split(",") if url.strip()]
    if not addresses:
        raise RequestError("`--api_server` names no server", hint=_HINT)
    return list(dict.fromkeys(addresses))


def _parse(url: str) -> Address:
    if any(mark in url for mark in "@?#"):  # the error leaves out the URL: it may hold a password
        raise RequestError(
            "a URL in `--api_server` has a login or a query, which would be stored with the result",
            hint="leave that part out, and give a key with `--api_key`",
        )
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError as error:
        raise RequestError(f"`{url}` is not a URL", details=[str(error)], hint=_HINT) from None
    printable = re.fullmatch(r"[!-~]+", host + parts.path)
    if parts.scheme not in ("http", "https") or not host or port == 0 or not printable:
        raise RequestError(f"`{url}` is not an HTTP or HTTPS URL", hint=_HINT)
    tls = parts.scheme == "https"
    return Address(tls, host, port or (443 if tls else 80), _ROUTE.sub("", parts.path.rstrip("/")))


def check_listening(address: Address) -> None:
    """Raise unless a connection to the server opens. Nothing is sent."""
    import socket

    try:
        socket.create_connection((address.host, address.port), CONNECT_SECONDS).close()
    except OSError as error:
        raise unreachable(address, error) from None


def unreachable(address: Address, error: OSError) -> MlperfError:
    from urllib.request import getproxies_environment

    hint = "start it, or check the host and port in `--api_server`"
    if {"http", "https", "all"} & set(getproxies_environment()):
        hint += "; mlcrun connects directly, not through the environment's proxy"
    cause = error.strerror or error
    return MlperfError(f"the server at {address} cannot be reached: {cause}", hint=hint)
