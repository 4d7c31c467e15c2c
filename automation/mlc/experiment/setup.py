"""Building what the points depend on before any of them is timed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from mlc.errors import Error
from mlc.experiment.axes import Config, label
from mlc.experiment.plan import SweepPlan
from mlc.experiment.point import TrialRunner
from mlc.experiment.store import Trial, digest
from mlc.run.events import UNDECIDED, WOULD_RUN
from mlc.run.frame import Frame
from mlc.run.requests import RequestRunner
from mlc_cache.files import remove_tree

if TYPE_CHECKING:
    from mlc.targets.output import Say


class SetUp:
    def __init__(self, plan: SweepPlan, runner: TrialRunner, say: Say) -> None:
        self._plan = plan
        self._runner = replace(runner, timeout=None, shows_progress=True)
        self._say = say
        self._failures: dict[str, Trial] = {}

    def build_if_due(self, point: Config) -> Trial | None:
        """Build the point's missing cached dependencies, unless that could run a measurement."""
        resolved = self._plan.resolved(point)
        if resolved.cached or not resolved.has_dependencies:
            return None
        steps = self._steps_due(point)
        if not any(step.cached for step in steps) or not all(map(_is_only_set_up, steps)):
            return None
        # An open script sees all of env, so it may fail for one point and not for the next.
        sealed = all(step.script.sealed for step in steps)
        key = digest([(step.node.label, step.inputs) for step in steps] if sealed else point)
        if key not in self._failures and (failure := self.build(point)):
            self._failures[key] = failure
        return self._failures.get(key)

    def build(self, point: Config) -> Trial | None:
        """Prefetch for `point`, and return the failure if there is one."""
        self._say(f"setting up for {label(point)}")
        request = self._plan.set_up_request(point)
        trial = self._runner.attempt(request)
        if trial.status != "done":
            return replace(trial, cause=f"its set-up failed: {trial.cause}", seconds=None)
        remove_tree(request.folder)
        return None

    def _steps_due(self, point: Config) -> list[Frame]:
        try:
            top = RequestRunner(self._plan.flags_of(point)).plan()
        except Error:
            return []  # The point itself will say what is wrong, perhaps only on this machine.
        steps = list(takewhile(lambda step: not step.meta.get("measures"), _steps_below(top)))
        unknown = any(child.status == UNDECIDED for child in top.node.children)
        return [] if unknown and not top.script.sealed else steps


def _steps_below(frame: Frame) -> Iterator[Frame]:
    """List the steps that would run before `frame`'s own. A cached script counts as one step."""
    for child in frame.dep_results:
        if not child.node.after:
            if not child.cached:
                yield from _steps_below(child)
            if child.node.status in (WOULD_RUN, UNDECIDED):
                yield child


def _is_only_set_up(step: Frame) -> bool:
    """Whether a step is safe to run early. An uncached open one may be the measurement."""
    return step.cached or step.script.sealed or "detect" in step.script.tags
