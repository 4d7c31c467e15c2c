"""`mlc --help`, `mlc ACTION --help` and `mlcr TAGS --help`."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable
from typing import Any

from mlc import __version__
from mlc.catalog.catalog import Catalog
from mlc.catalog.manual import flag_groups, flags_of, variation_rows, variations_of
from mlc.catalog.script import Script
from mlc.cli.commands.scripts import script_item
from mlc.cli.dispatch import split_command
from mlc.cli.parse.call import Call
from mlc.cli.parse.command_table import SHORT_COMMANDS, action_named, target_named
from mlc.cli.parse.target_usage import EVERY_USAGE
from mlc.cli.parse.usage import COMMON, OPEN_RUN_FLAGS, RUN_FLAGS
from mlc.cli.render.listing import Result, answer
from mlc.cli.render.public_meta import public_meta
from mlc.resolve.tags import parse_tags

MAX_TERM_WIDTH = 28
HEADINGS = {
    "script": "Scripts",
    "repo": "Repos",
    "cache": "The cache",
    "run": "Run records",
    "experiment": "Experiments",
}
Command = tuple[str, str]


def section(title: str, rows: Iterable[tuple[str, str]]) -> str:
    """Format terms beside their wrapped explanations. A long term takes a line of its own."""
    pairs = [(term.replace("`", ""), text) for term, text in rows]
    if not pairs:
        return ""
    width = max(40, min(120, shutil.get_terminal_size((100, 0)).columns))
    room = min(MAX_TERM_WIDTH, width // 3 + 2, max(len(term) for term, _ in pairs))
    indent = " " * (4 + room)
    wrapper = textwrap.TextWrapper(
        width, indent, indent, break_long_words=False, break_on_hyphens=False
    )
    lines = [f"{title}:"]
    for term, text in pairs:
        wrapped, lead = wrapper.wrap(text), f"  {term}"
        if wrapped and len(term) <= room:
            lines += [lead + wrapped[0][len(lead) :], *wrapped[1:]]
        else:
            lines += [lead, *wrapped]
    return "\n".join(lines)


def _page(*parts: object) -> str:
    return "\n\n".join(str(part) for part in parts if part)


def spelled(command: Command) -> str:
    return " ".join(filter(None, command))


def short_forms(command: Command) -> list[str]:
    return sorted(name for name, meaning in SHORT_COMMANDS.items() if meaning == command)


def grouped(commands: Iterable[Command]) -> dict[str, list[Command]]:
    groups: dict[str, list[Command]] = {heading: [] for heading in [*HEADINGS.values(), "Other"]}
    for command in commands:
        groups[HEADINGS.get(command[1], "Other")].append(command)
    return groups


def overview(call: Call) -> Result:
    commands = _commands_named(call.words)
    rows = [{"command": spelled(command), **vars(EVERY_USAGE[command])} for command in commands]
    if len({id(EVERY_USAGE[command]) for command in commands}) == 1:
        return answer(call, rows, _command_page(commands[-1]))
    sections = [
        section(heading, map(_summary_row, members))
        for heading, members in grouped(commands).items()
    ]
    text = _page(
        f"mlcrun {__version__}\n\nUsage: mlc ACTION TARGET [NAME] [--flag=value …]",
        *sections,
        "`mlc ACTION TARGET --help` describes a command, and `mlcr TAGS --help` a script.",
    )
    return answer(call, rows, text)


def _summary_row(command: Command) -> tuple[str, str]:
    short = ", ".join(short_forms(command))
    return spelled(command), EVERY_USAGE[command].summary + (f" ({short})" if short else "")


def _commands_named(words: list[str]) -> list[Command]:
    """Return the commands that an action, a target or both name."""
    if not words:
        return list(EVERY_USAGE)
    if words[0] in SHORT_COMMANDS:
        return [SHORT_COMMANDS[words[0]]]
    action, target = action_named(words[0]), target_named(words[0])
    found = [c for c in EVERY_USAGE if c[0] == action] or [c for c in EVERY_USAGE if c[1] == target]
    return found if found and len(words) == 1 else [split_command(words)[:2]]


def _command_page(command: Command) -> str:
    usage = EVERY_USAGE[command]
    forms = [f"mlc {spelled(command)}", *short_forms(command)]
    is_run = command == ("run", "script")
    return _page(
        "Usage: " + "\n       ".join(f"{form} {usage.words}".strip() for form in forms),
        f"{usage.summary}.",
        section("Flags", (RUN_FLAGS if is_run else {**usage.flags, **COMMON}).items()),
        is_run and section("Flags for open scripts", OPEN_RUN_FLAGS.items()),
        usage.runs and not is_run and "It also takes the flags that `mlcr --help` lists.",
        usage.runs and "`mlcr TAGS --help` lists a script's own flags and variations.",
    )


def _matching_scripts(catalog: Catalog, flags: dict[str, Any]) -> list[Script]:
    """Return the scripts that could serve a request, with the default one first."""
    selector = parse_tags(flags.get("tags"))
    scripts = catalog.candidates(selector, str(flags.get("repo") or ""))
    if all(script.repo.builtin for script in scripts):
        scripts = sorted(scripts, key=lambda script: script.alias != "-".join(selector.tags))
    else:
        scripts = sorted(scripts, key=lambda s: not (s.repo.builtin and s.meta.get("preferred")))
    scripts[0].check_usable()
    return scripts


def script_help(call: Call) -> Result:
    if not call.request.get("tags"):
        return overview(Call("help", "", ["script"], call.flags))
    script, *others = _matching_scripts(Catalog(call.home), call.request)
    meta = public_meta(script)
    flags = flags_of(meta)
    taken = {f"--{name}" for flag in flags for name in (flag.name, *flag.aliases)}
    typed = [*RUN_FLAGS, *([] if script.sealed else OPEN_RUN_FLAGS)]
    engine = [name for flag in typed if (name := flag.partition("=")[0]) not in taken]
    text = _page(
        f"{script.alias} ({script.repo.alias})" + (f": {meta['name']}" if meta.get("name") else ""),
        f"Usage: mlcr {parse_tags(call.request['tags'])}[,_VARIATION…] [--flag=value …]",
        *(
            section(
                f"Flags of {owner}" if owner else "Flags", ((f.usage, f.explanation) for f in group)
            )
            for owner, group in flag_groups(meta).items()
        ),
        section("Variations", ((a, b.replace("`", "")) for a, b in variation_rows(meta))),
        section("Versions", _version_rows(meta)),
        section(
            "Exports", [("env", ", ".join(keys))] if (keys := meta.get("new_env_keys")) else ()
        ),
        section("Engine flags (`mlcr --help` explains them)", [("", " ".join(engine))]),
        section(
            "Also matching", ((f"mlcr {s.alias} --repo={s.repo.alias}", "") for s in others[:10])
        ),
    )
    item = script_item(
        script,
        name=meta.get("name", ""),
        flags=[flag._asdict() for flag in flags],
        variations=[variation._asdict() for variation in variations_of(meta)],
    )
    return answer(call, [item], text)


def _version_rows(meta: dict[str, Any]) -> list[tuple[str, str]]:
    rows = {"known": ", ".join(meta.get("versions") or ()), "default": meta.get("default_version")}
    return [(label, str(text)) for label, text in rows.items() if text]
