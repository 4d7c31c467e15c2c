"""Sends requests from one event loop, and delivers the events of each turn in one update."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from mlc_mlperf.endpoint.credentials import tls_context
from mlc_mlperf.endpoint.lag import LagMeter
from mlc_mlperf.endpoint.messages import (
    Assignment,
    Completion,
    Failure,
    Heartbeat,
    SenderConfig,
    SenderUpdate,
)
from mlc_mlperf.endpoint.pool import ConnectionPool


class Sender:
    def __init__(self, config: SenderConfig, deliver: Callable[[SenderUpdate], None]) -> None:
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        needs_tls = any(server.address.tls for server in config.servers)
        tls = tls_context(config.credentials) if needs_tls else None
        self._pools = [
            ConnectionPool(server, config.credentials, tls, self) for server in config.servers
        ]
        self._update: SenderUpdate | None = None
        self._open, self._stall_seconds = 0, config.stall_seconds
        self._meter = LagMeter(lambda: self._open, self._heartbeat)

    def send(self, assignments: list[Assignment]) -> None:
        self._open += len(assignments)
        for key, server, request in assignments:
            self._pools[server].send(key, request)

    async def close(self) -> None:
        for pool in self._pools:
            pool.close()
        self._meter.stop()
        await asyncio.sleep(0)  # lets the last update go out and the sockets close

    def first(self, key: int, token: int | str) -> None:
        self._pending_update().first_tokens[key] = token

    def answered(self, answer: Completion) -> None:
        self._open -= 1
        self._pending_update().answers.append(answer)

    def fail(self, failure: Failure) -> None:
        update = self._pending_update()
        update.failure = update.failure or failure

    def _heartbeat(self, heartbeat: Heartbeat) -> None:
        for number, pool in enumerate(self._pools):
            if pool.progressed():
                heartbeat.progressed.append(number)
            pool.check_streams(self._stall_seconds)
            heartbeat.resent += pool.resent
            pool.resent = 0
        self._deliver(SenderUpdate(heartbeat=heartbeat))

    def _pending_update(self) -> SenderUpdate:
        """Return the update for this turn of the loop. It is delivered when the turn ends."""
        if self._update is None:
            self._update = SenderUpdate()
            self._loop.call_soon(self._flush, self._update)
        return self._update

    def _flush(self, update: SenderUpdate) -> None:
        self._update = None
        self._deliver(update)
