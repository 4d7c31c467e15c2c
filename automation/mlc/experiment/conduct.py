"""Running the trials that a plan has due, here or on Slurm."""

from __future__ import annotations

from collections.abc import Container, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.experiment.axes import Config, label
from mlc.experiment.job_array import Array
from mlc.experiment.machine import describe_machine
from mlc.experiment.plan import Due, Plan
from mlc.experiment.point import Main, Order, Runner
from mlc.experiment.setup import SetUp
from mlc.experiment.store import Trial, claimed, digest
from mlc.experiment.table import printable
from mlc.targets.slurm.batch import Job
from mlc.targets.slurm.options import SlurmOptions
from mlc.units import format_duration

if TYPE_CHECKING:
    from mlc.targets.output import Say


class Conductor:
    def __init__(self, plan: Plan, slurm: SlurmOptions | None, main: Main, say: Say) -> None:
        self._plan = plan
        self._say = say
        self._array = Array(plan.experiment.folder, slurm, say) if slurm else None
        self._offline = bool(slurm and slurm.no_internet)
        machine = describe_machine() if plan.sweep.describe_machine else None
        self._runner = Runner(plan.home, plan.sweep.timeout, machine, plan.secret_flags, main)
        self._setup = SetUp(plan, self._runner, say)

    def run(self) -> None:
        with claimed(self._plan.experiment.folder):
            self._plan.reload()
            self._plan.experiment.save()
            if self._array:
                self._on_slurm(self._array)
            else:
                self._here()

    def prefetch(self) -> list[tuple[Config, Trial]]:
        """Build every point's set-up, and give the failures."""
        with claimed(self._plan.experiment.folder):
            self._plan.reload()
            self._plan.experiment.save()
            return [(p, failure) for p in self._plan.points if (failure := self._setup.build(p))]

    def slurm_job(self) -> Job | None:
        """The job that `run` would submit."""
        orders = list(self._orders(self._plan.due()))
        return self._array.job(orders, self._runner) if self._array and orders else None

    def _here(self) -> None:
        due = self._announced_due()
        failures = self._set_up(point for point, _ in due)
        for count, (order, (point, number)) in enumerate(self._orders(due).items(), 1):
            if trial := failures.get(digest(point)):
                trial.save(Path(order.folder))
            else:
                trial = self._runner.run(order)
            self._report(f"[{count}/{len(due)}]", point, number, trial)

    def _on_slurm(self, array: Array) -> None:
        with closing(array.follow_earlier(self._plan.home)) as earlier:
            followed = {order.folder for order, _ in earlier}
        # What an earlier sweep's job has only just run, well or badly, is not run again now.
        orders = self._orders(self._announced_due(but=followed))
        if not orders:
            return
        if self._set_up(point for point, _ in orders.values()):
            self._say("note: what could not be set up here is left to the nodes")
        with closing(array.run(list(orders), self._runner)) as trials:
            for count, (order, trial) in enumerate(trials, 1):
                self._report(f"[{count}/{len(orders)}]", *orders[order], trial)

    def _announced_due(self, but: Container[str] = ()) -> list[Due]:
        plan, experiment = self._plan, self._plan.experiment
        due = [item for item in plan.due() if str(experiment.trial_folder(*item)) not in but]
        done = len(plan.points) * experiment.repeat - len(due)
        kept = f"; {done:,} done already (`--exp_rerun` runs them again)" if done else ""
        self._say(f"{experiment.name}: {len(due):,} to run{kept}")
        return due

    def _orders(self, due: list[Due]) -> dict[Order, Due]:
        more = {"offline": True} if self._offline else {}
        return {self._plan.order(*item, more): item for item in due}

    def _set_up(self, points: Iterable[Config]) -> dict[str, Trial]:
        """The failures, by the digest of the point."""
        if not self._plan.sweep.prefetch:
            return {}
        build = self._setup.build if self._offline else self._setup.build_if_due
        distinct = {digest(point): point for point in points}
        return {key: failure for key, point in distinct.items() if (failure := build(point))}

    def _report(self, progress: str, point: Config, number: int, trial: Trial) -> None:
        repeat = f" (run {number})" if self._plan.experiment.repeat > 1 else ""
        if trial.status == "done":
            outcome = f"done in {format_duration(trial.seconds or 0)}"
        else:
            outcome = f"{trial.status}: {trial.cause}"
        self._say(printable(f"{progress} {label(point)}{repeat}: {outcome}"))
