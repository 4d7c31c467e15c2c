"""Puts a server under load through an asynchronous backend, in the backend's own Python."""

from __future__ import annotations

import random
import threading
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from mlc_mlperf import api
from mlc_mlperf.harness.code import open_model
from mlc_mlperf.llmtools import load_figures
from mlc_mlperf.llmtools.child import send
from mlc_mlperf.llmtools.load_figures import Figures, RequestTiming
from mlc_mlperf.llmtools.prompts import PromptMaker

MAX_STEPPED_USERS = 4096


def measure(model: dict[str, Any], kind: str, loads: list[float], **sizes: Any) -> None:
    """Measure each load, reporting its start and its figures to the parent.

    With no `loads`, the number of users doubles until throughput stops growing.
    """
    tester = LoadTester(api.Workload(**model), **sizes)

    def step(load: float) -> Figures:
        send("started", load)
        figures = tester.at_rate(load) if kind == "rate" else tester.at_concurrency(int(load))
        return {kind: load, **figures}

    max_users = model["options"].get("max_concurrency") or MAX_STEPPED_USERS
    for figures in map(step, loads) if loads else load_figures.double_until_flat(step, max_users):
        send("measured", figures)


class LoadTester:
    """Measures one load at a time, each on a new connection so that its notes are its own."""

    def __init__(
        self,
        workload: api.Workload,
        prompt_length: int,
        new_tokens: int,
        warmup: int,
        iterations: int,
        duration: float,
    ) -> None:
        self._workload, self._decoding = workload, api.Decoding(new_tokens, new_tokens)
        self._warmup, self._iterations, self._duration = warmup, iterations, duration
        self._tokenizer = api.open_tokenizer(workload)
        self._prompt = partial(PromptMaker(self._tokenizer).make, prompt_length)

    def at_concurrency(self, users: int) -> Figures:
        untimed, timed = users * self._warmup, users * self._iterations
        # Extra requests keep the other users busy until the last timed answer ends.
        count = untimed + timed + users - 1
        timings, client_report = self._run(count, lambda sender: sender.keep_open(users))
        return load_figures.at_concurrency(timings, untimed, timed) | client_report

    def at_rate(self, rate: float) -> Figures:
        # Sorted uniform times are Poisson arrivals with a fixed number of requests.
        count, rng = max(1, round(rate * self._duration)), random.Random(0)
        moments = sorted(rng.uniform(0, count / rate) for _ in range(count))
        timings, client_report = self._run(count, lambda sender: sender.arrive_at(moments))
        return load_figures.at_rate(timings, rate) | client_report

    def _run(
        self, count: int, drive: Callable[[RequestSender], None]
    ) -> tuple[list[RequestTiming], Figures]:
        members = ("start", "load", "warm_up", "submit", "close")
        connection: api.Connection = open_model(self._workload, "generate", members, self._decoding)
        sender = RequestSender(connection, count, self._tokenizer)
        connection.start(sender)
        try:
            connection.load({index: self._prompt() for index in range(count)}, self._decoding)
            connection.warm_up()
            drive(sender)
            timings = sender.wait()
        finally:
            report = connection.close()
        notes = [*report.notes, *report.unofficial]
        if any(each.tokens < self._decoding.max_new_tokens for each in timings):
            notes.append("the server ended some answers before `--new_tokens`")
        return timings, {"notes": notes, "facts": report.facts}


class RequestSender:
    """Sends `count` requests and times them. It is the connection's `api.Listener`."""

    def __init__(self, connection: api.Connection, count: int, tokenizer: api.Tokenizer) -> None:
        self._connection, self._count, self._tokenizer = connection, count, tokenizer
        self._timings: list[RequestTiming] = []
        self._answered = 0
        self._replaces_answered = False
        self._error: BaseException | None = None
        self._lock, self._over = threading.Lock(), threading.Event()

    def keep_open(self, users: int) -> None:
        self._replaces_answered = True
        self._send(users, monotonic())

    def arrive_at(self, moments: list[float]) -> None:
        """Send a request at each moment. It is timed from then, even if it is sent late."""
        start = monotonic() - moments[0]
        for moment in moments:
            if self._over.wait(max(0, start + moment - monotonic())):
                return
            self._send(1, start + moment)

    def wait(self) -> list[RequestTiming]:
        self._over.wait()
        if self._error:
            raise self._error
        return self._timings

    def first_tokens(self, tokens: dict[int, int | None]) -> None:
        now = monotonic()
        for key in tokens:
            self._timings[key].first = now

    def finished(self, answers: dict[int, api.Answer]) -> None:
        now = monotonic()
        for key, answer in answers.items():
            timing = self._timings[key]
            timing.first, timing.ended = timing.first or now, now
            timing.tokens = answer.tokens or len(
                answer.ids or self._tokenizer.encode(answer.text or "", special_tokens=False)
            )
        if self._replaces_answered:
            self._send(len(answers), now)
        with self._lock:
            self._answered += len(answers)
            if self._answered == self._count:
                self._over.set()

    def failed(self, error: BaseException) -> None:
        self._error = error
        self._over.set()

    def _send(self, wanted: int, moment: float) -> None:
        with self._lock:
            keys = list(range(len(self._timings), self._count)[:wanted])
            self._timings += [RequestTiming(moment) for _ in keys]
        if keys:
            self._connection.submit(keys, keys)
