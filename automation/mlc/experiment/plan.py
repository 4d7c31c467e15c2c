"""A sweep set against the home: its experiment, and the trials that are still to run."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mlc.errors import UsageError, nearest
from mlc.experiment.axes import Config, flatten
from mlc.experiment.point import Order
from mlc.experiment.store import Experiment, digest, experiments_folder
from mlc.experiment.sweep import VARIATIONS, Sweep
from mlc.home import Home
from mlc.resolve.flags import to_flags
from mlc.resolve.tags import parse_tags
from mlc.targets.resolved_request import ResolvedRequest

if TYPE_CHECKING:
    from mlc.targets.output import Say

# These change how a run goes about its work, not what it measures.
_NOT_IDENTITY = {"quiet", "verbose", "v", "silent", "s", "offline", "jobs", "time", "space"}
_NOT_FOR_SWEEPS = {
    "lock": "each point's run record has a lock of its own",
    "shell": "run that one point with `mlcr`",
    "pause": "run that one point with `mlcr`",
}
_FOR_THE_WHOLE_SWEEP = re.compile(r"dry_run|prefetch|lock|shell|pause|(exp|slurm|remote)_.*")


Due = tuple[Config, int]  # a point, and which of its repeats


class Plan:
    """Checks every point's request, so that a mistake shows before anything runs."""

    def __init__(self, sweep: Sweep, home: Home, say: Say, place: str = "") -> None:
        self.sweep = sweep
        self.home = home
        self.points = sweep.points()
        # The script can differ between points: a built-in one yields values it lacks to a repo's.
        self._subjects: dict[str, ResolvedRequest] = {}
        alike: dict[tuple[str, ...], ResolvedRequest] = {}
        remarks: list[str] = []  # held back, since one may be about a flag that is then refused
        for point in self.points:
            subject = ResolvedRequest(sweep.request_for(point), remarks.append)
            self._subjects[digest(point)] = alike.setdefault(subject.kind, subject)
        for name in sweep.axes:
            _check_spelling(name, list(alike.values()))
        first = self.subject(self.points[0])
        self.script, self.inputs = first.script, first.inputs
        self._check_flags()
        for remark in dict.fromkeys(remarks):
            say(remark)
        self._flags, self.secret_flags = self.inputs.split_secrets(to_flags(sweep.request))
        self.experiment = self._new_experiment([*sweep.labels, *filter(None, [place])])
        self.reload()

    def subject(self, point: Config) -> ResolvedRequest:
        return self._subjects[digest(point)]

    def _check_flags(self) -> None:
        for name in self.sweep.axes:
            self._check_axis(name)
        for name, hint in _NOT_FOR_SWEEPS.items():
            if name in self.sweep.request and not self.inputs.accepts(name):
                raise UsageError(f"a sweep takes no `--{name}`", hint=hint)

    def _check_axis(self, name: str) -> None:
        """A row must not carry a value that its run did not get."""
        if self.inputs.is_secret(name):
            raise UsageError(
                f"`{name}` is a secret, and an axis's values are written into every report",
                hint=f"give it as `--{name}=…`",
            )
        if _FOR_THE_WHOLE_SWEEP.fullmatch(name) and not self.inputs.accepts(name):
            raise UsageError(
                f"`{name}` cannot differ between points, so it is no axis",
                hint="run a sweep for each value, and tell them apart with `--exp_tags`",
            )
        for other in (*flatten(self.sweep.request), *self.sweep.axes):
            if other != name and self.inputs.meaning(other) == self.inputs.meaning(name):
                raise UsageError(
                    f"the axis `{name}` and `{other}` set the same input",
                    hint="leave one of them out",
                )

    def _new_experiment(self, labels: list[str]) -> Experiment:
        """Equal requests share an experiment, whatever values their axes have."""
        variations = parse_tags(self.sweep.request.get("tags"))
        fixed = {
            name: value
            for name, value in flatten(self.inputs.relocated(self.sweep.request, _absolute)).items()
            if name != "tags" and name not in _NOT_IDENTITY and not self.inputs.is_secret(name)
        }
        parts = (variations.variations, variations.excluded, self.sweep.axes, labels)
        uid = digest([self.script.uid, fixed, *map(sorted, parts)])
        tags = [*self.script.tags, *(f"_{name}" for name in variations.variations), *labels]
        folder = experiments_folder(self.home) / f"{self.script.alias.replace('/', '_')}_{uid[:8]}"
        return Experiment(folder, uid, self.script.alias, list(dict.fromkeys(tags)), labels=labels)

    def reload(self) -> None:
        """Take in what earlier sweeps have stored."""
        experiment = Experiment.load(self.experiment.folder) or self.experiment
        experiment.include(self.sweep.axes, self.points)
        experiment.request = self._flags
        experiment.repeat = self.sweep.repeat or experiment.repeat
        experiment.updated = time.time()
        self.experiment = experiment

    def due(self) -> list[Due]:
        """Each point once before any twice, so that a drifting machine treats all alike."""
        stored = [(point, self.experiment.trials(point)) for point in self.points]
        return [
            (point, index + 1)
            for index in range(self.experiment.repeat)
            for point, trials in stored
            if self.sweep.rerun or not (trial := trials[index]) or trial.status != "done"
        ]

    def order(self, point: Config, number: int, more: Mapping[str, Any]) -> Order:
        folder = self.experiment.trial_folder(point, number)
        request, subject = self.sweep.request_for(point), self.subject(point)
        inputs, sealed = subject.inputs, subject.script.sealed
        # An open script writes where it runs, so each trial gets a folder of its own.
        cwd = os.getcwd() if sealed else str(folder / "work")
        if not sealed:
            request = inputs.relocated(request, _absolute)
        # A script that keeps its results would show them again, and points would replace them.
        own = {"rerun": True, "results_dir": str(folder / "results")}
        request = (
            {name: v for name, v in own.items() if inputs.accepts(name)} | request | dict(more)
        )
        if subject.cached and number and (number > 1 or self.sweep.rerun):
            request["renew"] = True
        return Order(str(folder), cwd, inputs.split_secrets(to_flags(request))[0])


def _check_spelling(axis: str, subjects: list[ResolvedRequest]) -> None:
    """An open script only warns of an unknown flag, and every point would then be the same."""
    flag, dot, rest = axis.partition(".")
    alias = subjects[0].script.alias
    if all(flag in subject.unknown_flags for subject in subjects):
        known = [VARIATIONS, *(name for s in subjects for name in s.unknown_flags[flag])]
        if near := nearest(flag, known):
            raise UsageError(
                f"`{alias}` has no flag `--{flag}`, so that axis would change nothing",
                hint=f"did you mean {' or '.join(f'`--exp.{name}{dot}{rest}`' for name in near)}?",
            )


def _absolute(path: str, _: bool) -> str:
    return os.path.abspath(os.path.expanduser(path))
