"""HTTP requests: whom they trust, what their failures mean, and when to try again."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
import urllib3

from mlc_cache.errors import CacheError
from mlc_cache.urls import origin, public_url

T = TypeVar("T")

CONNECT_SECONDS = 15
SILENT_SECONDS = 60  # unless the user allows more, as a mirror that fetches on demand may need
BACKOFF = (0.5, 1.0, 2.0, 4.0, 8.0)  # seconds before each retry
LONGEST_RETRY_AFTER = 300
LONGEST_ANSWER = 256 << 20
BUSY_STATUSES = {408, 425, 429, 500, 502, 503, 504}
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
STATUS_HINTS = {
    401: "the server wants credentials: check that a token or password is set and has not expired",
    403: "access is refused, so trying again will not help: check the licence terms and your "
    "token's scope, or give a local copy",
    404: "the file has moved or the URL is mistyped: give a mirror or a local copy",
    407: "the proxy wants credentials: put them in HTTPS_PROXY",
    429: "the server limits requests: run the command again later, and it resumes",
}
LATER = "run the command again, and it resumes; or give a mirror or a local copy"
EXHAUSTED_LIMIT = re.compile(r";\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)")
TRANSPORT_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)


class Refused(CacheError):
    """The server gave an answer that asking again would not change."""

    def __init__(self, message: str, status: int, *, hint: str) -> None:
        super().__init__(message, hint=hint)
        self.status = status


class TransientFailure(CacheError):
    """A failure that may be gone in a moment."""

    retries = len(BACKOFF)

    def __init__(self, message: str, *, hint: str = LATER, wait: float = 0) -> None:
        super().__init__(message, hint=hint)
        self.wait = wait


class Unreachable(TransientFailure):
    """No connection could be made at all, as on a machine with no network."""

    retries = 2
    unreachable = True


class Client(requests.Session):
    """A session that sends the caller's headers to one host only, whatever redirects it follows."""

    def __init__(
        self, trusted_url: str, headers: Mapping[str, str], network: Mapping[str, str] | None = None
    ) -> None:
        super().__init__()
        self._trusted = origin(trusted_url)
        self._private = dict(headers)
        self._network = network or {}
        self.headers["User-Agent"] = "mlcrun"
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise CacheError(
                    f"the value for the `{name}` header holds a character that HTTP cannot carry",
                    hint="copy the token again, without line breaks or quotation marks",
                )

    def open(self, url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
        """Start a GET. The body is still to be read, and the status to be checked."""
        proxy = self._network.get("proxy")
        cert = _existing_certificate(
            self._network.get("client-cert"), "pip's `client-cert` setting"
        )
        timeout = int(self._network.get("timeout", 0))
        try:
            return self.get(
                url,
                headers=headers,
                stream=True,
                timeout=(CONNECT_SECONDS, max(timeout, SILENT_SECONDS)),
                cert=cert,
                proxies={"http": proxy, "https": proxy} if proxy else None,
            )
        except TRANSPORT_ERRORS as failure:
            raise to_cache_error(failure, url) from None

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        """Send a request or a redirect, adding the private headers for the trusted host only."""
        url = request.url or ""
        if origin(url) == self._trusted:
            request.headers.update(self._private)
        return super().send(request, **{**options, "verify": self._verification(url)})

    def rebuild_auth(self, request: requests.PreparedRequest, response: requests.Response) -> None:
        for name in self._private:
            request.headers.pop(name, None)
        super().rebuild_auth(request, response)  # type: ignore[no-untyped-call]

    def _verification(self, url: str) -> str | bool:
        """The `verify` option for a URL: off for a host in pip's `trusted-host`, as in pip."""
        host = origin(url)[1]
        names = {host, f"{host}:443", urlsplit(url).hostname}
        if names.isdisjoint(self._network.get("trusted-host", "").lower().split()):
            return self._ca_bundle() or True
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        return False

    def _ca_bundle(self) -> str | None:
        paths = [self._network.get("cert"), *map(os.environ.get, CA_VARIABLES)]
        settings = f"pip's `cert` setting, or {' or '.join(CA_VARIABLES)}"
        return _existing_certificate(next(filter(None, paths), None), settings)


def _existing_certificate(path: str | None, settings: str) -> str | None:
    if path and not os.path.exists(path):
        raise CacheError(
            f"the certificate file `{path}` does not exist", hint=f"correct {settings}"
        )
    return path or None


def read(
    url: str, log: Callable[[str], None], headers: Mapping[str, str] | None = None
) -> tuple[str, str]:
    """A listing or an API's answer as text, and the URL of its next page if it has one."""

    def attempt() -> tuple[str, str]:
        with Client(url, headers or {}) as client, client.open(url) as response:
            check_status(response, url)
            try:
                body = response.raw.read(LONGEST_ANSWER + 1, decode_content=True)
            except TRANSPORT_ERRORS as failure:
                raise to_cache_error(failure, url) from None
        if len(body) > LONGEST_ANSWER:
            raise CacheError(
                f"{public_url(url)} sent a listing of over {LONGEST_ANSWER >> 20} MiB", hint=LATER
            )
        following = response.links.get("next", {}).get("url", "")
        return body.decode("utf-8-sig", "replace"), following and urljoin(url, following)

    def pause(seconds: float, reason: str) -> None:
        log(reason)
        time.sleep(seconds)

    return with_retries(attempt, pause)


def check_status(response: requests.Response, url: str) -> None:
    status = response.status_code
    if status in (200, 206):
        return
    message = f"{public_url(url)} answered {status} {response.reason}".rstrip()
    hint = STATUS_HINTS.get(404 if status == 410 else status, LATER)
    if status not in BUSY_STATUSES:
        raise Refused(message, status, hint=hint)
    wait = _retry_after(response)
    # The Hugging Face hub says instead when its limit is reset.
    if limit := EXHAUSTED_LIMIT.search(response.headers.get("RateLimit", "")):
        wait = max(wait, float(limit[1]))
    if wait > LONGEST_RETRY_AFTER:
        raise Refused(f"{message} and asks for a wait of {wait:.0f} s", status, hint=hint)
    raise TransientFailure(message, hint=hint, wait=wait)


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0.0


def to_cache_error(failure: Exception, url: str) -> CacheError:
    """Turn a failure of `requests` into our own. Its message may hold tokens, so is not used."""
    shown, kinds, cause = public_url(url), requests.exceptions, root_cause(failure)
    if isinstance(failure, kinds.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(failure):
        return CacheError(
            f"the TLS certificate of {shown} cannot be verified: {cause}",
            hint="behind a proxy, set REQUESTS_CA_BUNDLE to your site's CA bundle; "
            "otherwise check this machine's clock",
        )
    if isinstance(failure, kinds.TooManyRedirects):
        return CacheError(f"{shown} redirects without end", hint=STATUS_HINTS[404])
    if isinstance(failure, kinds.InvalidProxyURL) or "SOCKS" in str(failure):
        return CacheError(
            f"the proxy that is set for {shown} cannot be used",
            hint="give HTTPS_PROXY or ALL_PROXY as http://HOST:PORT; a SOCKS proxy needs "
            "`pip install pysocks` in mlcrun's environment",
        )
    if isinstance(failure, kinds.ProxyError):
        if refusal := re.search(r"Tunnel connection failed: (\d+)", str(failure)):
            cause = f"it answered {refusal[1]}"
        return Unreachable(
            f"cannot reach {shown} through the proxy: {cause}",
            hint="check HTTPS_PROXY, with any login that the proxy wants, and NO_PROXY",
        )
    if isinstance(failure, ValueError):
        return CacheError(
            f"`{shown}` is malformed, or redirects to a URL that is",
            hint="check the URL, or give a mirror or a local copy",
        )
    if isinstance(failure, kinds.ConnectionError) and "Connection aborted" not in str(failure):
        return Unreachable(
            f"cannot reach {shown}: {cause}",
            hint="check the network and HTTPS_PROXY; for a machine with no network, "
            "see `mlc export cache --help`",
        )
    return TransientFailure(f"the connection to {shown} broke: {cause}")


def root_cause(failure: BaseException) -> str:
    while cause := failure.__cause__ or failure.__context__:
        failure = cause
    reason = getattr(failure, "verify_message", None) or getattr(failure, "strerror", None)
    return str(reason or type(failure).__name__)


def with_retries(
    attempt: Callable[[], T],
    pause: Callable[[float, str], None],
    progress: Callable[[], int] = lambda: 0,
) -> T:
    """Call `attempt` until it succeeds. A try that got further than any before is not counted."""
    failures, furthest = 0, progress()
    while True:
        try:
            return attempt()
        except TransientFailure as failure:
            if progress() > furthest:
                failures, furthest = 0, progress()
            if failures >= failure.retries:
                raise
            wait = max(failure.wait, BACKOFF[failures])
            pause(wait, f"{failure}; trying again in {wait:.3g} s")
            failures += 1
