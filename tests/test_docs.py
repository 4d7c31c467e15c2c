"""Each page's `bash` blocks run, in order, and the `console` blocks name real commands."""

import re
import shlex
import subprocess

import pytest

from mlc.cli.dispatch import split_command
from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.resolve.flags import parse_flags
from tests.site import ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", page.read_text(), re.M | re.S)


def typed_commands(page):
    for language, _, text in blocks(page):
        for line in (
            re.findall(r"^\$ (.*)", text.replace("\\\n", " "), re.M)
            if language == "console"
            else ()
        ):
            words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
            program = words[0].removeprefix("./")
            if program in ("mlc", "cm", *SHORT_COMMANDS):
                yield [*SHORT_COMMANDS.get(program, ()), *words[1:]]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(b[0] == "bash" for b in blocks(p))], ids=lambda page: page.name
)
def test_bash_blocks_run(site, page):
    lines = ["set -e"]
    for language, file, text in blocks(page):
        if file:
            lines.append(
                f'mkdir -p "$(dirname "{file}")"; printf %s {shlex.quote(text)} > "{file}"'
            )
        elif language == "bash":
            lines.append(text)
    done = subprocess.run(
        ["bash", "-xc", "\n".join(lines)],
        cwd=site.cwd,
        env=site.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(typed_commands(p))], ids=lambda page: page.name
)
def test_console_blocks_name_real_commands_scripts_and_flags(site, page):
    """These need a model, a daemon or a cluster, so they are parsed and resolved, not run."""
    for arguments in typed_commands(page):
        words, flags = parse_flags(arguments)
        action, _, _ = split_command(words) if words else ("", "", [])
        if action == "run" and "repo" not in flags and "docker" not in flags:
            planned = site.mlc(*arguments, "--dry_run", code=None)
            assert not re.search("has no flag|has no variation|no script has", planned.stderr), (
                arguments
            )


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
