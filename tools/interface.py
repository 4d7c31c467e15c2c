"""Every name that a release promises to keep, a line each, from the declarations."""

from __future__ import annotations

import inspect
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import mlc
from mlc.catalog import schema
from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import flags_of, variations_of
from mlc.cli.commands.help import spelled
from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.cli.parse.target_usage import EVERY_USAGE
from mlc.home import Home
from mlc.resolve.engine_flags import FOR_EVERY_SCRIPT, FOR_OPEN_SCRIPTS, SPELLINGS


def promised() -> set[str]:
    return {*_commands(), *_meta_keys(), *_scripts(), *_python_names()}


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
