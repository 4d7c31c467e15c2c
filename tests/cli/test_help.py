import json
import os
import runpy
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.catalog.schema import DOCKER
from mlc.cli.commands.completion import candidates
from mlc.cli.parse.command_table import COMMANDS
from mlc.cli.parse.target_usage import EVERY_USAGE
from mlc.home import Home
from mlc.targets.docker.keys import KEYS
from tests.site import ROOT, Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("help"))
    site.script(
        "bake",
        sealed=True,
        inputs={
            "flour": {"choices": ["rye", "wheat"], "default": "rye", "description": "Which flour"},
            "seeds": {"type": "bool"},
        },
        variations={"hot": {"group": "oven", "default": True}, "cool": {"group": "oven"}},
        deps=[{"tags": "t,mix"}, {"tags": 't,base,_n.a"b'}],
        post_deps=[{"tags": "t,base"}],
    )
    site.script("mix", input_mapping={"speed": "SPEED"}, deps=[{"tags": 't,base,_n.a"b'}])
    site.script("base", variations={"n.#": {}}, cache=True)
    site.run("t,base,_n.x")
    return site


def test_every_command_has_its_usage():
    assert set(EVERY_USAGE) == set(COMMANDS)


def test_the_schema_has_every_docker_setting():
    assert set(KEYS) <= set(DOCKER.keys)


def test_generated_pages_are_fresh():
    for path, text in runpy.run_path(str(ROOT / "tools/generate_docs.py"))["pages"]().items():
        is_fresh = path.read_text(encoding="utf-8") == text
        assert is_fresh, f"{path.name} is stale: run `python tools/generate_docs.py`"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("mlc --help", ["run script", "prune cache", "(mlcd)"]),
        ("mlc rm --help", ["rm script", "rm cache"]),
        ("mlcp --help", ["--pat=TOKEN"]),
        ("mlcr --help", ["--dry_run", "--fake_run", "--jobs=N"]),
        ("mlc show script bake -h", ["Usage: mlc show script TAGS"]),
        ("mlc list run --help -j", ['"command": "list run"']),
        ("mlcd t,bake -h", ["Which flour"]),
        ("mlcr t,bake -h", ["Which flour", "One of `rye`, `wheat`", "_hot (default)", "--dry_run"]),
        ("mlc help script mix", ["--speed=VALUE", "Sets `SPEED`", "--fake_run"]),
    ],
)
def test_help(site, words, said):
    command, *args = words.split()
    text = site.mlc(*args, command=command).stdout
    assert [part for part in said if part not in text] == []


def test_a_graph_draws_a_shared_step_once_and_escapes_its_label(site):
    result = json.loads(site.mlc("graph", "script", "t,bake,_cool", "-j").stdout)
    labels = {vertex["id"]: vertex["label"].split()[0] for vertex in result["list"]}
    edges = [(labels[e["source"]], labels[e["target"]], e["after"]) for e in result["edges"]]
    assert len(labels) == 4
    assert edges == [
        ("bake", "mix", False),
        ("mix", "base", False),
        ("bake", "base", False),
        ("bake", "base", True),
    ]
    assert 'n0["bake _cool"]' in result["text"] and '["base _n.a#34;b"]' in result["text"]
    drawn = site.mlc("graph", "script", "t,bake", "--format=dot").stdout
    assert r'[label="base _n.a\"b"]' in drawn and 'n0 -> n3 [label="then"]' in drawn


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("mlc pru", ["prune"]),
        ("mlc prune ", ["cache"]),
        ("mlc prune cache --old", ["--older_than="]),
        ("mlcr t,ba", ["t,bake", "t,base"]),
        ("mlc run script --tags=t,bake,", ["--tags=t,bake,_cool", "--tags=t,bake,_hot"]),
        ("mlcr t,bak", ["t,bake", "t,bake,"]),
        ("mlcr t,bake,_hot,_", []),
        ("mlcr t,base,_", ["t,base,_n."]),
        ("mlcr t,bake --flo", ["--flour="]),
        ("mlcd --tags=t,bake --flour=", ["--flour=rye", "--flour=wheat"]),
        ("mlcd t,bake --docker_shm", ["--docker_shm_size="]),
        ("mlc rm cache base,_", ["base,_n.x", "base,_n.x,"]),
        ("mlce t,bake --exp.", ["--exp."]),
        ("mlc rm repo te", ["test-repo"]),
        ("mlcr no,such --x", []),
    ],
)
def test_candidates(site, line, found):
    assert candidates(Home(str(site.home)), line) == found


@given(st.lists(st.sampled_from([" ", "run ", "script ", "t,", "_", "--", "tags", "=", "'", "-"])))
def test_any_line_gets_words_that_continue_it(site, parts):
    line = "mlc " + "".join(parts)
    found = candidates(Home(str(site.home)), line)
    assert all(word.startswith(line.split(" ")[-1]) for word in found)


# Zsh completes only in a line editor, so its `compadd` is replaced by one that prints.
DRIVERS = {
    "bash": """eval "$(mlc completion bash)"; COMP_LINE='mlcr t,bake --flour=w'; COMP_POINT=99
        _mlc_complete mlcr w; echo "--flour=${COMPREPLY[*]}" """,
    "zsh": """compdef() { :; }; compadd() { print -l -- ${@[${@[(i)--]}+1,-1]}; }
        eval "$(mlc completion zsh)"; words=(mlcr t,bake --flour=w); CURRENT=3; PREFIX=--flour=w
        _mlc_complete""",
    "fish": "mlc completion fish | source; complete -C 'mlcr t,bake --flour=w'",
}


@pytest.mark.parametrize("shell", [name for name in DRIVERS if shutil.which(name)])
def test_each_installed_shell_completes(site, shell):
    env = {**site.env, "HOME": os.fspath(site.root)}
    output = subprocess.check_output([shell, "-c", DRIVERS[shell]], env=env, text=True)
    assert output.split() == ["--flour=wheat"]


def test_help_prints_in_an_ascii_locale(site):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "--flag=value …" in site.mlc("--help", env=ascii_only).stdout
