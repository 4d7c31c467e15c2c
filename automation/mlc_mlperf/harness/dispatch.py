"""Passes queries to the workers in batches, and their responses back. It does not use LoadGen."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.batching import CPU_PADDING, Backlog
from mlc_mlperf.harness.job import Outcome, Workload, note
from mlc_mlperf.harness.plugin_facts import CPU
from mlc_mlperf.harness.system_under_test import start_workers, with_defaults
from mlc_mlperf.harness.text import Response

# Reports an error and ends the process. An exception must never escape a LoadGen callback.
Abort = Callable[[BaseException], NoReturn]


class Responder(Protocol):
    """Receives responses by their ids: LoadGen in a test, and a stopwatch in calibration."""

    def first_tokens(self, ids: list[int], responses: list[bytes]) -> None: ...

    def complete(self, ids: list[int], responses: list[bytes], tokens: list[int]) -> None:
        """Take finished responses. `tokens` holds their lengths, and is empty for a network."""


@dataclass(frozen=True)
class LatencyBound:
    """The Server scenario's limits in seconds: for a query or its first token, and per token."""

    query: float
    token: float = 0.0


class Dispatcher:
    """Starts the workers and feeds them. It keeps `outcome` current, in case of an abort."""

    def __init__(
        self,
        workload: Workload,
        scenario: str,
        responder: Responder,
        outcome: Outcome,
        abort: Abort,
        bound: LatencyBound | None = None,
    ) -> None:
        asked = 0 if workload.batch_size_is_default else workload.batch_size
        workload = with_defaults(workload, scenario)
        outcome.batch_size = workload.batch_size
        self._workers = start_workers(workload)
        self.traits, version = self._workers.call(0, "describe")
        check_sample_count(workload, self.traits.sample_count)
        self.batch_size = _usable_batch_size(workload, asked, self.traits.fixed_batch)
        outcome.batch_size = self.batch_size
        outcome.sample_count = self.traits.sample_count
        outcome.versions[workload.framework] = version
        outcome.samples_per_worker = [0] * workload.workers

        self._responder, self._outcome, self._abort = responder, outcome, abort
        # Each worker is fed by one thread for each of its streams.
        self._worker_of_thread = list(range(workload.workers)) * workload.streams
        # The number of samples that keeps every worker busy.
        self.capacity = self.batch_size * len(self._worker_of_thread)
        self._inline = len(self._worker_of_thread) == 1 and bound is None
        self._count_lock = threading.Lock()
        self._step_bound = math.inf
        if bound and self.traits.refills:
            self._step_bound = bound.token or bound.query / self.traits.max_tokens
        # Generation's cost depends on the number of steps, and hardly on padding.
        padding_is_costly = workload.device == CPU and not self.traits.max_tokens
        self._backlog = Backlog(
            self.batch_size,
            len(self._worker_of_thread),
            padding=CPU_PADDING if padding_is_costly else 1.0,
            latency_bound=bound.query if bound else 0.0,
        )

    def load(self, indices: list[int]) -> None:
        self._backlog.lengths = self._workers.broadcast("load", sorted(set(indices)))[0]

    def issue(self, ids: list[int], indices: list[int]) -> None:
        self._backlog.put(ids, indices)
        if self._inline:
            self._serve(0)

    def warm_up(self, sizes: list[int]) -> None:
        """Make the slow first calls before the test, and measure what batches cost."""
        sizes = [min(size, self.batch_size) for size in sizes]
        indices = [index % self.traits.sample_count for index in range(max(sizes))]
        self.load(indices)

        def warm(number: int) -> None:
            if self.traits.max_tokens:
                self._workers.call(number, "warm_up")
                return
            for turn, size in enumerate(sizes):
                started = time.perf_counter()
                self._workers.call(number, "predict", indices[:size])
                if turn:
                    self._backlog.observe(indices[:size], time.perf_counter() - started)

        self._in_every_thread(warm)

    def run(self, drive: Callable[[], None]) -> None:
        """Serve the queries that `drive` issues, until it returns."""
        if self._inline:
            drive()
        else:
            switch_threads_often()
            driver = self._start(self._drive, drive)
            self._in_every_thread(self._serve)
            driver.join()
        self._outcome.peak_memory_bytes = sum(self._workers.broadcast("peak_memory"))
        self._workers.close()

    def _in_every_thread(self, work: Callable[[int], None]) -> None:
        """Run `work(worker)` in each feeding thread, the first of which is the calling thread.

        Frameworks keep a thread pool for each calling thread, and an idle pool slows the others.
        """
        threads = [self._start(work, number) for number in self._worker_of_thread[1:]]
        work(0)
        for thread in threads:
            thread.join()

    def _start(self, function: Callable[..., None], argument: object) -> threading.Thread:
        thread = threading.Thread(
            target=guarded(function, self._abort), args=[argument], daemon=True
        )
        thread.start()
        return thread

    def _drive(self, drive: Callable[[], None]) -> None:
        drive()
        self._backlog.close()

    def _serve(self, number: int) -> None:
        while batch := self._backlog.take(wait=not self._inline):
            ids, indices = batch
            started = time.perf_counter()
            if self.traits.max_tokens:
                self._generate(number, dict(zip(ids, indices, strict=True)))
            else:
                self._complete(number, ids, self._workers.call(number, "predict", indices), [])
            if not self.traits.refills:
                self._backlog.observe(indices, time.perf_counter() - started)

    def _generate(self, number: int, unanswered: dict[int, int]) -> None:
        """Generate answers, admitting waiting samples while steps stay within the latency bound.

        `unanswered` is updated in place, because the pool sends it again if the worker dies.
        """
        started_keys: set[int] = set()
        last_step, too_slow = time.perf_counter(), False

        def exchange(
            first: dict[int, bytes], done: dict[int, Response], room: int
        ) -> dict[int, int]:
            nonlocal last_step, too_slow
            if new := [key for key in first if key not in started_keys]:
                self._responder.first_tokens(new, [first[key] for key in new])
                started_keys.update(new)
            for key in done:
                del unanswered[key]
                started_keys.discard(key)
            if done:
                responses, tokens = map(list, zip(*done.values(), strict=True))
                self._complete(number, list(done), responses, tokens)
            now = time.perf_counter()
            if not first:  # a step that read a prompt is not a measure of generation speed
                too_slow = now - last_step > self._step_bound
            last_step = now
            if too_slow and unanswered:
                return {}
            admitted = dict(zip(*self._backlog.take_up_to(room), strict=True))
            unanswered.update(admitted)
            return admitted

        self._workers.call(number, "generate", unanswered, callback=exchange)

    def _complete(
        self, number: int, ids: list[int], responses: list[bytes], tokens: list[int]
    ) -> None:
        if len(responses) != len(ids):  # LoadGen would wait for the rest for ever
            raise MlperfError(
                f"the model gave {len(responses)} answers to {len(ids)} samples",
                hint="try `--batch_size=1`",
            )
        with self._count_lock:
            self._outcome.samples_per_worker[number] += len(ids)
        self._responder.complete(ids, responses, tokens)


def switch_threads_often() -> None:
    """By default, an arriving query may wait 5 ms for the interpreter's lock."""
    sys.setswitchinterval(0.0005)


def guarded(function: Callable[..., None], abort: Abort) -> Callable[..., None]:
    """Wrap `function` so that any exception goes to `abort`."""

    def call(*arguments: Any) -> None:
        try:
            function(*arguments)
        except BaseException as error:
            abort(error)

    return call


def check_sample_count(workload: Workload, count: object) -> None:
    if not isinstance(count, int) or count < 1:
        raise MlperfError(
            f"the task in `{workload.task_code.code}` has {count!r} samples",
            hint="`sample_count` must be a whole number above 0; check `--dataset`",
        )


def _usable_batch_size(workload: Workload, asked: int, fixed: int) -> int:
    if fixed and asked > fixed:
        raise MlperfError(
            f"`{workload.model}` takes batches of {fixed}, not {asked}",
            hint="leave `--batch_size` out, or export the model with a dynamic batch axis",
        )
    if fixed and not asked:
        note(f"the model's file sets the batch size to {fixed}")
        return fixed
    return workload.batch_size
