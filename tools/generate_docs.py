"""Writes the pages that come from declarations. Run it after changing one."""

from __future__ import annotations

import json
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

from mlc.catalog import schema
from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import markdown, markdown_table
from mlc.catalog.selection import describe
from mlc.catalog.shapes import Section, Shape
from mlc.cli.commands.help import Command, grouped, short_forms, spelled
from mlc.cli.parse.target_usage import EVERY_USAGE, LAYER_FLAGS
from mlc.cli.parse.usage import COMMON, OPEN_RUN_FLAGS, RUN_FLAGS
from mlc.home import Home
from mlc_mlperf.plugins.pairing import backends_for
from mlc_mlperf.runner.listing import PluginListing, rounds_of

FAMILIES = {layer.name.capitalize(): flags for layer, flags in LAYER_FLAGS.items()}
DOCS = Path(__file__).resolve().parent.parent / "docs"
README = DOCS.parent / "README.md"
TABLE_START = "<!-- This table is written by tools/generate_docs.py. -->"
TABLE_END = "<!-- End of the table. -->"
MARKER = "<!-- The rest of this page is written by tools/generate_docs.py. -->"


def pages() -> dict[Path, str]:
    return {
        README: _with_benchmarks(README.read_text(encoding="utf-8")),
        DOCS / "meta.schema.json": json.dumps(schema.json_schema(), indent=1) + "\n",
        DOCS / "reference/meta-yaml.md": _continued("reference/meta-yaml.md", _key_tables()),
        DOCS / "reference/commands.md": _continued(
            "reference/commands.md", [*_commands(), *_scripts()]
        ),
    }


def _with_benchmarks(readme: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        catalog = Catalog(Home(empty))
        listing = PluginListing(
            lambda tags: [describe(o, o.name, "") for o in catalog.offers(tags)]
        )
    rows: list[tuple[str, ...]] = [
        (
            f"`{each.name}`",
            each.plugin.description,
            ", ".join(backend.name for backend in backends_for(each, listing.backends)),
            Path(each.trial.model.source).name if each.trial else "",
            rounds_of(each),
        )
        for each in listing.benchmarks
        if each.ability
    ]
    heading = ("`--model`", "Task", "`--framework` (default first)", "Trial model", "Rounds")
    others = ", ".join(f"`{each.name}`" for each in listing.benchmarks if not each.ability)
    parts = [
        readme.partition(TABLE_START)[0] + TABLE_START,
        markdown_table(heading, rows).rstrip(),
        textwrap.fill(
            f"These run with [a harness of your own](docs/guides/hardware.md): {others}.",
            100,
            break_on_hyphens=False,
        ),
        TABLE_END + readme.partition(TABLE_END)[2],
    ]
    return "\n\n".join(parts)


def _continued(name: str, parts: list[str]) -> str:
    introduction = (DOCS / name).read_text(encoding="utf-8").partition(MARKER)[0]
    return introduction + "\n\n".join([MARKER, *(part.rstrip() for part in parts if part)]) + "\n"


def _flag_table(flags: dict[str, str]) -> str:
    rows: list[tuple[str, ...]] = [
        (", ".join(f"`{one}`" for one in typed.split(", ")), text) for typed, text in flags.items()
    ]
    return markdown_table(("Flag", "Meaning"), rows) if rows else ""


def _commands() -> list[str]:
    parts = ["## Commands", "Every command takes these flags.", _flag_table(COMMON)]
    for heading, commands in grouped(EVERY_USAGE).items():
        parts += [f"### {heading}", *(part for command in commands for part in _command(command))]
    families = {"Run": RUN_FLAGS, "Open script": OPEN_RUN_FLAGS, **FAMILIES}
    parts.append("## Shared flags")
    for name, flags in families.items():
        parts += [f"### {name} flags", _flag_table(flags)]
    return parts


def _command(command: Command) -> list[str]:
    usage = EVERY_USAGE[command]
    families = {n: flags for n, flags in FAMILIES.items() if flags.keys() <= usage.flags.keys()}
    shared = {flag for flags in families.values() for flag in flags}
    links = [f"[{n} flags](#{n.lower()}-flags)" for n in [*families, *["Run"] * usage.runs]]
    short = " or ".join(f"`{name}`" for name in short_forms(command))
    sentences = [
        usage.summary,
        short and f"For short, {short}",
        links and f"Takes {', '.join(links)}",
    ]
    return [
        f"#### `{f'mlc {spelled(command)} {usage.words}'.strip()}`",
        " ".join(f"{sentence}." for sentence in sentences if sentence),
        _flag_table({flag: text for flag, text in usage.flags.items() if flag not in shared}),
    ]


def _scripts() -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        scripts = sorted(Catalog(Home(empty)).scripts, key=lambda script: script.alias)
    index: list[tuple[str, ...]] = [(f"[{s.alias}](#{s.alias})", s.meta["name"]) for s in scripts]
    return [
        "## Built-in scripts",
        markdown_table(("Script", "What it does"), index),
        *(part for script in scripts for part in (f"### {script.alias}", markdown(script))),
    ]


def _key_table(
    keys: dict[str, tuple[Shape, str]], *listed_elsewhere: dict[str, tuple[Shape, str]]
) -> str:
    """Keys that share a shape and a description share a row."""
    names = defaultdict(list)
    for key, declared in keys.items():
        if not any(t.get(key) == declared for t in listed_elsewhere):
            names[declared].append(f"`{key}`")
    rows: list[tuple[str, ...]] = [
        (", ".join(keys), shape.words, text) for (shape, text), keys in names.items()
    ]
    return markdown_table(("Key", "Value", "Meaning"), rows)


def _key_tables() -> list[str]:
    blocks, settings = schema.BLOCK_KEYS, schema.SETTING_KEYS
    tables = {
        "Top level": _key_table(schema.SCRIPT.keys, blocks, schema.SEALED_KEYS),
        "Top level of a sealed script": _key_table(schema.SEALED_KEYS),
        "Top level, variations and versions": _key_table(blocks, settings),
        "Top level, variations, versions and `update_meta_if_env`": _key_table(settings),
        "A variation": _key_table(schema.VARIATION.keys, blocks),
        "A dependency": _key_table(schema.DEPENDENCY.keys, schema.CONDITION_KEYS),
        "Conditions, in a dependency or `update_meta_if_env`": _key_table(schema.CONDITION_KEYS),
    }
    nested: dict[str, Section] = {
        "An input": schema.INPUT,
        "A name under `offers`": schema.OFFER,
        "`needs`": schema.NEEDS,
        "`service`": schema.SERVICE,
        "`docker`": schema.DOCKER,
        "`tests`": schema.TESTS,
        "An item of `tests.run_inputs`": schema.TEST,
        "An item of `extra_cache_tags_from_env`": schema.CACHE_TAG,
        "An item of `mlc_compat`": schema.COMPAT,
        "An extends file": schema.EXTENSION,
    }
    tables.update({title: _key_table(section.keys) for title, section in nested.items()})
    return ["## Keys", *(part for title, t in tables.items() for part in (f"### {title}", t))]


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
