"""The user's pip, proxy, certificate and hub settings, as a container or a build gets them."""

from __future__ import annotations

import os

from mlc.basics.pip_files import pip_configuration
from mlc.targets.docker.engine import client_config
from mlc.targets.docker.mounts import Mounts

CA_FILES = (
    *("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    "MLC_SSL_CA_FILE",
)
PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
# Each of these holds addresses or paths, separated by white space.
SOURCES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONSTRAINT"),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
)
# Mounted for a run, and never copied into a build.
RUN_FILES = ("PIP_CLIENT_CERT", "NETRC", "HF_TOKEN_PATH")
_PIP_OPTIONS = (
    *("index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "constraint"),
    *("cert", "client-cert", "proxy", "timeout", "default-timeout", "retries"),
)
_PLAIN = (
    *("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_ENDPOINT", "GH_TOKEN", "GITHUB_TOKEN"),
    *("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_INSECURE_HOST", "UV_PYTHON_INSTALL_MIRROR"),
    *("UV_HTTP_TIMEOUT", "UV_HTTP_CONNECT_TIMEOUT", "UV_HTTP_RETRIES", "UV_EXCLUDE_NEWER"),
    *("NO_COLOR", "OMP_NUM_THREADS"),
)
_OF_THE_HOST = ("MLC_REPOS", "MLC_PLACE", "MLC_HOST_NAME")


def user_settings() -> dict[str, str]:
    """Return the user's settings that a container gets, as variables with the host's paths."""
    pip = {f"PIP_{name.upper().replace('-', '_')}": name for name in _PIP_OPTIONS}
    configured = pip_configuration(os.environ)
    found = {k: " ".join(configured[name].split()) for k, name in pip.items() if name in configured}
    for name, value in ((client_config().get("proxies") or {}).get("default") or {}).items():
        variable = name.lower().replace("proxy", "_proxy")
        if variable in PROXIES and not {variable, variable.upper()} & os.environ.keys():
            found[variable] = found[variable.upper()] = value
    names = {*pip, *CA_FILES, *PROXIES, *map(str.upper, PROXIES), *SOURCES, *RUN_FILES, *_PLAIN}
    for name, value in os.environ.items():
        ours = name.startswith("MLC_") and name not in _OF_THE_HOST
        if ours or (value and (name in names or name.startswith(("HF_HUB_", "UV_INDEX_")))):
            found[name] = value
    found.pop("HF_HUB_CACHE", None)
    hub = os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface"
    found.setdefault("HF_TOKEN_PATH", f"{hub}/token")
    return dict(sorted(found.items()))


def for_container(settings: dict[str, str], mounts: Mounts) -> dict[str, str]:
    """Mount the settings' files read-only, and return the settings with those paths."""

    def share(path: str) -> str:
        return mounts.share(path, read_only=True, aside=True)

    def source(variable: str, address: str) -> str:
        path = local_path(address)
        if not path:
            return address
        if not os.path.exists(path):
            return ""
        if "INDEX" in variable and os.path.dirname(path) != "/":
            # An index's pages link to files beside it.
            path = f"{share(os.path.dirname(path))}/{os.path.basename(path)}"
        else:
            path = share(path)
        return file_url(path) if address.startswith("file:") else path

    inside = {}
    for name, value in settings.items():
        if name in SOURCES:
            value = " ".join(filter(None, (source(name, address) for address in value.split())))
        elif name in CA_FILES or name in RUN_FILES:
            path = os.path.expanduser(value)
            value = share(path) if os.path.exists(path) else ""
        if value or not settings[name]:
            inside[name] = value
    return inside


def for_build(settings: dict[str, str]) -> dict[str, str]:
    """Return the settings that name no file, since a build can mount nothing."""
    inside = {}
    for name, value in settings.items():
        if name in SOURCES:
            value = " ".join(address for address in value.split() if not local_path(address))
        if value and name not in CA_FILES and name not in RUN_FILES:
            inside[name] = value
    return inside


def local_path(address: str) -> str:
    """The path that an index or find-links address names, or nothing for a remote one."""
    if address.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        return os.path.abspath(unquote(urlsplit(address).path))
    return "" if "://" in address else os.path.abspath(os.path.expanduser(address))


def file_url(path: str) -> str:
    from urllib.parse import quote

    return f"file://{quote(path)}"
