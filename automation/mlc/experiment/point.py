"""One run of one point, in a process of its own."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from mlc import __version__
from mlc.experiment.input_files import InputFiles
from mlc.experiment.outcome import OUTPUT, RESULT, read_outcome, scripts_run
from mlc.experiment.store import Environment, Trial, read_record
from mlc.home import Home
from mlc.process_tree import mark_variable, new_mark, stop_processes
from mlc.run.secrets import filled_in
from mlc.targets.shell_commands import module_command
from mlc_cache.files import remove_tree

_PR_SET_PDEATHSIG = 1
_TIDY_SECONDS = 10  # for a point to stop its own steps

Main = Callable[[list[str]], int]


@dataclass(frozen=True)
class TrialRequest:
    """A trial to run. It holds no secret, so it can be written down for a cluster's nodes."""

    folder: str
    cwd: str
    flags: list[str] = field(compare=False)
    paths: list[str] = field(compare=False, default_factory=list)  # the user's files that it reads
    script: str = ""


@dataclass(frozen=True)
class TrialRunner:
    home: Home
    timeout: float | None = None
    machine: Environment | None = None  # None: record no environment
    secret_flags: list[str] = field(default_factory=list)
    secret_values: dict[str, str] = field(default_factory=dict)  # for the names in a trial's flags
    main: Main | None = None  # `mlc` itself, to call in a fork and so spare Python's start-up
    shows_progress: bool = False  # leaves standard error as it is

    @cached_property
    def _files(self) -> InputFiles:
        return InputFiles(self.home)

    def run(self, request: TrialRequest) -> Trial:
        """Run the trial and store it with its files' fingerprints, unless it is interrupted."""
        before = self._files.of_trial(request.paths, request.script)
        trial = self.attempt(request)
        if trial.status == "done":
            after = self._files.of_trial(request.paths, request.script)
            record = read_record(Path(self.home.root, trial.run, "run.json"))
            trial.inputs = self._files.of_dependencies(scripts_run(record)) | before
            steps = record.get("steps", [])
            trial.inputs |= self._files.of_steps(steps, trial.started or 0, before)
            trial.changed = [name for name in before if after.get(name) != before[name]]
        trial.save(Path(request.folder))
        return trial

    def attempt(self, request: TrialRequest) -> Trial:
        folder = Path(request.folder)
        remove_tree(request.folder)
        folder.mkdir(parents=True)
        for name in (OUTPUT, RESULT):
            (folder / name).touch()
        os.makedirs(request.cwd, exist_ok=True)
        started, clock = time.time(), time.monotonic()
        pid, status, late = self._process(request)
        seconds = round(time.monotonic() - clock, 3)
        trial = read_outcome(self.home, folder, pid, status, self.timeout if late else None)
        trial.started, trial.seconds = started, seconds
        packages = {"mlcrun": __version__, **trial.environment.get("packages", {})}
        trial.environment = self.machine | {"packages": packages} if self.machine else {}
        return trial

    def _process(self, request: TrialRequest) -> tuple[int, int, bool]:
        """Run the trial in a child. Return its id and status, and whether the time ran out."""
        mark = new_mark()
        sys.stdout.flush()
        sys.stderr.flush()
        # A fork of a program that has other threads may inherit their locks, held for ever.
        main = self.main if threading.active_count() == 1 else None
        sweep = os.getpid()
        pid = os.fork()
        if pid == 0:
            self._run_in_child(request, mark_variable(mark), main, sweep)
        status = None
        try:
            status = _wait(pid, self.timeout)
        finally:
            if late := status is None:
                stop_processes(mark, pid, tidy_seconds=_TIDY_SECONDS)
                status = _wait(pid, None)
        if status and not late:
            stop_processes(mark)
        return pid, status or 0, late

    def _run_in_child(
        self, request: TrialRequest, marked: dict[str, str], main: Main | None, sweep: int
    ) -> NoReturn:
        status = 1
        try:
            os.setsid()
            _end_with_parent(sweep)
            os.chdir(request.cwd)
            os.environ.update({**marked, "MLC_REPOS": self.home.root})
            _redirect(request.folder, 2 if self.shows_progress else 3)
            flags = [*filled_in(request.flags, self.secret_values), *self.secret_flags]
            arguments = ["run", "script", *flags, "-j"]
            if main is None:
                os.execv(sys.executable, [*module_command(sys.executable, "mlc"), *arguments])
            status = main(arguments)
        except BaseException:
            traceback.print_exc()
        finally:
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)


def _end_with_parent(parent: int) -> None:
    """Ask Linux to stop this process when the sweep dies, even by `kill -9`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))
    if os.getppid() != parent:  # It died before Linux was asked.
        os._exit(1)


def _redirect(folder: str, streams: int) -> None:
    write = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    files = (
        (os.devnull, os.O_RDONLY),
        (f"{folder}/{RESULT}", write),
        (f"{folder}/{OUTPUT}", write),
    )
    for number, (path, flags) in enumerate(files[:streams]):
        opened = os.open(path, flags, 0o666)
        os.dup2(opened, number)
        if opened > 2:
            os.close(opened)
    # The caller may have replaced these with objects that do not write to the descriptors.
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__


def _wait(pid: int, seconds: float | None) -> int | None:
    """The exit status, negative for a signal, or None when the time is up."""
    started = time.monotonic()
    while True:
        ended, status = os.waitpid(pid, 0 if seconds is None else os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        waited = time.monotonic() - started
        if seconds is not None and waited >= seconds:
            return None
        time.sleep(min(0.001 + waited / 50, 0.1))
