"""The one way to stop a process together with everything that it started.

A process is started with a mark in its environment. Its descendants inherit the mark, so they are
found even after they have left its process group or lost their parent.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    import psutil

MARK_VARIABLE = "MLCRUN_STEPS"
STOP_GRACE_SECONDS = 4  # between SIGTERM and SIGKILL
_POLL_SECONDS = 0.02
_EXEC_SECONDS = 10
_MOST_LISTINGS = 5


def new_mark() -> str:
    return os.urandom(8).hex()


def mark_variable(mark: str, env: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the variable that adds `mark` to the marks that `env` already carries."""
    return {MARK_VARIABLE: f"{env.get(MARK_VARIABLE, '')} {mark}"}


def stop_processes(mark: str, pid: int = 0, *, tidy_seconds: float = 0) -> None:
    """Stop the marked processes, our child `pid` and their descendants: SIGTERM, then SIGKILL.

    With `tidy_seconds`, `pid` alone is signalled first, and has that long to stop the others in
    its own way. The caller still has to reap `pid`.
    """
    import psutil

    tree = _find_tree(mark, pid)
    signalled: set[psutil.Process] = set()
    kill_at = time.monotonic() + STOP_GRACE_SECONDS
    if tidy_seconds and (leader := next((p for p in tree if p.pid == pid), None)):
        ended = _terminate_and_wait(leader, tidy_seconds)
        kill_at = time.monotonic() + (STOP_GRACE_SECONDS if ended else 0)
    import contextlib
    import signal

    while tree := set(filter(_is_alive, tree | _find_tree(mark, pid))):
        overdue = time.monotonic() - kill_at
        for process in tree if overdue > 0 else tree - signalled:
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL if overdue > 0 else signal.SIGTERM)
        if overdue > 1:
            break  # What survives SIGKILL is stuck in the kernel, or is another user's.
        signalled |= tree
        time.sleep(_POLL_SECONDS)


def _find_tree(mark: str, pid: int) -> set[psutil.Process]:
    import contextlib

    import psutil

    tree = set()
    seen: set[int] = set()
    # A process may start a child and end while the list is read, so list again for newcomers.
    for _ in range(_MOST_LISTINGS):
        newcomers = set(psutil.pids()) - seen
        if not newcomers:
            break
        seen |= newcomers
        for newcomer in newcomers:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(newcomer)
                # Once it has been reaped, `pid` may name a stranger.
                is_our_child = newcomer == pid and process.ppid() == os.getpid()
                if is_our_child or mark in _environment(process).get(MARK_VARIABLE, ""):
                    tree.add(process)
                    tree.update(process.children(recursive=True))
    return {process for process in tree if process.pid != os.getpid()}


def _environment(process: psutil.Process) -> dict[str, str]:
    """Read a process's environment, waiting if it is in the middle of `exec`.

    Linux shows no environment and no command line until the new program has been loaded from disk.
    """
    deadline = time.monotonic() + _EXEC_SECONDS
    while not (environment := process.environ()) and time.monotonic() < deadline:
        # Kernel threads show neither as well, but they have no memory.
        if process.cmdline() or not process.memory_info().vms:
            return process.environ()  # The program may have been loaded since the first reading.
        time.sleep(_POLL_SECONDS)
    return environment


def _terminate_and_wait(process: psutil.Process, seconds: float) -> bool:
    """Send SIGTERM, and return whether the process ended in time."""
    import contextlib

    import psutil

    with contextlib.suppress(psutil.Error):
        process.terminate()
    deadline = time.monotonic() + seconds
    while _is_alive(process) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return not _is_alive(process)


def _is_alive(process: psutil.Process) -> bool:
    import contextlib

    import psutil

    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    # MARK PID TIDY_SECONDS, for a caller whose own Python has no psutil, such as the SSH agent.
    stop_processes(sys.argv[1], int(sys.argv[2]), tidy_seconds=float(sys.argv[3]))
