"""Starts mlcrun's harness as a subprocess, in the benchmark's Python, to run one job."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import job
from mlc_mlperf.harness.workload import SECRET_PREFIX
from mlc_mlperf.runner.system_under_test import Reporter


class ScriptStep(Reporter, Protocol):
    """The part of a script's step that the runner uses."""

    @property
    def work_dir(self) -> Path: ...
    def stage(self, package: str, /) -> Path: ...
    def progress(
        self, label: str, total: int | None, /, unit: str
    ) -> AbstractContextManager[Any]: ...
    def run(
        self,
        argv: list[str],
        /,
        *,
        env: dict[str, str | None],
        cwd: Path,
        on_line: Callable[[str], None],
    ) -> Any: ...


class OutOfGpuMemory(MlperfError):
    def __init__(self, outcome: job.Outcome) -> None:
        super().__init__(outcome.error, hint=outcome.hint, details=outcome.details)
        self.batch_size = outcome.batch_size


def environment(step: ScriptStep, users_python: bool, loadgen: str = "") -> dict[str, str | None]:
    """Return the variables that let another Python import this package and LoadGen.

    A user's own Python also keeps the caller's PYTHONPATH, which it may depend on.
    """
    inherited = os.environ.get("PYTHONPATH", "") if users_python else ""
    folders = [str(step.stage("mlc_mlperf")), loadgen, inherited]
    env: dict[str, str | None] = {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
    if not users_python:
        env["PYTHONDONTWRITEBYTECODE"] = None  # otherwise each process recompiles the framework
    return env


@dataclass(frozen=True)
class HarnessProcess:
    step: ScriptStep
    python: str
    loadgen: str = ""  # a folder for PYTHONPATH
    users_python: bool = False
    # Keyed by the name of a plug-in's flag.
    secrets: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)  # such as those that choose cards
    _noted: set[str] = field(default_factory=set, compare=False)  # notes already shown

    def run(self, work: job.Job, label: str, console: Path | None = None) -> job.Outcome:
        """Run a job and return its outcome. The harness's output is appended to `console`."""
        path = self.step.work_dir / "job.json"
        job.write_job(work, path)
        try:
            self.module(job.MODULE, [str(path)], label, console)
        except Exception:
            outcome = job.read_outcome(path)
            if outcome and outcome.out_of_gpu_memory:
                raise OutOfGpuMemory(outcome) from None
            if outcome and outcome.hint:
                raise MlperfError(
                    outcome.error, hint=outcome.hint, details=outcome.details
                ) from None
            raise  # the engine diagnoses the cause from the log
        outcome = job.read_outcome(path)
        if outcome is None:
            raise MlperfError(
                "the harness ended without a result", hint=f"check that `{self.python}` is Python"
            )
        return outcome

    def module(self, name: str, args: list[str], label: str, console: Path | None = None) -> None:
        """Run `python -m NAME`, and pass its progress and notes on to the user."""
        env = environment(self.step, self.users_python, self.loadgen)
        env |= self.variables
        env |= {SECRET_PREFIX + flag.upper(): value for flag, value in self.secrets.items()}
        with ExitStack() as stack:
            bar = stack.enter_context(self.step.progress(label, None, unit="samples"))
            copy = stack.enter_context(console.open("a", encoding="utf-8")) if console else None

            def on_line(line: str) -> None:
                event = job.parse_event(line)
                if event is None:
                    if copy:
                        copy.write(line.rstrip("\n") + "\n")
                elif not event.note:
                    bar.update(event.done, event.total or None)
                elif event.note not in self._noted:
                    self._noted.add(event.note)
                    self.step.note(event.note)

            argv = [self.python, "-m", name, *args]
            self.step.run(argv, env=env, cwd=self.step.work_dir, on_line=on_line)
