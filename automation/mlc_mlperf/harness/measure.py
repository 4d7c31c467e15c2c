"""Runs one LoadGen test."""

from __future__ import annotations

import ctypes
import math
import time
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import mlperf_loadgen as loadgen

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.asynchronous import open_dispatcher
from mlc_mlperf.harness.dispatch import Abort, LatencyBound, guarded
from mlc_mlperf.harness.job import Event, Measure, Outcome, emit
from mlc_mlperf.harness.settings import (
    expected_samples,
    loadgen_version,
    log_settings_for,
    settings_for,
)

LOADED_SAMPLES = 1024  # held in memory at once, unless LoadGen's settings give a count
PROGRESS_SECONDS = 0.5


def measure(job: Measure, outcome: Outcome, abort: Abort) -> None:
    outcome.versions["loadgen"] = loadgen_version()
    settings, logs = settings_for(job), log_settings_for(job)
    workload = replace(job.workload, phase=job.workload.phase or job.mode)
    responder = LoadGenResponder(settings.use_token_latencies, outcome)
    bound = _latency_bound(job, settings)
    dispatcher = open_dispatcher(workload, job.scenario, responder, outcome, abort, bound)
    if settings.use_token_latencies and not dispatcher.traits.max_tokens:
        raise MlperfError(
            f"LoadGen times the tokens of `{job.loadgen_model}`, but this model generates none",
            hint="remove `use_token_latencies` from user.conf",
        )
    total = dispatcher.traits.sample_count
    loaded = min(total, settings.performance_sample_count_override or LOADED_SAMPLES)
    settings.performance_sample_count_override = loaded
    if getattr(settings, "accuracy_sample_count_override", 0) > total:
        settings.accuracy_sample_count_override = total  # or the log claims samples that never ran
    if job.mode == "performance":
        dispatcher.warm_up(_warm_up_sizes(job, settings, dispatcher.batch_size))
    responder.expect(total if job.mode == "accuracy" else _sample_cap(job, settings))

    def issue_whole_test(ids: list[int], indices: list[int]) -> None:
        responder.expect(len(ids))
        dispatcher.issue(ids, indices)

    one_query = (job.scenario, job.mode) == ("Offline", "performance")
    issue = guarded(issue_whole_test if one_query else dispatcher.issue, abort)
    sut = loadgen.ConstructFastSUT(issue, lambda: None)
    # The next load replaces these samples, so unloading has nothing to do.
    qsl = loadgen.ConstructQSL(total, loaded, guarded(dispatcher.load, abort), lambda _: None)
    # An empty name stops LoadGen from obeying a stray audit.config in the working folder.
    dispatcher.run(
        lambda: loadgen.StartTestWithLogSettings(sut, qsl, settings, logs, job.audit_config)
    )
    loadgen.DestroyQSL(qsl)
    loadgen.DestroyFastSUT(sut)
    responder.report()
    Path(job.output_dir, "mlperf_log_trace.json").unlink(missing_ok=True)  # empty


class LoadGenResponder:
    """A `Responder` that completes LoadGen's samples and reports progress."""

    def __init__(self, times_tokens: bool, outcome: Outcome) -> None:
        self._times_tokens = times_tokens
        self._outcome = outcome
        self._total = 0
        self._next_report = 0.0

    def expect(self, total: int) -> None:
        self._total = total
        self.report()

    def report(self) -> None:
        self._next_report = time.monotonic() + PROGRESS_SECONDS
        done = sum(self._outcome.samples_per_worker)
        emit(Event(done, max(self._total, done) if self._total else 0))

    def first_tokens(self, ids: list[int], responses: list[bytes]) -> None:
        if self._times_tokens:
            self._send(loadgen.FirstTokenComplete, ids, responses, [1] * len(ids))

    def complete(self, ids: list[int], responses: list[bytes], tokens: list[int]) -> None:
        self._send(loadgen.QuerySamplesComplete, ids, responses, tokens)
        if time.monotonic() >= self._next_report:
            self.report()

    def _send(
        self, receiver: Any, ids: list[int], responses: list[bytes], tokens: list[int]
    ) -> None:
        # LoadGen takes addresses. One buffer holds every response, and outlives the call.
        buffer = bytearray(b"".join(responses) or b"\0")
        sizes = list(map(len, responses))
        start = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
        columns = [ids, accumulate(sizes, initial=start), sizes]
        if self._times_tokens:
            columns.append(tokens)
        receiver(list(map(loadgen.QuerySampleResponse, *columns)))


def _latency_bound(job: Measure, settings: Any) -> LatencyBound | None:
    if job.scenario != "Server":
        return None
    if settings.use_token_latencies:
        return LatencyBound(settings.ttft_latency / 1e9, settings.tpot_latency / 1e9)
    return LatencyBound(settings.server_target_latency_ns / 1e9)


def _warm_up_sizes(job: Measure, settings: Any, batch_size: int) -> list[int]:
    """Return the warm-up's batch sizes: at least two, as allocators settle in the second call."""
    expected = math.ceil(expected_samples(settings, "Offline"))
    return {
        "Offline": [max(1, min(batch_size, expected))] * 2,  # a brief test never fills a batch
        "Server": [1, 1, 2, 4],
        "SingleStream": [1, 1],
        "MultiStream": [settings.multi_stream_samples_per_query] * 2,
    }[job.scenario]


def _sample_cap(job: Measure, settings: Any) -> int:
    """Return how many samples the test will run, or 0 if only its duration limits it."""
    queries = settings.max_query_count if settings.min_duration_ms else settings.min_query_count
    per_query = settings.multi_stream_samples_per_query if job.scenario == "MultiStream" else 1
    return int(queries * per_query)
