"""Parsing axes, and expanding them into points, less the excluded ones."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from mlc.errors import UsageError, did_you_mean

MAX_POINTS = 100_000
MAX_DEPTH = 8

Axes = dict[str, list[str]]
Config = dict[str, str]

_RANGE = re.compile(r"(-?[0-9]{1,18}):(-?[0-9]{1,18})(?::(-?[0-9]{1,18}))?")
_MEANT_AS_RANGE = re.compile(r"-?[0-9.]+:[-0-9.:]*")


def flatten(mapping: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested keys into dotted names, as in `env.KEY`."""
    if prefix.count(".") > MAX_DEPTH:
        raise UsageError(f"`{prefix[:-1]}` is nested more than {MAX_DEPTH} deep")
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        name = f"{prefix}{key}"
        if isinstance(value, Mapping) and value:
            more = flatten(value, f"{name}.")
        else:
            more = {name if "." in name else name.replace("-", "_"): value}
        for twice in more.keys() & flat.keys():
            raise UsageError(f"`{twice}` is given twice, in two spellings", hint="remove one")
        flat |= more
    return flat


def parse_axes(given: Mapping[Any, Any]) -> Axes:
    return {name: parse_values(name, value) for name, value in flatten(given).items()}


def parse_values(name: str, given: object) -> list[str]:
    """Read a list as it is, `A:B[:STEP]` as an inclusive range, and other text as one value."""
    if isinstance(given, list):
        values = [_text(name, item) for item in given if item != ""]
    elif given is True or given in ("", None):
        values = []
    else:
        text = _text(name, given)
        values = _range(name, text) if _MEANT_AS_RANGE.fullmatch(text) else [text]
    if not values:
        raise UsageError(
            f"the axis `{name}` has no values",
            hint=f"write `--exp.{name},=a,b` for a list or `--exp.{name}=1:8:2` for a range",
        )
    return list(dict.fromkeys(values))


def _text(name: str, value: object) -> str:
    if not isinstance(value, (str, int, float)):
        raise UsageError(
            f"a value of the axis `{name}` is not text or a number",
            hint=f"write the values as one flat list: `{name}: [a, b]`",
        )
    return str(value)


def _range(name: str, text: str) -> list[str]:
    match = _RANGE.fullmatch(text)
    if not match:
        raise UsageError(
            f"`{text}` in the axis `{name}` is not a range of whole numbers",
            hint=f"write FIRST:LAST or FIRST:LAST:STEP, or list the values: `--exp.{name},=a,b`",
        )
    first, last, step = (int(number or 1) for number in match.groups())
    if step == 0 or (last - first) * step < 0:
        raise UsageError(
            f"the range `{text}` of the axis `{name}` never gets from {first} to {last}",
            hint="use a positive step to count up and a negative one to count down",
        )
    numbers = range(first, last + (1 if step > 0 else -1), step)
    _check_size(len(numbers))
    return [str(number) for number in numbers]


def _check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise UsageError(
            f"the sweep has {points:,} points, and the limit is {MAX_POINTS:,}",
            hint="use fewer values or a larger step",
        )


def expand(axes: Axes, exclusions: Sequence[Axes] = ()) -> list[Config]:
    """Every point that no exclusion matches. The last axis varies fastest."""
    _check_size(math.prod(map(len, axes.values())))
    every = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    points = [point for point in every if not any(_matches(rule, point) for rule in exclusions)]
    if not points:
        raise UsageError("the exclusions leave no point to run", hint="remove or narrow one")
    return points


def _matches(rule: Axes, point: Config) -> bool:
    return all(point[name] in values for name, values in rule.items())


def check_exclusion(rule: Axes, axes: Axes, also_known: Axes) -> None:
    """Refuse a rule that can match nothing, since it is surely mistyped."""
    for name, values in rule.items():
        if name not in axes:
            raise UsageError(
                f"an exclusion names `{name}`, which is not an axis",
                hint=did_you_mean(name, axes) or f"the axes are {', '.join(axes) or 'none'}",
            )
        known = [*axes[name], *also_known.get(name, [])]
        if not set(values) & set(known):
            raise UsageError(
                f"an exclusion names `{name}: {values[0]}`, a value that the axis lacks",
                hint=did_you_mean(values[0], known) or "correct or remove that exclusion",
            )


def label(config: Config) -> str:
    return " ".join(f"{name}={value}" for name, value in config.items()) or "(no axes)"
