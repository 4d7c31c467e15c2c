"""Refusing a sweep's mistakes before anything runs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mlc.errors import UsageError, nearest
from mlc.experiment.axes import Axes, Config, flatten
from mlc.experiment.sweep import VARIATIONS, Sweep

if TYPE_CHECKING:
    from mlc.targets.inputs import Inputs
    from mlc.targets.resolved_request import ResolvedRequest

_SAMPLE_SIZE = 200
_VALUES_AT_EACH_END = 50
_NOT_FOR_SWEEPS = {
    "lock": "each point's run record has a lock of its own",
    "shell": "run that one point with `mlcr`",
    "pause": "run that one point with `mlcr`",
}
_FOR_THE_WHOLE_SWEEP = re.compile(r"dry_run|prefetch|lock|shell|pause|(exp|slurm|remote)_.*")


def sample_points(axes: Axes, points: list[Config]) -> list[Config]:
    """Choose the points to check: all if they are few, else each axis's first and last values."""
    if len(points) <= _SAMPLE_SIZE:
        return points
    unseen = {
        (name, value)
        for name, values in axes.items()
        for value in (*values[:_VALUES_AT_EACH_END], *values[-_VALUES_AT_EACH_END:])
    }
    sample: list[Config] = []
    for point in points:
        if not sample or not unseen.isdisjoint(point.items()):
            unseen.difference_update(point.items())
            sample.append(point)
    return sample


def check_sweep(sweep: Sweep, requests: list[ResolvedRequest]) -> None:
    """Check a sweep's axes and flags. `requests` has one for each script and set of variations."""
    inputs = requests[0].inputs
    for name in sweep.axes:
        _check_spelling(name, requests)
        _check_axis(name, sweep, inputs)
    for name, hint in _NOT_FOR_SWEEPS.items():
        if name in sweep.request and not inputs.accepts(name):
            raise UsageError(f"a sweep takes no `--{name}`", hint=hint)


def _check_axis(name: str, sweep: Sweep, inputs: Inputs) -> None:
    """Refuse an axis whose values could not be shown, or would not reach the runs."""
    if inputs.is_secret(name):
        raise UsageError(
            f"`{name}` is a secret, and an axis's values are written into every report",
            hint=f"give it as `--{name}=…`",
        )
    if _FOR_THE_WHOLE_SWEEP.fullmatch(name) and not inputs.accepts(name):
        raise UsageError(
            f"`{name}` cannot differ between points, so it is no axis",
            hint="run a sweep for each value, and tell them apart with `--exp_tags`",
        )
    for other in (*flatten(sweep.request), *sweep.axes):
        if other != name and inputs.meaning(other) == inputs.meaning(name):
            raise UsageError(
                f"the axis `{name}` and `{other}` set the same input", hint="leave one of them out"
            )


def _check_spelling(axis: str, requests: list[ResolvedRequest]) -> None:
    """Refuse a misspelt axis. An open script only warns, and all points would be the same."""
    flag, dot, rest = axis.partition(".")
    alias = requests[0].script.alias
    if all(flag in request.unknown_flags for request in requests):
        known = [VARIATIONS, *(name for r in requests for name in r.unknown_flags[flag])]
        if near := nearest(flag, known):
            raise UsageError(
                f"`{alias}` has no flag `--{flag}`, so that axis would change nothing",
                hint=f"did you mean {' or '.join(f'`--exp.{name}{dot}{rest}`' for name in near)}?",
            )
