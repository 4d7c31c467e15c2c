"""Passes queries straight to an asynchronous backend, such as the client of a server."""

from __future__ import annotations

import threading
from collections.abc import Callable

from mlc_mlperf.api import Answer, Connection
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import backend_version, open_model
from mlc_mlperf.harness.dispatch import (
    Abort,
    Dispatcher,
    LatencyBound,
    Responder,
    check_sample_count,
    guarded,
    switch_threads_often,
)
from mlc_mlperf.harness.job import Outcome, Workload, note
from mlc_mlperf.harness.text import TextTaskAdapter
from mlc_mlperf.machine import peak_memory_bytes

_MEMBERS = ("features", "concurrency", "start", "load", "warm_up", "submit", "close")
ENCODED_AGAIN = "the answers' token ids were made by encoding their text again"


class AsyncDispatcher:
    """Has the methods of `Dispatcher`, and receives the connection's events as its `Listener`."""

    def __init__(
        self, workload: Workload, responder: Responder, outcome: Outcome, abort: Abort
    ) -> None:
        self._responder, self._outcome = responder, outcome
        self.failed = abort
        self.first_tokens = guarded(self._first_tokens, abort)
        self.finished = guarded(self._finished, abort)
        self._adapter = TextTaskAdapter(workload)
        self.traits = self._adapter.traits
        check_sample_count(workload, self.traits.sample_count)
        self._connection: Connection = open_model(
            workload, workload.task_code.ability, _MEMBERS, self._adapter.decoding
        )
        self._check_features(workload)
        self.batch_size = self.capacity = workload.batch_size or self._connection.concurrency
        outcome.batch_size, outcome.sample_count = self.batch_size, self.traits.sample_count
        outcome.versions[workload.framework] = backend_version(workload)
        outcome.samples_per_worker = [0]
        self._open: dict[int, int] = {}  # sample indices by key
        self._count_lock = threading.Lock()
        self._connection.start(self)

    def load(self, indices: list[int]) -> None:
        prompts = {index: self._adapter.prompt(index) for index in sorted(set(indices))}
        self._connection.load(prompts, self._adapter.decoding)

    def warm_up(self, sizes: list[int]) -> None:
        self.load([0])
        self._connection.warm_up()

    def issue(self, ids: list[int], indices: list[int]) -> None:
        self._open.update(zip(ids, indices, strict=True))
        self._connection.submit(ids, indices)

    def run(self, drive: Callable[[], None]) -> None:
        switch_threads_often()
        drive()
        report, outcome = self._connection.close(), self._outcome
        outcome.notes += [*report.notes, *([ENCODED_AGAIN] if self._adapter.encoded_again else [])]
        outcome.unofficial += report.unofficial
        outcome.backend_facts.update(report.facts)
        outcome.peak_memory_bytes = peak_memory_bytes()

    def _first_tokens(self, tokens: dict[int, int | None]) -> None:
        responses = list(map(self._adapter.first_token, tokens.values()))
        self._responder.first_tokens(list(tokens), responses)

    def _finished(self, answers: dict[int, Answer]) -> None:
        made = [self._adapter.response(self._open.pop(key), each) for key, each in answers.items()]
        with self._count_lock:
            self._outcome.samples_per_worker[0] += len(made)
        self._responder.complete(list(answers), [data for data, _ in made], [n for _, n in made])

    def _check_features(self, workload: Workload) -> None:
        """Refuse a server that lacks a feature that the task needs. In a trial, only note it."""
        needed = workload.task_code.needed_features(self._adapter.decoding.beams)
        if lacking := ", ".join(name for name in needed if name not in self._connection.features):
            problem = f"`{workload.framework}` lacks what {workload.task} needs: {lacking}"
            if not workload.trial:
                raise MlperfError(problem, hint="choose another `--framework`, or add `_trial`")
            note(problem)
            self._outcome.notes.append(problem)


AnyDispatcher = Dispatcher | AsyncDispatcher


def open_dispatcher(
    workload: Workload,
    scenario: str,
    responder: Responder,
    outcome: Outcome,
    abort: Abort,
    bound: LatencyBound | None = None,
) -> AnyDispatcher:
    """Load the workload, and return the dispatcher that suits its backend."""
    if workload.backend_code.asynchronous:
        return AsyncDispatcher(workload, responder, outcome, abort)
    return Dispatcher(workload, scenario, responder, outcome, abort, bound)
