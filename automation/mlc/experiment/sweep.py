"""What the user asked to sweep, from the `--exp*` flags and a sweep file."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mlc import target_table
from mlc.errors import UsageError, did_you_mean
from mlc.experiment.axes import Axes, Config, check_exclusion, expand, flatten, parse_axes
from mlc.resolve.flags import parse_flags, to_flags
from mlc.resolve.values import as_list, split_commas
from mlc.targets.flags import Family, Flags
from mlc.units import parse_duration

VARIATIONS = "variations"  # the axis whose values are added to the tags
MAX_REPEAT = 1000

AXIS = {
    "--exp.KEY=A:B[:STEP]": "An axis: the flag KEY from A to B, or a list with `--exp.KEY,=A,B`"
}
SWEEP = Family(
    target_table.SWEEP.prefix,
    {
        "file=PATH": "Read the request and its axes from a file",
        "repeat=N": "Run each point this often",
        "timeout=TIME": "Stop a run after this long, such as `90s` or `2h`",
        "rerun": "Run finished points again",
        "tags=TAGS": "Label the experiment",
        "csv=PATH": "At the end, write the rows as CSV",
        "html=PATH": "At the end, write the rows as a page with charts",
        "prefetch=yes|no": "`no` leaves the set-up to the first point that needs it",
        "skip_state_save": "Record nothing about the machine",
    },
    hint="`mlce --help` lists them, and an axis has a dot: `--exp.NAME`",
)
USAGE = AXIS | SWEEP.usage
_FILE_KEYS = ("format", "tags", "inputs", "axes", "exclude", "repeat", "timeout")
_FILE_ENDINGS = (".yaml", ".yml", ".json")


@dataclass
class Sweep:
    request: dict[str, Any]  # what every point has
    axes: Axes
    exclusions: list[Axes] = field(default_factory=list)
    repeat: int = 0  # 0: as often as last time, or once
    timeout: float | None = None
    labels: list[str] = field(default_factory=list)
    rerun: bool = False
    prefetch: bool = True
    describe_machine: bool = True
    csv: str = ""
    html: str = ""
    notes: list[str] = field(default_factory=list)

    def points(self) -> list[Config]:
        return expand(self.axes, self.exclusions)

    def request_for(self, config: Config) -> dict[str, Any]:
        flags = [f"--{name}={value}" for name, value in config.items() if name != VARIATIONS]
        _, request = parse_flags([*to_flags(self.request), *flags])
        names = [name.removeprefix("_") for name in split_commas(config.get(VARIATIONS))]
        request["tags"] = ",".join([*split_commas(request.get("tags")), *(f"_{n}" for n in names)])
        return request


def read_sweep(given: dict[str, Any]) -> Sweep:
    """Read a sweep from its flags and its file. A flag wins over the file."""
    request = dict(given)
    if str(request.get("tags", "")).lower().endswith(_FILE_ENDINGS) and "," not in request["tags"]:
        request["exp_file"] = request.pop("tags")
    typed = request.pop("exp", {})
    if not isinstance(typed, dict):
        raise UsageError("`--exp` needs the name of an input", hint="write `--exp.NAME,=a,b`")
    flags = SWEEP.take(request)
    file = _read_file(flags.text("file")) if "file" in flags else {}
    written: dict[str, Any] = {name: file[name] for name in ("repeat", "timeout") if name in file}
    flags = Flags(flags.prefix, flags.given, written, "`{}` in the sweep file")

    typed_axes, file_axes = parse_axes(typed), parse_axes(file.get("axes", {}))
    fixed = flatten(request)
    axes = {name: values for name, values in file_axes.items() if name not in fixed} | typed_axes
    _check_names(axes, fixed)
    exclusions = [parse_axes(rule) for rule in file.get("exclude", [])]
    for rule in exclusions:
        check_exclusion(rule, file_axes | axes, file_axes)
    inputs = {n: value for n, value in flatten(file.get("inputs", {})).items() if n not in axes}
    inputs["tags"] = ",".join(split_commas(file.get("tags")))
    return Sweep(
        request=parse_flags([*to_flags(inputs), *to_flags(request)])[1],
        axes=axes,
        exclusions=_applicable_exclusions(exclusions, axes, fixed),
        repeat=_repeat(flags),
        timeout=_timeout(flags),
        labels=flags.texts("tags", commas=True),
        rerun=flags.switch("rerun"),
        prefetch=flags.switch("prefetch", default=True),
        describe_machine=not flags.switch("skip_state_save"),
        csv=flags.text("csv"),
        html=flags.text("html"),
        notes=[
            *_comma_notes(typed, "--exp.{}={}", "--exp.{},={}"),
            *_comma_notes(file.get("axes", {}), "{}: {}", "{}: [{}]"),
        ],
    )


def _comma_notes(axes: dict[str, Any], single: str, listed: str) -> list[str]:
    return [
        f"`{single.format(name, text)}` is one value; `{listed.format(name, text)}` is a list"
        for name, text in flatten(axes).items()
        if isinstance(text, str) and "," in text
    ]


def _check_names(axes: Axes, fixed: dict[str, Any]) -> None:
    for name in axes:
        if name == "tags":
            raise UsageError("a sweep runs one script", hint=f"use `--exp.{VARIATIONS},=_a,_b`")
        if name in fixed:
            raise UsageError(
                f"`{name}` is given both as `--{name}` and as an axis", hint="leave one of them out"
            )


def _applicable_exclusions(exclusions: list[Axes], axes: Axes, fixed: dict[str, Any]) -> list[Axes]:
    """Adjust the file's exclusions to the axes that flags have fixed or replaced."""
    left = {name: [str(value)] for name, value in fixed.items()} | axes
    return [
        {name: values for name, values in rule.items() if name in axes}
        for rule in exclusions
        if all(set(left[name]) & set(values) for name, values in rule.items())
    ]


