"""The process that runs one replica of a service, and outlives the engine to stop it.

It reads its instructions as one line of JSON, and answers in lines of JSON. The service writes to
its standard error. When its standard input ends, as it does however the engine ends, it stops the
service and everything that the service started. The same holds on another node, through `srun`.
"""

from __future__ import annotations

import contextlib
import ctypes
import http.client
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypedDict

import psutil

from mlc.process_tree import stop_processes
from mlc.resolve.templates import fill
from mlc.run.services.service import HOST_VARIABLE, PORT_VARIABLE, REPLICA_VARIABLE

LOOPBACK = "127.0.0.1"
READY, EXITED, PORT_TAKEN, REFUSED, STOP = "ready", "exited", "port taken", "refused", "stop"
_POLL_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 0.5
_ANSWER_SECONDS = 10  # Some servers generate a token to answer a health check.
_OPEN_FILES = 65536
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Event(TypedDict, total=False):
    """What a guard tells the engine."""

    event: str
    host: str  # with READY
    port: int  # with READY
    status: int  # with EXITED
    reason: str  # with REFUSED


class Settings(TypedDict):
    """What the engine sends to a guard."""

    command: list[str]
    env: dict[str, str | None]
    cwd: str
    ready: str  # the path that must answer with 200, if any
    replica: str
    gpus: list[int]
    gpu_variable: str
    host: str
    key: str  # if set, the service is also offered on `host`, behind this key
    mark: str


def main() -> None:
    line = sys.stdin.readline()
    if not line:
        return
    settings: Settings = json.loads(line)
    events: SimpleQueue[Event] = SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: events.put({"event": STOP}))
    # Orphans then become this process's children, so they are found even without their mark.
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _allow_many_connections()
    try:
        _supervise(settings, events)
    except (OSError, ValueError) as failure:
        _tell({"event": REFUSED, "reason": str(failure)})
    finally:
        stop_processes(settings["mark"])


def _allow_many_connections() -> None:
    """Most systems allow 1,024 open files by default, which a load test soon passes."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with contextlib.suppress(ValueError):  # macOS may allow fewer than its hard limit says.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _supervise(settings: Settings, events: SimpleQueue[Event]) -> None:
    with socket.create_server((LOOPBACK, 0)) as trial:
        port = trial.getsockname()[1]
    service = _start(settings, port)
    _in_background(events, _until_engine_ends)
    _in_background(events, lambda: _until_exit(service.pid))
    _in_background(events, lambda: _until_ready(port, settings["ready"]))
    event = events.get()
    if event["event"] == READY:
        host = LOOPBACK
        if settings["key"]:
            from mlc.run.services.gate import open_gate

            host = settings["host"]
            port = open_gate(host, (LOOPBACK, port), settings["key"])
        _tell({"event": READY, "host": host, "port": port})
        event = events.get()
    elif event["event"] == EXITED and _is_taken_by_other(port):
        event = {"event": PORT_TAKEN}
    _tell(event)


def _start(settings: Settings, port: int) -> subprocess.Popen[bytes]:
    own = {HOST_VARIABLE: LOOPBACK, PORT_VARIABLE: str(port), REPLICA_VARIABLE: settings["replica"]}
    variables = {**os.environ, **own, **fill(settings["env"], own)}
    if settings["gpus"]:
        name = settings["gpu_variable"]
        variables[name] = _own_gpus(name, variables.get(name), settings["gpus"])
    command = fill(settings["command"], own)
    print("$", *command, file=sys.stderr, flush=True)
    return subprocess.Popen(
        command,
        env={key: value for key, value in variables.items() if value is not None},
        cwd=settings["cwd"],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        # For when the engine and this process are killed together.
        preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )


def _own_gpus(variable: str, visible: str | None, places: list[int]) -> str:
    """The GPUs at these places among those that this node lets the run use."""
    if visible is None:
        return ",".join(map(str, places))
    names = [name.strip() for name in visible.split(",") if name.strip()]
    if places[-1] >= len(names):
        raise ValueError(f"it needs {places[-1] + 1} GPUs here, and {variable} is `{visible}`")
    return ",".join(names[place] for place in places)


def _in_background(events: SimpleQueue[Event], wait: Callable[[], Event]) -> None:
    threading.Thread(target=lambda: events.put(wait()), daemon=True).start()


def _until_engine_ends() -> Event:
    with contextlib.suppress(OSError):
        while os.read(0, 1024):
            pass
    return {"event": STOP}


def _until_exit(pid: int) -> Event:
    while True:
        ended, status = os.wait()  # This also reaps the orphans that were adopted.
        if ended == pid:
            return {"event": EXITED, "status": os.waitstatus_to_exitcode(status)}


def _until_ready(port: int, path: str) -> Event:
    pause = _POLL_SECONDS
    while True:
        connection = http.client.HTTPConnection(LOOPBACK, port, timeout=_ANSWER_SECONDS)
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(connection),
        ):
            connection.connect()
            # Another program may have taken the port between its choice and the service's start.
            if _is_taken_by_other(port):
                return {"event": PORT_TAKEN}
            if not path:
                return {"event": READY}
            connection.request("GET", path)
            if connection.getresponse().status == http.client.OK:
                return {"event": READY}
        time.sleep(pause)
        pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)


def _is_taken_by_other(port: int) -> bool:
    return not _can_bind(port) and not _held_by_service(port) and not _can_bind(port)


def _can_bind(port: int) -> bool:
    with contextlib.suppress(OSError), socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        trial.bind((LOOPBACK, port))
        return True
    return False


def _held_by_service(port: int) -> bool:
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if any(held.laddr[1] == port for held in process.net_connections("tcp")):
                return True
    return False


def _tell(event: Event) -> None:
    with contextlib.suppress(OSError):  # The engine may be gone.
        os.write(1, json.dumps(event).encode() + b"\n")


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


if __name__ == "__main__":
    main()
