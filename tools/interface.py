"""Every name that a release promises to keep, a line each, from the declarations."""

from __future__ import annotations

import inspect
import re
import tempfile
from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints

import mlc
from mlc.catalog import schema
from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import flags_of, variations_of
from mlc.cli.commands.help import spelled
from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.cli.parse.target_usage import EVERY_USAGE
from mlc.home import Home
from mlc.resolve.engine_flags import FOR_EVERY_SCRIPT, FOR_OPEN_SCRIPTS, SPELLINGS
from mlc_mlperf import api
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.implementation import Implementation
from mlc_mlperf.scoring.accuracy import top1
from mlc_mlperf.scoring.rouge import rouge

PLUGIN_KINDS = {
    "backend": Backend,
    "benchmark": Benchmark,
    "device": Device,
    "implementation": Implementation,
}
PLUGIN_REFERENCE = Path(__file__).resolve().parent.parent / "docs/reference/plugins.md"


def promised() -> set[str]:
    facts = (line for name, kind in PLUGIN_KINDS.items() for line in _facts(name, kind))
    return {*_commands(), *_meta_keys(), *_scripts(), *_python_names(), *_plugin_api(), *facts}


def _commands() -> Iterator[str]:
    yield from (f"command {name}" for name in SHORT_COMMANDS)
    yield from (f"run flag --{name}" for name in (*FOR_EVERY_SCRIPT, *FOR_OPEN_SCRIPTS, *SPELLINGS))
    for command, usage in EVERY_USAGE.items():
        yield f"command mlc {spelled(command)}"
        yield from (f"command mlc {spelled(command)} --{name}" for name in usage.placeholders)


def _meta_keys() -> Iterator[str]:
    whole: dict[str, Any] = schema.json_schema()
    for section, definition in {"script": whole, **whole["definitions"]}.items():
        yield from (f"meta {section}.{key}" for key in definition["properties"])


def _scripts() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as empty:
        scripts = Catalog(Home(empty)).scripts
    for script in scripts:
        names = [f"uid {script.uid}", *(f"tag {tag}" for tag in script.tags)]
        for flag in flags_of(script.meta):
            names += [f"--{name}" for name in (flag.name, *flag.aliases)]
            names += [f"--{flag.name}={choice}" for choice in flag.choices]
            names += [f"--env.{flag.env}"] if flag.env else []
        names += [f"_{variation.name}" for variation in variations_of(script.meta)]
        names += [f"exports {key}" for key in script.meta.get("new_env_keys", ())]
        yield from (f"script {script.alias} {name}" for name in names)


def _python_names() -> Iterator[str]:
    yield from (f"python mlc.{name}" for name in mlc.__all__)
    yield from (f"python mlc.Plan({name})" for name in inspect.signature(mlc.Plan).parameters)
    attributes = re.findall(r"\bself\.([a-z]\w*)", inspect.getsource(mlc.Step.__init__))
    yield from (f"python mlc.Step.{name}" for name in attributes)
    for name, member in vars(mlc.Step).items():
        if not name.startswith("_"):
            yield f"python mlc.Step.{name}"
            parameters = list(inspect.signature(member).parameters) if callable(member) else []
            yield from (f"python mlc.Step.{name}({parameter})" for parameter in parameters[1:])


def _plugin_api() -> Iterator[str]:
    """Of a class that api.py takes from the harness, only the documented methods count."""
    documented = set(re.findall(r"`(\w+)", PLUGIN_REFERENCE.read_text(encoding="utf-8")))
    yield from (f"python {module}" for module in api.SHARED_MODULES)
    for function in (rouge, top1):
        yield from _with_parameters(f"python {function.__module__}.{function.__name__}", function)
    for name in api.__all__:
        value = getattr(api, name)
        yield from _with_parameters(f"python mlc_mlperf.api.{name}", value)
        if inspect.isclass(value):
            members = {member for member in vars(value) if not member.startswith("_")}
            if value.__module__ != api.__name__:
                members &= documented
            for member in {*members, *inspect.get_annotations(value)}:
                line = f"python mlc_mlperf.api.{name}.{member}"
                yield from _with_parameters(line, getattr(value, member, None))


def _with_parameters(line: str, value: object) -> Iterator[str]:
    yield line
    if inspect.isfunction(value):
        names = inspect.signature(value).parameters
        yield from (f"{line}({name})" for name in names if name != "self")


def _facts(path: str, kind: Any) -> Iterator[str]:
    """The keys of a plug-in's `facts`, at any depth."""
    for inner in get_args(kind):
        yield from _facts(path, inner)
    if is_dataclass(kind):
        for key, inner in get_type_hints(kind).items():
            if key != "plugin":  # mlcrun fills this in
                yield f"fact {path}.{key}"
                yield from _facts(f"{path}.{key}", inner)
