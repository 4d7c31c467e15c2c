"""Ending a run together with everything that it started.

Steps live in process groups of their own and may outlive their parent, so a run is given a mark
in its environment, which its orphans still carry.
"""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 10.0


def new_mark() -> str:
    """The name of a variable to set for one run. Names differ, so nested runs keep every mark."""
    return f"MLCRUN_MARK_{os.urandom(8).hex().upper()}"


def stop(pid: int, mark: str, grace: float = GRACE_SECONDS) -> None:
    """Ask a run to end, give it `grace` seconds to tidy up, then kill whatever is left."""
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        family = [leader, *leader.children(recursive=True)]
        leader.terminate()
        deadline = time.monotonic() + grace
        while leader.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.02)
    _kill(family)
    kill_orphans(mark)


def kill_orphans(mark: str) -> None:
    _kill([p for p in psutil.process_iter(["environ"]) if mark in (p.info["environ"] or {})])


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    # For the far side of an SSH connection, whose own Python has no psutil: MARK [PID GRACE].
    if sys.argv[2:]:
        stop(int(sys.argv[2]), sys.argv[1], float(sys.argv[3]))
    else:
        kill_orphans(sys.argv[1])
