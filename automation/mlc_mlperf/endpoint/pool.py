"""One process's connections to one server: opens them, reuses them and retries requests."""

from __future__ import annotations

import asyncio
import errno
import ssl
from collections import deque
from time import monotonic
from typing import Protocol

from mlc_mlperf.endpoint.connection import HttpConnection, PendingRequest, describe_error
from mlc_mlperf.endpoint.credentials import headers
from mlc_mlperf.endpoint.hints import IF_ONLY_SLOW, SEE_THE_LOG, describe_http_error
from mlc_mlperf.endpoint.messages import (
    Completion,
    Credentials,
    Failure,
    HttpRequest,
    ResolvedServer,
)
from mlc_mlperf.endpoint.reply import ReplyParser

# A burst of connections overflows a server's listen queue, and each one dropped costs a second.
MAX_CONNECTING = 64
CONNECT_SECONDS = 5.0
# After a dropped connection, new ones open one at a time, with a pause that shrinks each time.
FIRST_PAUSE_SECONDS, PAUSE_DECAY, LEAST_PAUSE_SECONDS = 0.02, 0.98, 0.0005
# The pauses before each retry. A token from the server gives a request its last three again.
RETRY_SECONDS = (0.0, 0.05, 0.2, 0.5, 1.0)
_LOCAL_LIMIT_HINTS = {
    errno.EMFILE: "raise `ulimit -n`, or lower `--max_concurrency`",
    errno.ENFILE: "raise the system's limit on open files, or lower `--max_concurrency`",
    errno.EADDRNOTAVAIL: "widen the range of local ports, or lower `--max_concurrency`",
}
# A request with no first token counts as lost after this many times the longest wait for one. The
# margin allows for a gateway whose replicas have queues of different lengths.
LOST_REQUEST_FACTOR = 4


class PoolListener(Protocol):
    def first(self, key: int, token: int | str) -> None: ...

    def answered(self, answer: Completion) -> None: ...

    def fail(self, failure: Failure) -> None: ...


