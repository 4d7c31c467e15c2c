"""Writes the pages that come from declarations. Run it after changing one."""

from __future__ import annotations

import json
import re
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

from mlc.catalog import schema
from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import markdown, markdown_table
from mlc.catalog.offered_inputs import OFFER_INPUTS
from mlc.catalog.offers import offers_of
from mlc.catalog.script import Script
from mlc.catalog.selection import describe
from mlc.catalog.shapes import Section, Shape
from mlc.cli.commands.help import Command, grouped, short_forms, spelled
from mlc.cli.parse.target_usage import EVERY_USAGE, LAYER_FLAGS
from mlc.cli.parse.usage import COMMON, OPEN_RUN_FLAGS, RUN_FLAGS
from mlc.home import Home
from mlc_mlperf.plugins.pairing import backends_for
from mlc_mlperf.runner.listing import PluginListing, rounds_of

FAMILIES = {layer.name.capitalize(): flags for layer, flags in LAYER_FLAGS.items()}
FLAG_PAGES = {
    "Experiment": "experiments.md",
    "Docker": "docker.md",
    "Apptainer": "docker.md",
    "Slurm": "clusters.md",
    "Remote": "clusters.md",
}
# How the aliases begin of the scripts that people run. The others mostly run as dependencies.
TYPED_BY_USERS = (
    *("benchmark-", "compare-", "detect-", "download-", "extract-", "generate-mlperf-inference-"),
    *("get-dataset-", "get-git-", "get-loadgen", "get-ml-model", "get-python", "list-", "run-"),
    *("get-mlperf-inference-sut-", "score-", "truncate-"),
)
DOCS = Path(__file__).resolve().parent.parent / "docs"
README = DOCS.parent / "README.md"
TABLE_START = "<!-- This table is written by tools/generate_docs.py. -->"
TABLE_END = "<!-- End of the table. -->"
MARKER = "<!-- The rest of this page is written by tools/generate_docs.py. -->"


def pages() -> dict[Path, str]:
    endings = defaultdict(list)
    endings["reference/meta-yaml.md"] = _key_tables()
    endings["reference/commands.md"] = _commands()
    endings["reference/built-in-scripts.md"] = _scripts()
    for name, page in FLAG_PAGES.items():
        endings[f"reference/{page}"] += [f"## {name} flags", _flag_table(FAMILIES[name])]
    return {
        README: _readme(),
        DOCS / "meta.schema.json": json.dumps(schema.json_schema(), indent=1) + "\n",
        **{DOCS / name: _continued(name, parts) for name, parts in endings.items()},
    }


def _readme() -> str:
    """Return the README, with the table of benchmarks between its two markers."""
    before, _, rest = README.read_text(encoding="utf-8").partition(TABLE_START)
    after = rest.partition(TABLE_END)[2]
    return "\n\n".join([before + TABLE_START, *_benchmarks(), TABLE_END + after])


def _benchmarks() -> list[str]:
    """Return a table of the benchmarks that mlcrun's harness runs, and the text below it."""
    with tempfile.TemporaryDirectory() as empty:
        catalog = Catalog(Home(empty))
        listing = PluginListing(
            lambda tags: [describe(o, o.name, "") for o in catalog.offers(tags)]
        )
    runnable = [each for each in listing.benchmarks if each.ability]
    backends = {
        each.name: ", ".join(backend.name for backend in backends_for(each, listing.backends))
        for each in runnable
    }
    of_llms = backends["gptj-99"]
    names = defaultdict(list)  # The accuracy tiers of a benchmark share a row.
    for each in runnable:
        cells = (
            re.sub(r", to [\d.]+%.*", "", each.plugin.description),
            "any LLM backend" if backends[each.name] == of_llms else backends[each.name],
            Path(each.trial.model.source).name if each.trial else "",
            rounds_of(each),
        )
        names[cells].append(f"`{each.name}`")
    rows: list[tuple[str, ...]] = [(", ".join(tiers), *cells) for cells, tiers in names.items()]
    heading = ("`--model`", "Task", "`--framework` (default first)", "Trial model", "Rounds")
    others = ", ".join(f"`{each.name}`" for each in listing.benchmarks if not each.ability)
    return [
        markdown_table(heading, rows).rstrip(),
        _wrapped(
            "An ending such as `-99` means that the score must reach 99% of the reference model's. "
            f"The LLM backends are {of_llms}; the first is the default."
        ),
        _wrapped(f"These run with [a harness of your own](docs/guides/hardware.md): {others}."),
    ]


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_on_hyphens=False)


