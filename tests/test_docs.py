"""The manual's examples run and print what the pages show, and the paths that it names exist."""

import re
import shlex
import subprocess

import pytest

from mlc.cli.dispatch import split_command
from mlc.cli.parse.command_table import SHORT_COMMANDS
from mlc.resolve.flags import parse_flags
from tests.site import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([ROOT / "README.md", *DOCS.glob("**/*.md")])
SOURCE_FOLDERS = ("automation", "benchmarks", "cache", "script", "tests", "tools")
FENCE = r"^(<!-- tested -->\n+)?```(\w*)(?: file=(\S+))?\n(.*?)^```$"


def pages(wanted=bool):
    chosen = [page for page in PAGES if wanted(page)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    """Each fenced block as (language, file, text). A marked `console` block is "tested"."""
    found = re.findall(FENCE, page.read_text(encoding="utf-8"), re.M | re.S)
    return [("tested" if mark else language, file, text) for mark, language, file, text in found]


def commands_and_outputs(text):
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M)


def shows(shown, printed):
    """Whether a page's output is what was printed. `…` is any text, and alone any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in map(str.rstrip, shown.rstrip().splitlines())
    )
    lines = printed.rstrip().splitlines()
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in lines)))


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
    ("shown", "printed", "expected"),
    [
        ("a\nb", "a  \nb\n", True),
        ("a\n…\nz", "a\nz\n", True),
        ("a\n…\n…/z", "a\nb\nc\n/home/z\n", True),
        ("a", "a\nb\n", False),
        ("a…z", "a\nz\n", False),
        ("a.c", "abc\n", False),
        ("", "a\n", False),
    ],
)
def test_output_is_compared_line_by_line(shown, printed, expected):
    assert shows(shown, printed) == expected


@pages(lambda page: any(language in ("bash", "tested") for language, _, _ in blocks(page)))
def test_examples_run_and_print_what_is_shown(site, page):
    lines, outputs = ["set -e"], []
    for language, file, text in blocks(page):
        if file:
            lines.append(
                f'mkdir -p "$(dirname "{file}")"; printf %s {shlex.quote(text)} > "{file}"'
            )
        elif language == "bash":
            lines.append(text)
        elif language == "tested":
            for command, shown in commands_and_outputs(text):
                saved = site.root / f"output-{len(outputs)}"
                outputs.append((command, shown, saved))
                # A page may show a failure, and then the output is the check.
                ending = " || true" if shown.strip() else ""
                lines += ["set +x", f"{{ {command}\n}} > '{saved}' 2>&1{ending}", "set -x"]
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
    for command, shown, saved in outputs:
        printed = saved.read_text(encoding="utf-8")
        assert shows(shown, printed), f"$ {command}\n{printed}\nThe page shows:\n{shown}"


@pages(lambda page: any(typed_commands(page)))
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


@pages()
def test_links_lead_somewhere(page):
    """The site holds only docs/, so its pages link to nothing else. Its build checks anchors."""
    links = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / link).resolve() for link in links]
    inside = DOCS if DOCS in page.parents else ROOT
    assert [str(t) for t in targets if not (t.exists() and t.is_relative_to(inside))] == []


@pytest.fixture(scope="module")
def source_paths():
    """Every file of the source folders, one on a line, each starting with a slash."""
    files = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.*"))
    return "".join(f"/{path.relative_to(ROOT)}\n" for path in files if path.suffix != ".pyc")


@pages()
def test_source_paths_exist(page, source_paths):
    """A path is ours if it starts in a source folder or a package, or is on the map of the code."""
    named = re.findall(r"`([a-z_][a-z0-9_./-]*(?:/|\.[a-z]+))`", page.read_text(encoding="utf-8"))
    if page.name == "architecture.md":
        ours = [path for path in named if path.endswith(("/", ".py"))]
    else:
        ours = [
            path for path in named if re.match(rf"({'|'.join(SOURCE_FOLDERS)}|mlc_\w+)/.", path)
        ]
    assert [path for path in ours if f"/{path}" not in source_paths] == []