class ConnectionPool:
    def __init__(
        self,
        server: ResolvedServer,
        credentials: Credentials,
        tls: ssl.SSLContext | None,
        listener: PoolListener,
    ) -> None:
        self._server, self._credentials, self._listener = server, credentials, listener
        self._tls = tls if server.address.tls else None
        self._loop = asyncio.get_running_loop()
        self._heads: dict[tuple[str, str], bytes] = {}
        self._all: set[HttpConnection] = set()
        self._idle: dict[HttpConnection, None] = {}  # used newest first, as old ones time out
        self._waiting: deque[PendingRequest] = deque()
        self._connecting: set[asyncio.Task[None]] = set()
        self._pause = 0.0
        self._answers = 0
        self._progress = (0, 0)
        self._progress_count = 0
        # Each started stream's progress at the last check.
        self._streams: dict[ReplyParser, int] = {}
        self._checked_at = monotonic()
        self._newest_answered = self._checked_at  # when the newest answered request was sent
        self._longest_wait = 0.0  # for a first token, among the answered requests
        self.first = listener.first
        self.resent = 0

    def send(self, key: int, request: HttpRequest) -> None:
        pending = PendingRequest(key, request)
        pending.sent_at = monotonic()
        while self._idle:
            connection, _ = self._idle.popitem()
            if connection.usable:
                connection.send(pending, self._head(request))
                return
        self._queue(pending)

    def progressed(self) -> bool:
        """Return whether a token or an answer has come since the last call."""
        answers, tokens = before = self._progress
        if answers == self._answers:  # a busy pool skips the walk over its connections
            tokens = sum(connection.reply.progress for connection in self._all)
        self._progress = (self._answers, tokens)
        self._progress_count += self._progress != before
        return self._progress != before

    def check_streams(self, stall_seconds: float) -> None:
        """Fail if one request makes no progress while the server answers much newer ones.

        Silence alone proves nothing: a full engine may move a stream back to the end of its queue.
        """
        if self._newest_answered - self._checked_at <= stall_seconds:
            return
        before, replies = self._streams, (connection.reply for connection in self._all)
        self._streams = {reply: reply.progress for reply in replies if reply.first is not None}
        self._checked_at = monotonic()
        for reply, progress in self._streams.items():
            if before.get(reply) == progress:
                what = f"{reply.describe()}, and then none for {stall_seconds:g} s"
                self.failed(f"stalled in one stream while it answered others: {what}", IF_ONLY_SLOW)
                return
        allowed_wait = stall_seconds + LOST_REQUEST_FACTOR * self._longest_wait
        for connection in self._all:
            pending = connection.pending
            if pending and not pending.first_at:
                waited = self._newest_answered - pending.sent_at
                if waited > allowed_wait:
                    what = f"sent no first token for one request in {waited:.0f} s"
                    self.failed(f"{what}, while it answered newer ones", IF_ONLY_SLOW)
                    return

    def close(self) -> None:
        self._waiting.clear()
        for task in self._connecting:
            task.cancel()
        for connection in list(self._all):
            connection.close()

    def answered(self, answer: Completion) -> None:
        self._answers += 1
        if answer.sent_at > self._newest_answered:
            self._newest_answered = answer.sent_at
        if answer.first_at - answer.sent_at > self._longest_wait:
            self._longest_wait = answer.first_at - answer.sent_at
        self._listener.answered(answer)

    def refused(self, status: int, body: bytes) -> None:
        self.failed(*describe_http_error(status, body, self._credentials))

    def failed(self, what: str, hint: str = SEE_THE_LOG) -> None:
        self._listener.fail(Failure(f"the server at {self._server.address} {what}", hint))

    def opened(self, connection: HttpConnection) -> None:
        self._all.add(connection)
        self.free(connection)

    def free(self, connection: HttpConnection) -> None:
        """Give a connection the oldest waiting request, or keep it for the next one."""
        if self._waiting:
            pending = self._waiting.popleft()
            connection.send(pending, self._head(pending.request))
        else:
            self._idle[connection] = None

    def closed(
        self, connection: HttpConnection, unanswered: PendingRequest | None, error: Exception | None
    ) -> None:
        self._all.discard(connection)
        self._idle.pop(connection, None)
        if unanswered is None:
            return
        self.resent += 1
        if connection.reused:  # the server closed an idle connection, which is not a failure
            self._queue(unanswered)
        else:
            self._retry(unanswered, error)

    def _queue(self, pending: PendingRequest) -> None:
        self._waiting.append(pending)
        self._connect_more()

    def _connect_more(self) -> None:
        at_once = 1 if self._pause > LEAST_PAUSE_SECONDS else MAX_CONNECTING
        while len(self._connecting) < min(at_once, len(self._waiting)):
            task = self._loop.create_task(self._connect())
            self._connecting.add(task)
            task.add_done_callback(self._connected)

    def _connected(self, task: asyncio.Task[None]) -> None:
        self._connecting.discard(task)
        if task.cancelled():  # by its deadline; or by `close`, and then no request is waiting
            self._pause = FIRST_PAUSE_SECONDS
        else:
            task.result()
        self._connect_more()

    async def _connect(self) -> None:
        """Open a connection, which then reports to `opened`."""
        if self._pause > LEAST_PAUSE_SECONDS:
            self._pause *= PAUSE_DECAY
            await asyncio.sleep(self._pause)
        server, task = self._server, asyncio.current_task()
        assert task
        # `wait_for` would add a task, and turns of the loop, to the request's latency.
        deadline = self._loop.call_later(CONNECT_SECONDS, task.cancel)
        try:
            await self._loop.create_connection(
                lambda: HttpConnection(self, server.keep_alive),
                server.ip,
                server.address.port,
                ssl=self._tls,
                server_hostname=server.address.host if self._tls else None,
            )
        except OSError as error:
            if self._waiting:
                self._retry(self._waiting.popleft(), error)
        finally:
            deadline.cancel()

    def _retry(self, pending: PendingRequest, error: Exception | None) -> None:
        """Queue a request again, or fail if its attempts are used up.

        A server that is only full keeps sending tokens on other connections, which earns more
        attempts.
        """
        # Timeouts are retried without limit; `--stall_timeout` ends the test if they persist.
        if isinstance(error, TimeoutError):
            self._pause = FIRST_PAUSE_SECONDS
            self._queue(pending)
            return
        why, number = describe_error(error), getattr(error, "errno", None)
        if pending.progress_seen != self._progress_count:
            pending.attempts, pending.progress_seen = min(pending.attempts, 2), self._progress_count
        if pending.attempts < len(RETRY_SECONDS):
            self._loop.call_later(RETRY_SECONDS[pending.attempts], self._queue, pending)
            pending.attempts += 1
        elif number in _LOCAL_LIMIT_HINTS:
            message = f"this machine cannot open another connection: {why}"
            self._listener.fail(Failure(message, _LOCAL_LIMIT_HINTS[number]))
        else:
            what = f"is down, or drops requests: {pending.attempts + 1} attempts failed ({why})"
            self.failed(what)

    def _head(self, request: HttpRequest) -> bytes:
        """Return the request line and the headers. All but the length is cached."""
        kind = (request.route, request.content_type)
        if kind not in self._heads:
            address = self._server.address
            fields = {"Host": address.authority, "Content-Type": request.content_type}
            fields |= headers(self._credentials)
            if not self._server.keep_alive:
                fields["Connection"] = "close"
            lines = [f"POST {address.prefix}{request.route} HTTP/1.1"]
            lines += [f"{name}: {value}" for name, value in fields.items()]
            self._heads[kind] = "\r\n".join([*lines, "Content-Length: "]).encode()
        return b"%b%d\r\n\r\n" % (self._heads[kind], len(request.body))