def _repeat(flags: Flags) -> int:
    if flags.count("repeat") > MAX_REPEAT:
        raise flags.wrong("repeat", f"is at most {MAX_REPEAT}", "=5")
    return flags.count("repeat")


def _timeout(flags: Flags) -> float | None:
    if "timeout" not in flags:
        return None
    if seconds := parse_duration(flags.text("timeout")):
        return seconds
    raise UsageError(
        f"{flags.name_of('timeout')} must be above 0", hint="leave it out for no limit"
    )


def _read_file(path: str) -> dict[str, Any]:
    from mlc.catalog.documents import load_flags

    content = _booleans_as_text(load_flags(os.path.expanduser(path)))
    if not isinstance(content, dict):
        raise _bad_file(path, "is not a mapping", "start it with `tags:` and `axes:`")
    for key, times in Counter(key.lower() for key in content).items():
        if times > 1:
            raise _bad_file(path, f"has the key `{key}` twice", "join the two")
    content = {key.lower(): value for key, value in content.items() if value not in ("", None)}
    for key in content:
        if key not in _FILE_KEYS:
            hint = did_you_mean(key, _FILE_KEYS) or f"the keys are {', '.join(_FILE_KEYS)}"
            raise _bad_file(path, f"has an unknown key `{key}`", hint)
    if str(content.get("format", 1)) != "1":
        raise _bad_file(path, f"has format {content['format']}, not 1", "upgrade mlcrun")
    content["exclude"] = as_list(content.get("exclude"))
    for key in ("inputs", "axes"):
        if not isinstance(content.get(key, {}), dict):
            raise _bad_file(path, f"needs a mapping under `{key}`", f"write `{key}: {{NAME: …}}`")
    if not all(isinstance(rule, dict) and rule for rule in content["exclude"]):
        hint = "write each as `- {AXIS: VALUE, AXIS: VALUE}`"
        raise _bad_file(path, "has an exclusion that is not a mapping", hint)
    return content


def _booleans_as_text(value: Any) -> Any:
    """Turn booleans into `true` and `false`, since `True` means a flag given no value."""
    if isinstance(value, dict):
        return {key: _booleans_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_booleans_as_text, value))
    return str(value).lower() if isinstance(value, bool) else value


def _bad_file(path: str, problem: str, hint: str) -> UsageError:
    return UsageError(f"the sweep file {path} {problem}", hint=hint)
