"""Measures how far an event loop falls behind, so that its delay is not blamed on the server."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from time import monotonic, thread_time

from mlc_mlperf.endpoint.messages import Heartbeat

TICK_SECONDS = 0.05
TICKS_PER_HEARTBEAT = 10
HEARTBEAT_SECONDS = TICK_SECONDS * TICKS_PER_HEARTBEAT


class LagMeter:
    """Measures how late a timer fires on the current loop, and sends regular heartbeats.

    Only ticks at which `has_work()` is true are measured.
    """

    def __init__(
        self, has_work: Callable[[], object], on_heartbeat: Callable[[Heartbeat], None]
    ) -> None:
        self._has_work, self._on_heartbeat = has_work, on_heartbeat
        self._loop = asyncio.get_running_loop()
        self._heartbeat = Heartbeat([], [], 0.0, 0.0)
        self._ticks = 0
        self._schedule_tick()

    def stop(self) -> None:
        """Stop the timer and send a last heartbeat."""
        self._timer.cancel()
        self._send_heartbeat()

    def _schedule_tick(self) -> None:
        self._started, self._cpu = monotonic(), thread_time()
        self._timer = self._loop.call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        if self._has_work():
            elapsed = monotonic() - self._started
            self._heartbeat.lags.append(max(0.0, elapsed - TICK_SECONDS))
            self._heartbeat.open_seconds += elapsed
            self._heartbeat.cpu_seconds += thread_time() - self._cpu
        self._schedule_tick()
        self._ticks += 1
        if self._ticks % TICKS_PER_HEARTBEAT == 0:
            self._send_heartbeat()

    def _send_heartbeat(self) -> None:
        heartbeat, self._heartbeat = self._heartbeat, Heartbeat([], [], 0.0, 0.0)
        self._on_heartbeat(heartbeat)
