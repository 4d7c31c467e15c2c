"""Running the trials that a plan has due, here or on Slurm."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.experiment.axes import Config, label
from mlc.experiment.job_array import JobArray
from mlc.experiment.machine import describe_machine
from mlc.experiment.plan import DueTrial, SweepPlan
from mlc.experiment.point import Main, TrialRequest, TrialRunner
from mlc.experiment.setup import SetUp
from mlc.experiment.store import Trial, digest, lock_experiment
from mlc.run.caching.misses import a_few
from mlc.targets.slurm.batch import Job
from mlc.targets.slurm.options import SlurmOptions
from mlc.units import format_duration
from mlc_report.text import printable

if TYPE_CHECKING:
    from mlc.targets.output import Say


class SweepRun:
    def __init__(self, plan: SweepPlan, slurm: SlurmOptions | None, main: Main, say: Say) -> None:
        self._plan = plan
        self._say = say
        self._array = JobArray(plan.experiment.folder, slurm, say) if slurm else None
        self._offline = bool(slurm and slurm.no_internet)
        machine = describe_machine() if plan.sweep.describe_machine else None
        self._runner = TrialRunner(
            plan.home, plan.sweep.timeout, machine, plan.secret_flags, plan.secret_values, main
        )
        self._setup = SetUp(plan, self._runner, say)

    def run(self) -> None:
        plan = self._plan
        with self._opened():
            if self._array:
                self._on_slurm(self._array)
            else:
                self._here()
            plan.check_input_files()
            plan.experiment.save()
        if changed := plan.changed_files():
            self._say(
                f"warning: the {a_few(changed)} changed during the sweep, so the rows measured "
                "before that are `outdated`; run the sweep again to replace them"
            )

    def prefetch(self) -> list[tuple[Config, Trial]]:
        """Build every point's set-up, and return the failures."""
        with self._opened():
            return [(p, failure) for p in self._plan.points if (failure := self._setup.build(p))]

    def slurm_job(self, trials: int) -> Job | None:
        """The job that `run` would submit for this many trials."""
        return self._array.job(trials, self._runner) if self._array and trials else None

    @contextmanager
    def _opened(self) -> Iterator[None]:
        """Lock the experiment, and bring its record up to date."""
        with lock_experiment(self._plan.experiment.folder):
            self._plan.load()
            self._plan.adopt_old_trials()
            self._plan.experiment.save()
            yield

    def _here(self) -> None:
        requests = self._requests_due()
        failures = self._set_up(due.point for due in requests.values())
        for count, (request, due) in enumerate(requests.items(), 1):
            if trial := failures.get(digest(due.point)):
                trial.save(Path(request.folder))
            else:
                trial = self._runner.run(request)
            self._report(f"[{count}/{len(requests)}]", due, trial)

    def _on_slurm(self, array: JobArray) -> None:
        with closing(array.follow_earlier(self._plan.home)) as earlier:
            followed = {request.folder for request, _ in earlier}
        if followed:
            self._plan.check_input_files()
        # What an earlier sweep's job has only just run, well or badly, is not run again now.
        requests = self._requests_due(but=followed)
        if not requests:
            return
        if self._set_up(due.point for due in requests.values()):
            self._say("note: what could not be set up here is left to the nodes")
        with closing(array.run(list(requests), self._runner)) as trials:
            for count, (request, trial) in enumerate(trials, 1):
                self._report(f"[{count}/{len(requests)}]", requests[request], trial)

    def _requests_due(self, but: Container[str] = ()) -> dict[TrialRequest, DueTrial]:
        """Return the trials to run, and say how many they are and why."""
        plan, experiment = self._plan, self._plan.experiment
        every = {plan.trial_request(due, offline=self._offline): due for due in plan.due()}
        requests = {r: due for r, due in every.items() if due.is_outdated or r.folder not in but}
        done = len(plan.points) * experiment.repeat - len(requests)
        kept = f"; {done:,} done already (`--exp_rerun` runs them again)" if done else ""
        self._say(f"{experiment.name}: {len(requests):,} to run{kept}")
        if changed := plan.changed_files():
            self._say(f"note: the {a_few(changed)} changed, so earlier rows are measured again")
        for flag in plan.guessed_secrets if done else ():
            self._say(f"note: `--{flag}` is taken for a secret, so rows stay whatever its value")
        return requests

    def _set_up(self, points: Iterable[Config]) -> dict[str, Trial]:
        """Build the points' dependencies, and return the failures by the digest of the point."""
        if not self._plan.sweep.prefetch:
            return {}
        build = self._setup.build if self._offline else self._setup.build_if_due
        distinct = {digest(point): point for point in points}
        return {key: failure for key, point in distinct.items() if (failure := build(point))}

    def _report(self, progress: str, due: DueTrial, trial: Trial) -> None:
        repeat = f" (run {due.number})" if self._plan.experiment.repeat > 1 else ""
        if trial.status == "done":
            outcome = f"done in {format_duration(trial.seconds or 0)}"
        else:
            outcome = f"{trial.status}: {trial.cause}"
        self._say(printable(f"{progress} {label(due.point)}{repeat}: {outcome}"))
