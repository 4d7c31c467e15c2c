"""One HTTP/1.1 connection, which carries one request at a time."""

from __future__ import annotations

import asyncio
import socket
from time import monotonic
from typing import Any, Protocol

import httptools

from mlc_mlperf.endpoint.messages import Completion, HttpRequest
from mlc_mlperf.endpoint.reply import BadReply, ReplyParser

_MAX_ERROR_BYTES = 1 << 16
# A server whose listen queue is full lets a connection open and then ignores it, and TCP retries
# for minutes. TCP_USER_TIMEOUT (Linux) drops such a connection sooner. It is set only for a request
# that fits the server's socket buffer, because the kernel acknowledges that at once.
_ACK_TIMEOUT_MILLISECONDS = 2000
_SOCKET_BUFFER_BYTES = 60_000


def describe_error(error: Exception | None) -> str:
    return getattr(error, "strerror", None) or str(error or "") or "it closed the connection"


class PendingRequest:
    """An unanswered request, with its timing and its count of attempts."""

    __slots__ = ("attempts", "first_at", "key", "progress_seen", "request", "sent_at")

    def __init__(self, key: int, request: HttpRequest) -> None:
        self.key, self.request = key, request
        self.sent_at = self.first_at = 0.0
        self.attempts = self.progress_seen = 0


class ConnectionOwner(Protocol):
    """Receives a connection's events. `ConnectionPool` implements it."""

    def first(self, key: int, token: int | str) -> None: ...

    def answered(self, answer: Completion) -> None: ...

    def refused(self, status: int, body: bytes) -> None: ...

    def failed(self, what: str) -> None: ...

    def opened(self, connection: HttpConnection) -> None: ...

    def free(self, connection: HttpConnection) -> None: ...

    def closed(
        self, connection: HttpConnection, unanswered: PendingRequest | None, error: Exception | None
    ) -> None:
        """`unanswered` is the request in flight, if no byte of its reply had come."""


class HttpConnection(asyncio.Protocol):
    """Sends a request and parses its reply. httptools calls the `on_` methods."""

    def __init__(self, owner: ConnectionOwner, keep_alive: bool) -> None:
        self._owner, self._keep_alive = owner, keep_alive
        self._parser = httptools.HttpResponseParser(self)
        self._transport: Any = None
        self.pending: PendingRequest | None = None
        self._reply_started = self._short_timeout = False
        self._status = 0
        self._error_body = b""
        self.reply = ReplyParser()
        self.reused = False

    def send(self, pending: PendingRequest, head: bytes) -> None:
        self.pending, self._reply_started, self._status = pending, False, 0
        short_timeout = not self.reused and len(pending.request.body) < _SOCKET_BUFFER_BYTES
        if short_timeout != self._short_timeout and hasattr(socket, "TCP_USER_TIMEOUT"):
            self._short_timeout = short_timeout
            self._transport.get_extra_info("socket").setsockopt(
                socket.IPPROTO_TCP,
                socket.TCP_USER_TIMEOUT,
                _ACK_TIMEOUT_MILLISECONDS if short_timeout else 0,
            )
        self._transport.write(head + pending.request.body)

    @property
    def usable(self) -> bool:
        return not self._transport.is_closing()

    def close(self) -> None:
        self.pending = None
        self._transport.abort()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._owner.opened(self)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:
            cause = error.__context__ or error
            if not isinstance(cause, BadReply):
                raise cause from None
            self._fail(str(cause))
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._fail(f"sent something that is not HTTP ({error})")

    def connection_lost(self, error: Exception | None) -> None:
        if self.pending and self._reply_started:
            try:
                self._end()  # a body with no stated length ends this way
            except BadReply as problem:
                self._fail(f"{problem} ({describe_error(error)})")
        self._owner.closed(self, self.pending, error)
        self._parser = None  # type: ignore[assignment] # breaks a reference cycle

    def on_message_begin(self) -> None:
        self._reply_started = True

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()

    def on_body(self, data: bytes) -> None:
        if (pending := self.pending) is None:
            return
        if self._status != 200:
            self._error_body += data
            if len(self._error_body) > _MAX_ERROR_BYTES:
                self._end()
            return
        reply = self.reply
        reply.feed(data)
        if not pending.first_at and reply.first is not None:
            pending.first_at = monotonic()
            self._owner.first(pending.key, reply.first)
        if reply.done:
            self._end()

    def on_message_complete(self) -> None:
        if self._status < 200:  # an interim response, such as 100 Continue
            return
        self._end()
        if self._keep_alive and self._status == 200 and self._parser.should_keep_alive():
            self.reused = True
            self._owner.free(self)
        else:
            self.close()

    def _end(self) -> None:
        """Finish the request in flight, if there is one, and tell the owner its outcome."""
        pending, self.pending = self.pending, None
        if pending is None:
            return
        if not self._status:
            raise BadReply("cut a reply short in its headers")
        if self._status != 200:
            self._owner.refused(self._status, self._error_body)
            return
        reply, self.reply = self.reply, ReplyParser()
        answer = reply.answer(pending.key)
        answer.ended_at = monotonic()
        if not pending.first_at:
            pending.first_at = answer.ended_at
            self._owner.first(pending.key, "" if reply.first is None else reply.first)
        answer.sent_at, answer.first_at = pending.sent_at, pending.first_at
        self._owner.answered(answer)

    def _fail(self, what: str) -> None:
        self.close()
        self._owner.failed(what)
