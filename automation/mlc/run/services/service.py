"""`mlc.Service`, which says how to start a service, and the address that a started one has."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

HOST_VARIABLE = "MLC_SERVICE_HOST"
PORT_VARIABLE = "MLC_SERVICE_PORT"
REPLICA_VARIABLE = "MLC_SERVICE_REPLICA"
MAX_REPLICAS = 1024


@dataclass(frozen=True)
class Service:
    """What a script's `service(step)` returns. A field left out comes from meta's `service`."""

    HOST: ClassVar[str] = f"<<<{HOST_VARIABLE}>>>"
    PORT: ClassVar[str] = f"<<<{PORT_VARIABLE}>>>"
    REPLICA: ClassVar[str] = f"<<<{REPLICA_VARIABLE}>>>"

    command: Sequence[str | os.PathLike[str]] | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)  # None removes a variable
    ready: str | None = None  # an HTTP path that answers 200; without it, the port must open
    timeout: float | str | None = None
    replicas: int | None = None
    gpus: int | None = None  # for each replica
    gpu_variable: str | None = None


class Address(str):
    """`http://HOST:PORT` of one replica of a running service."""

    host: str
    port: int
    key: str  # the bearer token that a replica on a Slurm node demands; otherwise empty
    log: str
    replicas: list[Address]

    @classmethod
    def of(cls, host: str, port: int, key: str, log: str) -> Address:
        address = cls(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        address.host, address.port, address.key, address.log = host, port, key, log
        address.replicas = [address]
        return address
