"""The system under test: a task and its model, in this process or in each worker of a pool."""

from __future__ import annotations

import math
import os
from dataclasses import replace
from typing import Any

from mlc_mlperf.api import Traits
from mlc_mlperf.harness.code import backend_version, call, wrong_result
from mlc_mlperf.harness.job import Workload, note
from mlc_mlperf.harness.pool import Callback, WorkerPool
from mlc_mlperf.harness.released import DEVICE_VARIABLES
from mlc_mlperf.harness.text import Exchange, InProcessGeneration
from mlc_mlperf.machine import cores_for_each, peak_memory_bytes

MAX_STREAMS = 8  # the size of a MultiStream query; with more cores, each stream gets several


class TaskWorker:
    """The object in each worker: it holds the task, and checks what the task's code returns."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._code = workload, workload.task_code.code
        self._task: Any
        if workload.task_code.ability == "network":
            members = ("traits", "load", "predict")
            self._task = call(self._code, "open_task(workload)", workload, members=members)
        else:
            self._task = InProcessGeneration(workload)

    def describe(self) -> tuple[Traits, str]:
        if not isinstance(traits := self._task.traits, Traits):
            raise wrong_result(self._code, "traits", traits, "a `Traits`")
        return traits, backend_version(self._workload)

    def load(self, indices: list[int]) -> dict[int, int]:
        lengths = self._task.load(indices) or {}
        if not isinstance(lengths, dict):
            raise wrong_result(self._code, "load(indices)", lengths, "lengths by sample, or None")
        return lengths

    def warm_up(self) -> None:
        self._task.warm_up()

    def predict(self, indices: list[int]) -> list[bytes]:
        responses = self._task.predict(indices)
        if not isinstance(responses, list) or not {bytes}.issuperset(map(type, responses[:1])):
            raise wrong_result(self._code, "predict(indices)", responses, "a list of bytes")
        return responses

    def generate(self, requests: dict[int, int], exchange: Exchange) -> None:
        self._task.generate(requests, exchange)

    def peak_memory(self) -> int:
        return peak_memory_bytes()


class InProcessWorker:
    """Replaces a `WorkerPool` of one, which saves each query two trips between processes."""

    def __init__(self, worker: TaskWorker) -> None:
        self._worker = worker

    def call(
        self, number: int, method: str, *arguments: Any, callback: Callback | None = None
    ) -> Any:
        if callback:
            arguments += (callback,)
        return getattr(self._worker, method)(*arguments)

    def broadcast(self, method: str, *arguments: Any) -> list[Any]:
        return [self.call(0, method, *arguments)]

    def close(self) -> None:
        pass


Workers = InProcessWorker | WorkerPool


def with_defaults(workload: Workload, scenario: str) -> Workload:
    """Fill in the batch size, threads and streams that the user left unset."""
    workers = workload.workers
    batch_size = workload.batch_size or workload.default_batch_size(scenario)
    threads, streams = workload.threads or cores_for_each(workers), 1
    if batch_size == workers == 1 and workload.runs_side_by_side(scenario):
        streams = threads // math.ceil(threads / MAX_STREAMS)
    elif not workload.threads and threads == os.cpu_count():
        threads = 0  # lets the framework choose: it knows the physical cores
    return replace(workload, batch_size=batch_size, threads=threads, streams=streams)


def start_workers(workload: Workload) -> Workers:
    if workload.workers == 1:
        return InProcessWorker(TaskWorker(workload))
    return WorkerPool(
        TaskWorker,
        (workload,),
        workers=workload.workers,
        device_variable=workload.device_variable or DEVICE_VARIABLES.get(workload.device, ""),
        on_note=note,
    )