def _continued(name: str, parts: list[str]) -> str:
    introduction = (DOCS / name).read_text(encoding="utf-8").partition(MARKER)[0]
    return introduction + "\n\n".join([MARKER, *(part.rstrip() for part in parts if part)]) + "\n"


def _flag_table(flags: dict[str, str]) -> str:
    rows: list[tuple[str, ...]] = [
        (", ".join(f"`{one}`" for one in typed.split(", ")), text) for typed, text in flags.items()
    ]
    return markdown_table(("Flag", "Meaning"), rows) if rows else ""


def _commands() -> list[str]:
    parts = ["## Flags of every command", _flag_table(COMMON)]
    for heading, commands in grouped(EVERY_USAGE).items():
        parts += [f"## {heading}", *(part for command in commands for part in _command(command))]
    return [
        *parts,
        "## Run flags",
        _flag_table(RUN_FLAGS),
        "## Open script flags",
        "An [open script](../concepts/scripts.md#open-and-sealed-scripts) also takes these.",
        _flag_table(OPEN_RUN_FLAGS),
    ]


def _command(command: Command) -> list[str]:
    usage = EVERY_USAGE[command]
    families = {n: flags for n, flags in FAMILIES.items() if flags.keys() <= usage.flags.keys()}
    shared = {flag for flags in families.values() for flag in flags}
    links = [f"[{n} flags]({FLAG_PAGES[n]}#{n.lower()}-flags)" for n in families]
    if usage.runs:
        links.append("[Run flags](#run-flags)")
    short = " or ".join(f"`{name}`" for name in short_forms(command))
    sentences = [
        usage.summary,
        short and f"For short, {short}",
        links and f"Takes {', '.join(links)}",
    ]
    return [
        f"### `{f'mlc {spelled(command)} {usage.words}'.strip()}`",
        " ".join(f"{sentence}." for sentence in sentences if sentence),
        _flag_table({flag: text for flag, text in usage.flags.items() if flag not in shared}),
    ]


def _scripts() -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        scripts = sorted(Catalog(Home(empty)).scripts, key=lambda script: script.alias)
    sections = defaultdict(list)
    first_listed: dict[str, str] = {}
    for script in scripts:
        sections[_section_of(script)].append(script)
    parts = []
    for title in ("Commands", "MLPerf plug-ins", "Services", "Templates", "Steps of other scripts"):
        parts.append(f"## {title}")
        for script in sections[title]:
            parts += [f"### {script.alias}", *_script_parts(script, first_listed)]
    return parts


def _section_of(script: Script) -> str:
    if "template" in script.tags:
        return "Templates"
    if script.meta.get("offers"):
        return "MLPerf plug-ins"
    if "service" in script.meta:
        return "Services"
    return "Commands" if script.alias.startswith(TYPED_BY_USERS) else "Steps of other scripts"


def _script_parts(script: Script, first_listed: dict[str, str]) -> list[str]:
    """Describe a script, with links in place of the flags that the page lists elsewhere.

    `first_listed` maps each row of flags on the page so far to its script, and is updated.
    """
    text = markdown(script, {**script.meta, OFFER_INPUTS: None})
    if names := [f"`{offer.name}`" for offer in offers_of(script)]:
        # A plug-in is chosen by name, so the command that runs it by its tags would mislead.
        text = re.sub("    mlcr .*", f"Offers {', '.join(names)}.", text, count=1)
    repeated = defaultdict(list)
    for row in re.findall(r"^\| `--.*\n", text, re.M):
        if (alias := first_listed.setdefault(row, script.alias)) != script.alias:
            repeated[alias].append(row)
    notes = []
    for alias, rows in repeated.items():
        if len(rows) > 2:  # A reader would rather see one or two rows again than follow a link.
            names = ", ".join(f"`{re.split('[`=]', row)[1]}`" for row in rows)
            notes.append(f"Takes these flags as [{alias}](#{alias}) does: {names}.")
            text = "".join(line for line in text.splitlines(keepends=True) if line not in rows)
    if any((script.meta.get(OFFER_INPUTS) or {}).values()):
        notes.append("Also takes the flags of the [plug-ins](#mlperf-plug-ins) that it is given.")
    return [re.sub(r"\| Flag \| Meaning \|\n[-|]+\n(\n|$)", "", text), *notes]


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
