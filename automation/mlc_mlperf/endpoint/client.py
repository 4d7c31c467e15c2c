"""Sends requests to one or more servers, from a background thread and optional subprocesses.

It treats requests as opaque bytes. After the first failure it delivers no more answers.
"""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import uvloop
from msgspec.structs import replace

from mlc_mlperf.endpoint import limits
from mlc_mlperf.endpoint.credentials import redact_key
from mlc_mlperf.endpoint.hints import IF_ONLY_SLOW
from mlc_mlperf.endpoint.lag import HEARTBEAT_SECONDS, LagMeter
from mlc_mlperf.endpoint.messages import (
    Assignment,
    Completion,
    Failure,
    Heartbeat,
    HttpRequest,
    SenderConfig,
    SenderUpdate,
)
from mlc_mlperf.endpoint.processes import SenderProcess, unexpected_failure
from mlc_mlperf.endpoint.sender import Sender
from mlc_mlperf.errors import MlperfError

STALL_SECONDS = 120.0
_REQUESTS_PER_TURN = 512  # per turn of the event loop, so that replies are read in between
_MAIN_LOOP = -1  # identifies the client's own event loop; senders are numbered from 0


@dataclass(frozen=True)
class ClientOptions:
    processes: int = 0  # 0 is `limits.default_processes`
    max_concurrency: int = 0  # over all servers; 0 is as many as the machine allows
    stall_seconds: float = STALL_SECONDS


class ClientListener(Protocol):
    """Receives events on the client's thread. An `MlperfError` raised here is passed to `fail`."""

    def first(self, tokens: dict[int, int | str]) -> None:
        """Called once for each request, before its answer. See `SenderUpdate.first_tokens`."""

    def answered(self, answers: list[Completion]) -> None: ...

    def fail(self, error: MlperfError) -> None: ...


