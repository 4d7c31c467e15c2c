"""Sends one request at a time and waits for the reply. Used to probe a server before a test."""

from __future__ import annotations

import http.client
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from mlc_mlperf.endpoint.address import CONNECT_SECONDS, Address, unreachable
from mlc_mlperf.endpoint.credentials import headers, redact_key, tls_context
from mlc_mlperf.endpoint.hints import IF_ONLY_SLOW, SEE_THE_LOG, describe_http_error
from mlc_mlperf.endpoint.messages import Completion, Credentials, HttpRequest
from mlc_mlperf.endpoint.reply import MAX_EVENT_BYTES, UNREADABLE_JSON, BadReply, ReplyParser
from mlc_mlperf.errors import MlperfError

_REJECTIONS = (400, 422, 500, 501)  # a server that checks nothing fails on what it cannot do


class RejectedRequest(MlperfError):
    """The server rejected the request, or failed in it. A request with other fields may work."""


class BlockingClient:
    def __init__(self, address: Address, credentials: Credentials, stall_seconds: float) -> None:
        self.address, self._credentials, self._stall_seconds = address, credentials, stall_seconds
        self._tls = tls_context(credentials) if address.tls else None
        self.ip = ""  # the address that the last connection reached

    def get(self, route: str) -> dict[str, Any]:
        """Return the JSON object at `route`, or an empty dict if the server gives none."""
        with self._response("GET", HttpRequest(route, b"")) as response:
            body = response.read(MAX_EVENT_BYTES)
        try:
            return msgspec.json.decode(body, type=dict) if response.status == 200 else {}
        except UNREADABLE_JSON:
            return {}

    def models(self) -> list[dict[str, Any]]:
        """Return the entries of /v1/models, or an empty list if the server lacks that route."""
        with self._response("GET", HttpRequest("/v1/models", b"")) as response:
            status, body = response.status, response.read(MAX_EVENT_BYTES)
        if status not in (200, 404, 405):
            raise self._error(*describe_http_error(status, body, self._credentials))
        try:
            found = _decode_models(body) if status == 200 else []
        except UNREADABLE_JSON:
            hint = "check the port and the path in `--api_server`"
            raise self._error("does not answer /v1/models as OpenAI's API does", hint) from None
        listed = found.data if isinstance(found, _Models) else found
        return [model for model in listed or [] if isinstance(model.get("id"), str)]

    def generate(self, request: HttpRequest) -> Completion:
        """Send a request and read its whole reply."""
        with self._response("POST", request) as response:
            if response.status != 200:
                what, hint = describe_http_error(
                    response.status, response.read(MAX_EVENT_BYTES), self._credentials
                )
                raise self._error(
                    what, hint, RejectedRequest if response.status in _REJECTIONS else MlperfError
                )
            reply, progress, last_token_at = ReplyParser(), 0, time.monotonic()
            while not reply.done and (data := response.read1()):
                reply.feed(data)
                if reply.progress > progress:
                    progress, last_token_at = reply.progress, time.monotonic()
                elif time.monotonic() - last_token_at > self._stall_seconds:
                    raise TimeoutError  # keep-alive comments prevent the socket's own timeout
            return reply.answer(0)

    @contextmanager
    def _response(self, method: str, request: HttpRequest) -> Iterator[http.client.HTTPResponse]:
        """Yield the response, and turn any failure to send or read it into an `MlperfError`."""
        connection = self._connect()
        fields = headers(self._credentials)
        if request.body:
            fields["Content-Type"] = request.content_type
        try:
            path = self.address.prefix + request.route
            connection.request(method, path, request.body or None, fields)
            with connection.getresponse() as response:
                yield response
        except BadReply as problem:
            raise self._error(str(problem), SEE_THE_LOG, RejectedRequest) from None
        except TimeoutError:
            what = f"stalled: it sent no token for {self._stall_seconds:g} s"
            raise self._error(what, IF_ONLY_SLOW) from None
        except http.client.IncompleteRead:
            raise self._error("cut a stream short", SEE_THE_LOG) from None
        except (OSError, http.client.HTTPException) as error:
            hint = "it may need `--client_cert`" if self._tls else "its URL may need `https://`"
            what = f"gave no HTTP reply to {request.route}: {str(error)[:80]!r}"
            raise self._error(what, f"{hint}; otherwise {SEE_THE_LOG}") from None
        finally:
            connection.close()

    def _connect(self) -> http.client.HTTPConnection:
        where = (self.address.host, self.address.port)
        connection = (
            http.client.HTTPSConnection(*where, timeout=CONNECT_SECONDS, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(*where, timeout=CONNECT_SECONDS)
        )
        try:
            connection.connect()
            self.ip = connection.sock.getpeername()[0]
        except ssl.SSLCertVerificationError as error:
            what = f"has a certificate that is not trusted: {error.verify_message}"
            hint = (
                "give the issuer's certificate with `--ca_file`, and check that the host in "
                "`--api_server` is the one that the server's certificate names"
            )
            raise self._error(what, hint) from None
        except OSError as error:
            if self._tls and connection.sock:  # TCP had connected
                cause = getattr(error, "reason", None) or error.strerror or "it did not answer"
                hint = (
                    "if it does not use TLS, write `http://`; if it requires a client certificate, "
                    "give `--client_cert`"
                )
                raise self._error(f"did not complete a TLS handshake: {cause}", hint) from None
            raise unreachable(self.address, error) from None
        connection.sock.settimeout(self._stall_seconds)
        return connection

    def _error(self, what: str, hint: str, kind: type[MlperfError] = MlperfError) -> MlperfError:
        return kind(
            redact_key(f"the server at {self.address} {what}", self._credentials), hint=hint
        )


class _Models(msgspec.Struct):
    data: list[dict[str, Any]] | None = None


# Some servers give the list alone.
_decode_models = msgspec.json.Decoder(_Models | list[dict[str, Any]]).decode
