"""Where each replica of a service runs, and which GPUs it gets there."""

from __future__ import annotations

import re
import socket
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from mlc.errors import Error

# `srun` would read these as demands of one step, though they describe the whole job.
JOB_WIDE_VARIABLES = ("SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_NODE")
_SCONTROL_SECONDS = 60


class Place(NamedTuple):
    gpus: list[int]  # places among the GPUs that are visible there
    node: str = ""  # a Slurm node; empty for this machine
    host: str = ""  # that node's IP address

    @property
    def launcher(self) -> list[str]:
        """The words that go before a command to run it there."""
        if not self.node:
            return []
        step = ["--nodes=1", "--ntasks=1", f"--nodelist={self.node}", "--overlap", "--whole"]
        return ["srun", *step, "--cpu-bind=none", "--mpi=none", "--export=ALL", "--quiet"]


def nodes_used(replicas: int, environ: Mapping[str, str]) -> int:
    """How many nodes of the Slurm allocation around this run get a replica; 1 outside one."""
    count = environ.get("SLURM_JOB_NUM_NODES", "")
    allocated = int(count) if count.isdecimal() and environ.get("SLURM_JOB_NODELIST") else 1
    return max(1, min(replicas, allocated))


def place_replicas(replicas: int, gpus: int, environ: Mapping[str, str]) -> list[Place]:
    """Deal the replicas out to the allocation's nodes in turn. A single replica runs here."""
    nodes = _nodes(environ) if nodes_used(replicas, environ) > 1 else [("", "")]
    places = []
    for replica in range(replicas):
        turn, node = divmod(replica, len(nodes))
        places.append(Place(list(range(turn * gpus, (turn + 1) * gpus)), *nodes[node]))
    return places


def _nodes(environ: Mapping[str, str]) -> list[tuple[str, str]]:
    command = ["scontrol", "--oneliner", "show", "node", environ["SLURM_JOB_NODELIST"]]
    try:
        listing = subprocess.run(
            command,
            env=environ,
            capture_output=True,
            text=True,
            check=True,
            timeout=_SCONTROL_SECONDS,
        ).stdout
        return [
            (name, str(socket.getaddrinfo(address, None, type=socket.SOCK_STREAM)[0][4][0]))
            for name, address in re.findall(r"^NodeName=(\S+).* NodeAddr=(\S+)", listing, re.M)
        ] or [("", "")]
    except (OSError, subprocess.SubprocessError) as failure:
        raise Error(
            f"cannot find the nodes of this Slurm allocation: {failure}",
            hint=f"check that `{' '.join(command)}` works here; to keep every replica on this "
            "machine, unset SLURM_JOB_NODELIST",
        ) from None