class Client:
    def __init__(
        self, config: SenderConfig, options: ClientOptions, listener: ClientListener
    ) -> None:
        self._config = replace(config, stall_seconds=options.stall_seconds)
        self._options, self._listener = options, listener
        servers, processes = len(config.servers), options.processes or limits.default_processes()
        wanted = options.max_concurrency or limits.STREAMS_PER_SERVER * servers
        share = -(-wanted // processes)
        allowed = min(wanted, limits.streams_allowed_by_files(share) * processes)
        self.load = limits.ClientLoad(processes, allowed, allowed < wanted, [0] * servers)

        self._queued: deque[tuple[int, HttpRequest]] = deque()
        self._dispatch_scheduled = self._failed = False
        self._open: dict[int, tuple[int, int]] = {}  # by key: its server and its sender
        self._at_server, self._at_sender = _Balancer(servers), _Balancer(processes)
        self._silent_heartbeats = [0] * servers
        self._counted_as_held_back = 0
        self._senders: list[Sender | SenderProcess] = []

        self._loop = uvloop.new_event_loop()
        self._loop.set_exception_handler(lambda _, context: self._fail(unexpected_failure(context)))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait_for(self._start())

    def send(self, requests: Iterable[tuple[int, HttpRequest]]) -> None:
        """Queue (key, request) pairs and return at once. Any thread may call this."""
        self._queued.extend(requests)
        if not self._dispatch_scheduled:
            self._dispatch_scheduled = True
            self._loop.call_soon_threadsafe(self._dispatch)

    def close(self) -> limits.ClientLoad:
        """Close every connection, and return the client's statistics."""
        self._wait_for(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        return self.load

    def _wait_for(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self) -> None:
        inboxes = [partial(self._receive, number) for number in range(self.load.processes)]
        if len(inboxes) == 1:
            self._senders += [Sender(self._config, inboxes[0])]
        else:
            starts = [SenderProcess(inbox).start(self._config) for inbox in inboxes]
            self._senders += await asyncio.gather(*starts)
        self._meter = LagMeter(lambda: self._open, self._check_for_stalls)

    async def _stop(self) -> None:
        self._queued.clear()
        self._open.clear()
        self._meter.stop()
        self._failed = True
        await asyncio.gather(*(sender.close() for sender in self._senders))

    def _dispatch(self) -> None:
        """Hand queued requests to the least busy servers and senders, up to the stream limit."""
        self._dispatch_scheduled = False
        if self._failed:
            return
        load, queued, opened = self.load, self._queued, self._open
        count = min(len(queued), load.stream_limit - len(opened), _REQUESTS_PER_TURN)
        batches: dict[int, list[Assignment]] = {}
        for _ in range(count):
            key, request = queued.popleft()
            server, sender = opened[key] = self._at_server.take(), self._at_sender.take()
            batches.setdefault(sender, []).append((key, server, request))
        for sender, batch in batches.items():
            self._senders[sender].send(batch)
        load.most_streams = max(load.most_streams, len(opened))
        self._counted_as_held_back = max(0, self._counted_as_held_back - count)
        if len(opened) == load.stream_limit:
            waiting = len(queued)
            load.held_back += waiting - self._counted_as_held_back
            self._counted_as_held_back = waiting
        elif queued and not self._dispatch_scheduled:
            self._dispatch_scheduled = True
            self._loop.call_soon(self._dispatch)

    def _receive(self, sender: int, update: SenderUpdate) -> None:
        """Pass a sender's update on to the listener, and refill the streams that it freed."""
        if update.heartbeat:
            self.load.add(sender, update.heartbeat)
            for server in update.heartbeat.progressed:
                self._silent_heartbeats[server] = 0
        if update.failure:
            self._fail(update.failure)
        if self._failed:
            return
        for answer in update.answers:
            server, _ = self._open.pop(answer.key)
            self._at_server.counts[server] -= 1
            self._at_sender.counts[sender] -= 1
            self.load.answers_per_server[server] += 1
            self.load.first_token_seconds += answer.first_at - answer.sent_at
        try:
            if update.first_tokens:
                self._listener.first(update.first_tokens)
            if update.answers:
                self._listener.answered(update.answers)
        except MlperfError as error:
            self._fail(Failure(str(error), error.hint, error.details))
        if update.answers and self._queued:
            self._dispatch()

    def _check_for_stalls(self, heartbeat: Heartbeat) -> None:
        """Fail if a server has open requests and has sent no token for `stall_seconds`.

        This times the server, not each request: a request may queue in a busy server for an hour.
        """
        self.load.add(_MAIN_LOOP, heartbeat)
        seconds = self._options.stall_seconds
        for number, waiting in enumerate(self._at_server.counts):
            self._silent_heartbeats[number] = self._silent_heartbeats[number] + 1 if waiting else 0
            # Counting heartbeats leaves out time in which this process was suspended. One is
            # subtracted because a sender's last update may be that old.
            if (self._silent_heartbeats[number] - 1) * HEARTBEAT_SECONDS > seconds and self._open:
                message = (
                    f"the server at {self._config.servers[number].address} stalled: it sent no "
                    f"token for {seconds:g} s, with {waiting:,} of its requests unanswered"
                )
                self._fail(Failure(message, IF_ONLY_SLOW))

    def _fail(self, failure: Failure) -> None:
        if not self._failed:
            self._failed = True
            message = redact_key(failure.message, self._config.credentials)
            self._listener.fail(MlperfError(message, hint=failure.hint, details=failure.details))


class _Balancer:
    """Counts the open requests of each server, or of each sender."""

    def __init__(self, size: int) -> None:
        self.counts = [0] * size
        self._last = -1

    def take(self) -> int:
        """Count a request for the index with the fewest, and return that index. Ties rotate."""
        counts, chosen = self.counts, 0
        if len(counts) > 1:
            fewest, after = min(counts), self._last + 1
            chosen = counts.index(fewest, after if fewest in counts[after:] else 0)
            self._last = chosen
        counts[chosen] += 1
        return chosen
