"""Ending an `mlc` together with everything that it started.

It carries a mark as a step does, so its orphans are found as a step's are.
"""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

import psutil

from mlc.run.processes.process import MARK_VARIABLE, stop_processes

GRACE_SECONDS = 10.0


def new_mark() -> tuple[str, dict[str, str]]:
    """A mark for one run, and the variable that adds it to those which this process carries."""
    mark = os.urandom(8).hex()
    return mark, {MARK_VARIABLE: f"{os.environ.get(MARK_VARIABLE, '')} {mark}"}


def stop(pid: int, mark: str, grace: float = GRACE_SECONDS) -> None:
    """Ask a run to end, give it `grace` seconds to tidy up, then end whatever is left."""
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        family = [leader, *leader.children(recursive=True)]
        leader.terminate()
        deadline = time.monotonic() + grace
        while leader.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.02)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    stop_processes(mark)


if __name__ == "__main__":
    # For the far side of an SSH connection, whose own Python has no psutil: MARK [PID GRACE].
    if sys.argv[2:]:
        stop(int(sys.argv[2]), sys.argv[1], float(sys.argv[3]))
    else:
        stop_processes(sys.argv[1])
