"""A service while its caller's step uses it: all replicas started, watched and stopped."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from secrets import token_urlsafe
from typing import TYPE_CHECKING

from mlc.errors import Error, StepFailed
from mlc.process_tree import stop_processes
from mlc.run.diagnosis.causes import describe_status
from mlc.run.events import Node
from mlc.run.services import guard
from mlc.run.services.placement import Place, place_replicas
from mlc.run.services.replica import Replica
from mlc.run.services.service import Address
from mlc.units import format_duration

if TYPE_CHECKING:
    from mlc.run.frame import Frame
    from mlc.run.services.description import Launch

PORT_ATTEMPTS = 3
_POLL_SECONDS = 0.05
# A client sees its connection break a moment before the guard sees the service end.
_DYING_SECONDS = 1.0


class RunningService:
    def __init__(self, caller: Frame, service: Frame, launch: Launch) -> None:
        self._caller, self._service, self._launch = caller, service, launch
        self._session = caller.session
        self._replicas: list[Replica] = []
        self._key = ""
        self._first_dead: Replica | None = None
        self._died = threading.Event()
        self._left = threading.Event()

    @contextlib.contextmanager
    def running(self) -> Iterator[Address]:
        try:
            address = self._start()
            watcher = threading.Thread(target=self._stop_caller_on_death, daemon=True)
            watcher.start()
            try:
                yield address
            except Exception as failure:
                if not self._died.wait(_DYING_SECONDS):
                    self._name_logs(failure)
                    raise
            finally:
                self._left.set()
                watcher.join()
        finally:
            for replica in self._replicas:
                replica.ask_to_stop()
            for replica in self._replicas:
                replica.stop()
        if self._first_dead:
            raise self._failure(self._first_dead, "while it was in use")

    def _start(self) -> Address:
        launch = self._launch
        places = place_replicas(launch.replicas, launch.gpus, self._session.environ)
        if places[0].node:
            self._key = token_urlsafe(32)
            self._session.secrets.add("MLC_SERVICE_API_KEY", self._key)
        for number, place in enumerate(places):
            self._replicas.append(self._new_replica(number, place))
            self._start_replica(number)
        self._wait_until_ready()
        addresses = [
            Address.of(replica.ready["host"], replica.ready["port"], self._key, replica.node.log)
            for replica in self._replicas
            if replica.ready
        ]
        for address in addresses:
            address.replicas = addresses
        return addresses[0]

    def _new_replica(self, number: int, place: Place) -> Replica:
        node = Node(self._service.script.alias, None, None)
        node.variations, node.folded = self._service.node.variations, True
        count = self._launch.replicas
        node.reason = f"replica {number + 1} of {count}" if count > 1 else "a service"
        node.reason += f", on {place.node}" if place.node else ""
        return Replica(self._session, node, place, self._on_event)

    def _start_replica(self, number: int) -> None:
        launch, replica = self._launch, self._replicas[number]
        settings: guard.Settings = {
            "command": launch.command,
            "env": launch.env,
            "cwd": self._session.record.scratch_folder(replica.node),
            "ready": launch.ready,
            "replica": str(number),
            "gpu_variable": launch.gpu_variable,
            "gpus": replica.place.gpus,
            "host": replica.place.host,
            "key": self._key,
            "mark": replica.mark,
        }
        replica.start(settings, self._caller.locks.descriptors)

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + self._launch.timeout
        attempts = [1] * len(self._replicas)
        while not all(replica.ready and not replica.ending for replica in self._replicas):
            self._session.check_stopping()
            for number, replica in enumerate(self._replicas):
                if replica.ending:
                    replica.stop()
                    if not _lost_its_port(replica) or attempts[number] == PORT_ATTEMPTS:
                        raise self._failure(replica, "before it was ready")
                    attempts[number] += 1
                    self._replicas[number] = self._new_replica(number, replica.place)
                    self._start_replica(number)
                elif not replica.ready and time.monotonic() > deadline:
                    raise self._too_slow(replica)
            time.sleep(_POLL_SECONDS)

    def _on_event(self, replica: Replica) -> None:
        if replica.ready and replica.ending:
            self._first_dead = self._first_dead or replica
            self._died.set()

    def _stop_caller_on_death(self) -> None:
        """Stop the caller's processes if the service dies, or they might wait for ever."""
        while not self._left.wait(_POLL_SECONDS * 4):
            if self._died.is_set():
                stop_processes(self._caller.mark)

    def _name_logs(self, failure: Exception) -> None:
        if isinstance(details := getattr(failure, "details", None), list):
            details += [f"log of {self._name(r)}: {r.node.log}" for r in self._replicas]

    def _name(self, replica: Replica) -> str:
        which = f" ({replica.node.reason})" if self._launch.replicas > 1 else ""
        return f"the service `{self._service.script.alias}`{which}"

    def _failure(self, replica: Replica, when: str) -> Error:
        name, ending = self._name(replica), replica.ending or {}
        error: Error
        if ending["event"] == guard.REFUSED:
            error = Error(
                f"{name} cannot start: {ending['reason']}",
                hint=f"check that `{os.path.basename(self._launch.command[0])}` is installed, "
                "and that there are GPUs for all replicas if they need any",
            )
        elif ending["event"] == guard.PORT_TAKEN:
            error = Error(
                f"{name} was given {PORT_ATTEMPTS} free ports, and another program took each",
                hint="the service's command, or a process that it starts, must listen itself",
            )
        elif ending["event"] == guard.EXITED:
            status = ending["status"]
            hint = "" if status else "a service must stay in the foreground until it is stopped"
            error = StepFailed(f"{name} ended {when}: {describe_status(status)}", status, hint=hint)
        else:
            error = StepFailed(f"{name} was stopped from outside {when}", 0)
        return self._located(error, replica)

    def _too_slow(self, replica: Replica) -> Error:
        launch = self._launch
        sign = f"answer {launch.ready} with 200" if launch.ready else "open its port"
        error = StepFailed(
            f"{self._name(replica)} did not {sign} within {format_duration(launch.timeout)}",
            0,
            hint="read its log; if it only needs longer, set MLC_SERVICE_TIMEOUT, such as to `2h`",
        )
        return self._located(error, replica)

    def _located(self, error: Error, replica: Replica) -> Error:
        error.chain, error.log = self._service.chain, replica.node.log
        if isinstance(error, StepFailed):
            error.output_hidden = True
        return error


def _lost_its_port(replica: Replica) -> bool:
    taken = bool(replica.ending and replica.ending["event"] == guard.PORT_TAKEN)
    return not replica.ready and (taken or replica.found_port_in_use)
