"""The user's pip settings, which uv does not read, as pip itself would find them."""

from __future__ import annotations

import base64
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mlc.basics.pip_files import pip_configuration
from mlc.errors import Error
from mlc_cache.urls import local_path, origin

SOURCE_KEYS = ("index-url", "extra-index-url", "find-links", "no-index")
FILE_KEYS = ("cert", "client-cert")
NUMBER_KEYS = ("timeout", "retries")
NETWORK_KEYS = (*FILE_KEYS, *NUMBER_KEYS, "proxy", "trusted-host")
UV_SOURCES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")


@dataclass(frozen=True)
class PipSettings:
    index: str
    extra_indexes: list[str]
    find_links: list[str]
    no_index: bool
    network: dict[str, str]
    uv_variables: dict[str, str]  # the user's own, which these settings add to

    @property
    def is_local(self) -> bool:
        """Whether every place that packages come from is on this machine's disk."""
        indexes = [] if self.no_index else [self.index, *self.extra_indexes]
        return all(place.startswith("file:") for place in [*indexes, *self.find_links])

    def uv_environment(self) -> dict[str, str | None]:
        """Return the settings as uv's variables, which keep passwords off the command line."""
        own, network = self.uv_variables, self.network
        links = [link.replace(",", "%2C") for link in self.find_links]
        cert, proxy = network.get("cert", ""), network.get("proxy", "")
        # pip takes the best match from all indexes; uv would stop at the first with the name.
        strategy = "unsafe-best-match" if self.extra_indexes else ""
        trusted = f"{own.get('UV_INSECURE_HOST', '')} {network.get('trusted-host', '')}"
        variables = {
            "UV_DEFAULT_INDEX": self.index,
            "UV_INDEX": " ".join([*own.get("UV_INDEX", "").split(), *self.extra_indexes]),
            "UV_FIND_LINKS": ",".join(filter(None, [own.get("UV_FIND_LINKS"), *links])),
            "UV_INDEX_STRATEGY": own.get("UV_INDEX_STRATEGY") or strategy,
            "UV_INSECURE_HOST": " ".join(trusted.split()),
            "UV_HTTP_TIMEOUT": own.get("UV_HTTP_TIMEOUT") or network.get("timeout"),
            "UV_HTTP_RETRIES": own.get("UV_HTTP_RETRIES") or network.get("retries"),
            "SSL_CERT_DIR" if os.path.isdir(cert) else "SSL_CERT_FILE": cert,
            "SSL_CLIENT_CERT": network.get("client-cert"),
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
        }
        # pip sends everything through a proxy of its own, and so do the downloads that follow.
        exemptions = dict.fromkeys(("NO_PROXY", "no_proxy")) if proxy else {}
        return {**exemptions, **{name: value for name, value in variables.items() if value}}

    def headers_for(self, url: str) -> dict[str, str]:
        """The login of the index on this URL's host, if its URL holds one."""
        uv_sources = " ".join(self.uv_variables.get(name, "") for name in UV_SOURCES)
        uv_indexes = re.findall(r"https?://[^\s,]+", uv_sources)
        for index in (self.index, *self.extra_indexes, *self.find_links, *uv_indexes):
            parts = urlsplit(index)
            if parts.username and origin(index) == origin(url):
                login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
                return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        return {}


def read_pip_settings(env: Mapping[str, str] = os.environ) -> PipSettings:
    values: dict[str, str] = {}
    for source in (pip_configuration(env), _variables(env)):
        if "default-timeout" in source:
            source.setdefault("timeout", source["default-timeout"])
        values.update(source)
    values.setdefault("cert", env.get("REQUESTS_CA_BUNDLE") or env.get("CURL_CA_BUNDLE", ""))
    return PipSettings(
        # Even a folder that is missing stays the index: without one, uv would turn to PyPI.
        index=_as_url(values["index-url"]) if "index-url" in values else "",
        extra_indexes=_existing(values.get("extra-index-url", "")),
        find_links=_existing(values.get("find-links", "")),
        no_index=values.get("no-index", "").lower() in ("1", "y", "yes", "t", "true", "on"),
        network={key: _network_value(key, values[key]) for key in NETWORK_KEYS if values.get(key)},
        uv_variables={name: value for name, value in env.items() if name.startswith("UV_")},
    )


def _variables(env: Mapping[str, str]) -> dict[str, str]:
    keys = (*SOURCE_KEYS, *NETWORK_KEYS, "default-timeout")
    names = {key: f"PIP_{key.upper().replace('-', '_')}" for key in keys}
    return {key: env[name] for key, name in names.items() if env.get(name)}


def _network_value(key: str, text: str) -> str:
    """Convert a setting for uv, which needs absolute paths and whole numbers."""
    if key in FILE_KEYS:
        return os.path.abspath(os.path.expanduser(text))
    if key not in NUMBER_KEYS:
        return text
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?", text.strip()):
        raise Error(
            f"pip's `{key}` setting is `{text}`, which is not a number",
            hint="correct it where `pip config debug` says that it is set",
        )
    return str(math.ceil(float(text)))


def _existing(places: str) -> list[str]:
    """Return the places as URLs, dropping folders that do not exist, as pip does."""
    urls = map(_as_url, places.split())
    return [url for url in urls if (path := local_path(url)) is None or os.path.exists(path)]


def _as_url(place: str) -> str:
    path = local_path(place)
    if path is None and "://" in place:
        return place
    return Path(os.path.abspath(os.path.expanduser(path or place))).as_uri()
