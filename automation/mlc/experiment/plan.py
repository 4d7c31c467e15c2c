"""What a sweep has to do in this home: its experiment, and the trials that are still to run."""

from __future__ import annotations

import os
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlc.experiment.axes import Config, flatten
from mlc.experiment.checks import check_sweep, sample_points
from mlc.experiment.input_files import InputFiles, names_a_users_file, paths_read, script_name
from mlc.experiment.point import TrialRequest
from mlc.experiment.store import Experiment, Trial, digest, experiments_folder
from mlc.experiment.sweep import VARIATIONS, Sweep
from mlc.home import Home
from mlc.resolve.flags import to_flags
from mlc.resolve.secret_names import CREDENTIAL, UNCLEAR
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import split_commas
from mlc.run.secrets import Secrets
from mlc.targets.resolved_request import ResolvedRequest

if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.targets.output import Say

# These change how a run goes about its work, not what it measures.
_NOT_IDENTITY = {"quiet", "verbose", "v", "silent", "s", "offline", "jobs", "time", "space"}


class DueTrial(NamedTuple):
    point: Config
    number: int  # which of the point's repeats, from 1
    is_outdated: bool = False  # it was done, on files that have changed since


class SweepPlan:
    """A sweep's points, with their flags checked. A large dry run checks only a sample."""

    def __init__(self, sweep: Sweep, home: Home, say: Say, *, dry: bool = False) -> None:
        self.home = home
        self._say = say
        self._warned: set[str] = set()
        self._secrets = Secrets()
        self._secrets.learn_environment({**os.environ, "flags": sweep.request, "axes": sweep.axes})
        self._secrets.learn_assignments({"flags": sweep.request, "axes": sweep.axes})
        # All that is stored or shown comes from this copy, which has names in place of secrets.
        request, axes, exclusions = self._secrets.to_references(
            [sweep.request, sweep.axes, sweep.exclusions]
        )
        self.sweep = replace(sweep, request=request, axes=axes, exclusions=exclusions)
        self.points = self.sweep.points()
        # The script can differ between points: a built-in one yields values it lacks to a repo's.
        self._resolved: dict[str, ResolvedRequest] = {}
        self._distinct: dict[tuple[str, ...], ResolvedRequest] = {}
        self._remarks: list[str] = []  # held back, since one may be about a refused flag
        checked = sample_points(axes, self.points) if dry else self.points
        first, *_ = map(self.resolved, checked)
        check_sweep(sweep, list(self._distinct.values()))
        if len(checked) < len(self.points):
            say(f"note: a dry run checks the flags of {len(checked):,} points; a run checks all")
        for remark in dict.fromkeys(self._remarks):
            say(remark)
        self.script, self.inputs = first.script, first.inputs
        self.secret_flags = list(filter(self.inputs.is_secret_flag, to_flags(sweep.request)))
        self.experiment = self._new_experiment(sweep)
        self._trials: list[list[Trial | None]] = []  # those stored, for each point

    @property
    def secret_values(self) -> dict[str, str]:
        """Return the value of each secret that the points' flags refer to."""
        return self._secrets.values_for([self.sweep.request, self.sweep.axes])

    @property
    def guessed_secrets(self) -> list[str]:
        """List the flags left out of the experiment's identity because they look like secrets."""
        names = flatten(self.sweep.request)
        return [name for name in names if self.inputs.secret_kind(name) == CREDENTIAL]

    def flags_of(self, point: Config) -> Data:
        """The point's request, secrets included."""
        return dict(self._secrets.from_references(self.sweep.request_for(point)))

    def resolved(self, point: Config) -> ResolvedRequest:
        if (key := digest(point)) not in self._resolved:
            request = ResolvedRequest(self.flags_of(point), self._remarks.append)
            self._resolved[key] = self._distinct.setdefault(request.kind, request)
        return self._resolved[key]

    def _new_experiment(self, sweep: Sweep) -> Experiment:
        """Name the experiment by its fixed flags and its axes' names, but not their values."""
        flags = flatten(self.inputs.relocated(sweep.request, _absolute))
        fixed = {
            name: value
            for name, value in flags.items()
            if name not in ("tags", *_NOT_IDENTITY)
            and self.inputs.secret_kind(name) in ("", UNCLEAR)
        }
        selector, labels = parse_tags(sweep.request.get("tags")), sweep.labels
        parts = (selector.variations, selector.excluded, sweep.axes, labels)
        uid = digest([self.script.uid, fixed, *map(sorted, parts)])
        tags = [*self.script.tags, *(f"_{name}" for name in selector.variations), *labels]
        tags, labels = self._secrets.to_references([list(dict.fromkeys(tags)), labels])
        folder = experiments_folder(self.home) / f"{self.script.alias.replace('/', '_')}_{uid[:8]}"
        return Experiment(folder, uid, self.script.alias, tags, labels=labels)

    def load(self) -> None:
        """Read what earlier sweeps have stored, and see which of their files have changed."""
        experiment = self.experiment = Experiment.load(self.experiment.folder) or self.experiment
        experiment.include(self.sweep.axes, self.points)
        experiment.request = self._public_flags(self.sweep.request)
        experiment.repeat = self.sweep.repeat or experiment.repeat
        experiment.updated = time.time()
        self.check_input_files()

    def check_input_files(self) -> None:
        """Give the experiment the present fingerprint of every file that these points read."""
        experiment, files = self.experiment, InputFiles(self.home)
        self._trials = experiment.trials_of(self.points)
        done = [t for trials in self._trials for t in trials if t and t.status == "done"]
        read = Counter(name for trial in done for name in trial.inputs)
        changed = Counter(name for trial in done for name in trial.changed)
        written = {name for name, times in changed.items() if times == read[name] > 1}
        present = files.of_trial(*self._files_of(self.points[0]))
        present |= files.present(read.keys() - present.keys() - written)
        experiment.inputs = {
            name: now for name, now in (experiment.inputs | present).items() if name not in written
        }
        for name in sorted(written - self._warned):
            self._warned.add(name)
            self._say(
                f"warning: the {name} changed during every run, so it is taken for an output "
                "and not watched; after you edit it, add `--exp_rerun`"
            )

    def adopt_old_trials(self) -> None:
        """Watch the files of the trials that mlcrun 0.1.0 stored, from their present state on."""
        files, has_users_files = InputFiles(self.home), False
        for point, trials in zip(self.points, self._trials, strict=True):
            for number, trial in enumerate(trials, 1):
                if trial and trial.status == "done" and not trial.inputs:
                    trial.inputs = files.of_trial(*self._files_of(point))
                    trial.save(self.experiment.trial_folder(point, number))
                    has_users_files |= names_a_users_file(trial.inputs)
        if has_users_files and not self.sweep.rerun:
            self._say(
                "warning: the rows of an earlier mlcrun do not record their input files; "
                "if those have changed since, add `--exp_rerun`"
            )

    def changed_files(self) -> list[str]:
        """The names of the files that make some stored trial of these points outdated."""
        trials = (trial for trials in self._trials for trial in trials if trial)
        return sorted({name for t in trials for name in t.changed_since(self.experiment.inputs)})

    def due(self) -> list[DueTrial]:
        """List the trials to run: each point once before any twice, in case the machine drifts."""
        due = []
        for index in range(self.experiment.repeat):
            for point, trials in zip(self.points, self._trials, strict=True):
                trial = trials[index]
                is_outdated = bool(trial and trial.changed_since(self.experiment.inputs))
                if self.sweep.rerun or is_outdated or not trial or trial.status != "done":
                    due.append(DueTrial(point, index + 1, is_outdated))
        return due

    def trial_request(self, due: DueTrial, *, offline: bool) -> TrialRequest:
        is_repeat = due.number > 1 or due.is_outdated or self.sweep.rerun
        switches = {"offline": offline, "renew": is_repeat and self.resolved(due.point).cached}
        folder = self.experiment.trial_folder(due.point, due.number)
        return self._request(due.point, folder, [name for name, on in switches.items() if on])

    def set_up_request(self, point: Config) -> TrialRequest:
        return self._request(point, self.experiment.trial_folder(point, 0), ["prefetch"])

    def _request(self, point: Config, folder: Path, switches: list[str]) -> TrialRequest:
        flags, resolved = self.sweep.request_for(point), self.resolved(point)
        inputs, sealed = resolved.inputs, resolved.script.sealed
        # An open script writes where it runs, so each trial gets a folder of its own.
        cwd = os.getcwd() if sealed else str(folder / "work")
        if not sealed:
            flags = inputs.relocated(flags, _absolute)
        # A script that keeps its results would show them again, and points would replace them.
        own = {"rerun": True, "results_dir": str(folder / "results")}
        flags = {name: value for name, value in own.items() if inputs.accepts(name)} | flags
        public = self._public_flags(flags | dict.fromkeys(switches, True))
        return TrialRequest(str(folder), cwd, public, *self._files_of(point))

    def _public_flags(self, flags: Data) -> list[str]:
        return [flag for flag in to_flags(flags) if not self.inputs.is_secret_flag(flag)]

    def _files_of(self, point: Config) -> tuple[list[str], str]:
        """The paths that a point reads, and its script's name. An axis's paths stay as typed."""
        resolved = self.resolved(point)
        inputs, script = resolved.inputs, resolved.script
        paths = list(resolved.default_paths)
        for flag, value in flatten(self.sweep.request).items():
            paths += map(os.path.abspath, paths_read(inputs, flag, value))
        for flag, text in point.items():
            if flag == VARIATIONS:
                flag, text = "tags", ",".join(f"_{n.lstrip('_')}" for n in split_commas(text))
            paths += paths_read(inputs, flag, text)
        return list(dict.fromkeys(paths)), script_name(script.repo.alias, script.alias)


def _absolute(path: str, _is_written: bool) -> str:
    return os.path.abspath(os.path.expanduser(path))
