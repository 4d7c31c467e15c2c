"""Sends requests from one event loop, and reports what came back after each turn of that loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from mlc_mlperf.endpoint.access import tls_context
from mlc_mlperf.endpoint.lag import LagMeter
from mlc_mlperf.endpoint.messages import Answer, Assignment, Failure, Pulse, Report, Setup
from mlc_mlperf.endpoint.pool import Pool


class Sender:
    def __init__(self, setup: Setup, deliver: Callable[[Report], None]) -> None:
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        needs_tls = any(server.address.tls for server in setup.servers)
        tls = tls_context(setup.access) if needs_tls else None
        self._pools = [Pool(server, setup.access, tls, self) for server in setup.servers]
        self._report: Report | None = None
        self._open, self._stall_seconds = 0, setup.stall_seconds
        self._meter = LagMeter(lambda: self._open, self._pulse)

    def send(self, assignments: list[Assignment]) -> None:
        self._open += len(assignments)
        for key, server, request in assignments:
            self._pools[server].send(key, request)

    async def close(self) -> None:
        for pool in self._pools:
            pool.close()
        self._meter.stop()
        await asyncio.sleep(0)  # lets the last report and the sockets' closing through

    def first(self, key: int, token: int | str) -> None:
        self._next_report().firsts[key] = token

    def answered(self, answer: Answer) -> None:
        self._open -= 1
        self._next_report().answers.append(answer)

    def fail(self, failure: Failure) -> None:
        report = self._next_report()
        report.failure = report.failure or failure

    def _pulse(self, pulse: Pulse) -> None:
        for number, pool in enumerate(self._pools):
            if pool.progressed():
                pulse.progressed.append(number)
            pool.check_streams(self._stall_seconds)
            pulse.resent += pool.resent
            pool.resent = 0
        self._deliver(Report(pulse=pulse))

    def _next_report(self) -> Report:
        if self._report is None:
            self._report = Report()
            self._loop.call_soon(self._flush, self._report)
        return self._report

    def _flush(self, report: Report) -> None:
        self._report = None
        self._deliver(report)
