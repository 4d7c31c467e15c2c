"""The user's pip settings, which uv does not read, as pip itself would find them."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mlc.basics.pip_files import pip_configuration
from mlc_cache.urls import origin

NETWORK_KEYS = ("cert", "client-cert", "proxy", "trusted-host")
KEYS = ("index-url", "extra-index-url", "find-links", "no-index", *NETWORK_KEYS)


@dataclass(frozen=True)
class PipSettings:
    index: str
    extra_indexes: list[str]
    find_links: list[str]
    no_index: bool
    network: dict[str, str]

    @property
    def is_local(self) -> bool:
        """Whether every place that packages come from is on this machine's disk."""
        indexes = [] if self.no_index else [self.index, *self.extra_indexes]
        return all(place.startswith("file:") for place in [*indexes, *self.find_links])

    def uv_environment(self) -> dict[str, str]:
        """As variables, so that a password in an index's URL is on no command line."""
        variables = {
            "UV_DEFAULT_INDEX": self.index,
            "UV_INDEX": " ".join(self.extra_indexes),
            "UV_FIND_LINKS": ",".join(link.replace(",", "%2C") for link in self.find_links),
            # pip takes the best match from all indexes; uv would stop at the first with the name.
            "UV_INDEX_STRATEGY": "unsafe-best-match" if self.extra_indexes else "",
            "SSL_CERT_FILE": self.network.get("cert", ""),
            "SSL_CLIENT_CERT": self.network.get("client-cert", ""),
            "UV_INSECURE_HOST": " ".join(self.network.get("trusted-host", "").split()),
            "HTTP_PROXY": self.network.get("proxy", ""),
            "HTTPS_PROXY": self.network.get("proxy", ""),
        }
        return {name: value for name, value in variables.items() if value}

    def headers_for(self, url: str) -> dict[str, str]:
        """The login of the index on this URL's host, if its URL holds one."""
        for index in (self.index, *self.extra_indexes, *self.find_links):
            parts = urlsplit(index)
            if parts.username and origin(index) == origin(url):
                login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
                return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        return {}


def read_pip_settings(env: Mapping[str, str] = os.environ) -> PipSettings:
    values = pip_configuration(env)
    for key in KEYS:
        if value := env.get(f"PIP_{key.upper().replace('-', '_')}"):
            values[key] = value
    values.setdefault("cert", env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE", ""))
    links = [_as_url(link) for link in values.get("find-links", "").split()]
    return PipSettings(
        index=_as_url(values.get("index-url", "")),
        extra_indexes=list(filter(None, map(_as_url, values.get("extra-index-url", "").split()))),
        find_links=list(filter(None, links)),
        no_index=values.get("no-index", "").lower() in ("1", "y", "yes", "t", "true", "on"),
        network={key: os.path.expanduser(values[key]) for key in NETWORK_KEYS if values.get(key)},
    )


def _as_url(place: str) -> str:
    """A folder becomes a URL. One that does not exist is dropped, as pip drops it."""
    if not place or ("://" in place and not place.startswith("file:")):
        return place
    path = unquote(urlsplit(place).path) if place.startswith("file:") else place
    path = os.path.abspath(os.path.expanduser(path))
    return Path(path).as_uri() if os.path.exists(path) else ""
