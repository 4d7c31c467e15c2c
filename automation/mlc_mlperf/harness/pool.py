"""A pool of worker processes that each hold a model: one per GPU, or several on the CPU."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe
from typing import Any

from mlc_mlperf.errors import MlperfError

ATTEMPTS = 3  # a call fails once it has killed this many workers in a row

Callback = Callable[..., Any]


class WorkerDied(MlperfError):
    pass


class WorkerPool:
    """Each worker builds `factory(*arguments)` once; calls then name a method of that object.

    `factory` must be importable by name, so not from `__main__`; arguments and results must pickle.
    An exception in a method reaches the caller. A worker that dies is replaced and its call is made
    again. Workers never see Ctrl-C, and end with the pool's process however that ends.
    `device_variable` is the environment variable that gives each worker a card of its own.
    """

    def __init__(
        self,
        factory: Callable[..., object],
        arguments: tuple[Any, ...] = (),
        *,
        workers: int,
        device_variable: str = "",
        on_note: Callable[[str], None] = lambda note: None,
    ) -> None:
        self._constructor = (factory, arguments)
        self._on_note = on_note
        self._environments = [_environment(number, device_variable) for number in range(workers)]
        self._last_broadcast: tuple[str, tuple[Any, ...]] | None = None
        self._closed = False
        self._closing = threading.Lock()
        self._call_locks = [threading.Lock() for _ in range(workers)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(workers)
        self._workers = [_Worker(number, env) for number, env in enumerate(self._environments)]
        try:
            list(self._threads.map(lambda worker: worker.ask(self._constructor), self._workers))
        except BaseException:
            self.close()
            raise
        for number in range(workers):
            self._idle.put(number)

    def __enter__(self) -> WorkerPool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers]

    def map(self, method: str, batches: Iterable[Any]) -> Iterator[Any]:
        """Yield `method(batch)` for each batch in order. Several threads may call this at once."""
        return self._threads.map(lambda batch: self._call_any(method, batch), batches)

    def broadcast(self, method: str, *arguments: Any) -> list[Any]:
        """Call every worker. The last broadcast is replayed to any worker that is replaced."""
        numbers = range(len(self._workers))
        results = list(self._threads.map(lambda n: self.call(n, method, *arguments), numbers))
        self._last_broadcast = (method, arguments)
        return results

    def call(
        self, number: int, method: str, *arguments: Any, callback: Callback | None = None
    ) -> Any:
        """Call one worker. A proxy for `callback`, if given, is the method's last argument."""
        deaths = 0
        with self._call_locks[number]:
            while True:
                try:
                    if deaths:
                        self._replace(number)
                    request = (method, arguments, callback is not None)
                    return self._workers[number].ask(request, callback)
                except WorkerDied as death:
                    deaths += 1
                    if self._closed or deaths == ATTEMPTS:
                        raise
                    self._on_note(f"{death}; starting another and repeating its batch")

    def close(self) -> None:
        with self._closing:
            self._closed = True
            self._threads.shutdown(wait=False, cancel_futures=True)
            for worker in self._workers:
                worker.stop()

    def _call_any(self, method: str, batch: Any) -> Any:
        number = self._idle.get()
        try:
            return self.call(number, method, batch)
        finally:
            self._idle.put(number)

    def _replace(self, number: int) -> None:
        with self._closing:
            if self._closed:
                raise WorkerDied("the workers were stopped")
            self._workers[number].stop()
            worker = self._workers[number] = _Worker(number, self._environments[number])
        worker.ask(self._constructor)
        if self._last_broadcast:
            worker.ask((*self._last_broadcast, False))


class _Worker:
    def __init__(self, number: int, environment: dict[str, str]) -> None:
        self._number = number
        self._connection, child_end = Pipe()
        with child_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.pool_worker", str(child_end.fileno())],
                env=environment,
                stdin=subprocess.PIPE,
                pass_fds=[child_end.fileno()],
                start_new_session=True,
            )

    def ask(self, request: object, callback: Callback | None = None) -> Any:
        kind, value = self._exchange(request)
        while kind == "callback" and callback:
            kind, value = self._exchange(callback(*value))
        if kind == "error":
            raise value
        return value

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()

    def _exchange(self, message: object) -> tuple[str, Any]:
        try:
            self._connection.send(message)
            reply: tuple[str, Any] = self._connection.recv()
        except (EOFError, OSError):
            status = self.process.wait()
            hint = "see its output in the log; SIGKILL usually means that memory ran out"
            raise WorkerDied(f"worker {self._number} {_describe_exit(status)}", hint=hint) from None
        return reply


def _describe_exit(status: int) -> str:
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def _environment(number: int, device_variable: str) -> dict[str, str]:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    if device_variable:
        environment[device_variable] = _card_for(number, device_variable)
    return environment


def _card_for(number: int, variable: str) -> str:
    """Return a worker's GPU, from among those that the user or a scheduler has made visible."""
    granted = os.environ.get(variable)
    if granted is None:
        return str(number)
    cards = [name.strip() for name in granted.split(",") if name.strip()]
    if number >= len(cards):
        raise MlperfError(
            f"worker {number} has no GPU: {variable} is `{granted}`",
            hint="list a GPU for each worker there, or ask for fewer workers",
        )
    return cards[number]
