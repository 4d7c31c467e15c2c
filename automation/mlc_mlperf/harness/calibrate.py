"""Measures a model's speed without LoadGen, so that a test's targets can be chosen."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from statistics import fmean

from mlc_mlperf.harness.asynchronous import AnyDispatcher, open_dispatcher
from mlc_mlperf.harness.dispatch import Abort
from mlc_mlperf.harness.job import Calibrate, Outcome

LOADED_SAMPLES = 128
MAX_QUERY_SAMPLES = 1 << 20


def calibrate(job: Calibrate, outcome: Outcome, abort: Abort) -> None:
    watch = Stopwatch()
    workload = replace(job.workload, phase=job.workload.phase or "performance")
    dispatcher = open_dispatcher(workload, job.scenario, watch, outcome, abort)
    dispatcher.warm_up([1, dispatcher.batch_size] if job.batched else [1])
    count = dispatcher.traits.sample_count
    spread = list(range(0, count, max(1, count // LOADED_SAMPLES)))[:LOADED_SAMPLES]
    dispatcher.load(spread)

    def drive() -> None:
        seconds = job.seconds / 2 if job.batched else job.seconds
        _time_singles(dispatcher, watch, cycle(spread), seconds, outcome)
        outcome.samples_per_second = 1 / outcome.query_seconds
        if job.batched:
            full = dispatcher.capacity
            outcome.samples_per_second = _time_batches(dispatcher, watch, spread, full, seconds)

    dispatcher.run(drive)


class Stopwatch:
    """A `Responder` that times one query at a time."""

    def __init__(self) -> None:
        self.first_token_seconds = 0.0
        self.tokens = 0
        self._started = 0.0
        self._answered = 0
        self._changed = threading.Condition()

    def time(self, dispatcher: AnyDispatcher, indices: list[int]) -> float:
        self._started, self._answered = time.perf_counter(), 0
        dispatcher.issue(list(range(len(indices))), indices)
        with self._changed:
            self._changed.wait_for(lambda: self._answered == len(indices))
        return time.perf_counter() - self._started

    def first_tokens(self, ids: list[int], responses: list[bytes]) -> None:
        self.first_token_seconds = time.perf_counter() - self._started

    def complete(self, ids: list[int], responses: list[bytes], tokens: list[int]) -> None:
        with self._changed:
            self._answered += len(ids)
            self.tokens = tokens[-1] if tokens else 0
            self._changed.notify()


def _time_singles(
    dispatcher: AnyDispatcher,
    watch: Stopwatch,
    indices: Iterator[int],
    seconds: float,
    outcome: Outcome,
) -> None:
    queries: list[float] = []
    first_tokens, per_token = [], []
    deadline = time.monotonic() + seconds
    while not queries or time.monotonic() < deadline:
        queries.append(watch.time(dispatcher, [next(indices)]))
        first_tokens.append(watch.first_token_seconds)
        later_tokens = max(1, watch.tokens - 1)
        per_token.append((queries[-1] - watch.first_token_seconds) / later_tokens)
    outcome.query_seconds, outcome.fastest_seconds = fmean(queries), min(queries)
    if dispatcher.traits.max_tokens:
        outcome.first_token_seconds = fmean(first_tokens)
        outcome.per_token_seconds = fmean(per_token)


def _time_batches(
    dispatcher: AnyDispatcher, watch: Stopwatch, loaded: list[int], count: int, seconds: float
) -> float:
    """Return samples a second, from one query that is grown until it takes long enough."""
    while True:
        taken = watch.time(dispatcher, list(islice(cycle(loaded), count)))
        if taken >= seconds / 2 or count >= MAX_QUERY_SAMPLES:
            return count / taken
        count = min(int(count * min(seconds / taken, 16)), MAX_QUERY_SAMPLES)
