"""The commands that MLCommons' site shows for the reference implementation give whole plans.

MLC_TEST_INFERENCE_REPO names a checkout of mlcommons/inference, whose `main.py` writes them.
MLC_TEST_EVERY_COMMAND=1 plans all of them, and not a sample.
"""

import os
import re
import runpy
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from mlc.errors import Error
from mlc.resolve.flags import parse_flags
from mlc.run.events import UNDECIDED
from mlc.run.requests import plan_request

MACRO = "mlperf_inference_implementation_readme"
# How a plan refuses a benchmark or a framework that the built-in library does not have.
NOT_OURS = (
    r"the built-in library has no (model |framework |task for |flag `--point|variation `_scc)"
)


def documented_commands(repo):
    macros = {}
    site = SimpleNamespace(macro=lambda function: macros.setdefault(function.__name__, function))
    runpy.run_path(str(repo / "main.py"))["define_env"](site)
    pages = "".join(page.read_text() for page in sorted(repo.glob("docs/**/*.md")))
    calls = re.findall(rf'{MACRO} ?\(.*"reference".*\)', pages)
    text = "".join(eval(call, {MACRO: macros[MACRO]}) for call in calls).replace("\\\n", " ")
    commands = re.findall(r"^ *mlcr (run-mlperf.*)", text, re.MULTILINE)
    return list(dict.fromkeys(" ".join(re.sub("<[^>]+>", "5", each).split()) for each in commands))


def sample_of(commands):
    """One command for each model, framework, category and device, taking each kind in turn."""
    groups = {}
    for command in commands:
        choices = re.findall(r"--(?:model|framework|category|device)=\S+", command)
        groups.setdefault(tuple(choices), []).append(command)
    return [group[turn % len(group)] for turn, group in enumerate(groups.values())]


def problem_with(command):
    (tags,), flags = parse_flags(shlex.split(command))
    try:
        plan = plan_request({"tags": tags, **flags})
    except Error as error:
        return str(error)
    return next((f"`{n.alias}` is undecided" for n in plan.walk() if n.status == UNDECIDED), "")


@pytest.mark.outside
@pytest.mark.skipif("MLC_TEST_INFERENCE_REPO" not in os.environ, reason="needs mlcommons/inference")
def test_each_command_for_what_we_have_gives_a_whole_plan(tmp_path, monkeypatch):
    monkeypatch.setenv("MLC_REPOS", str(tmp_path))
    problems, absent = {}, set()
    commands = documented_commands(Path(os.environ["MLC_TEST_INFERENCE_REPO"]))
    for command in commands if "MLC_TEST_EVERY_COMMAND" in os.environ else sample_of(commands):
        pair = tuple(re.search(rf"--{flag}=(\S+)", command)[1] for flag in ("model", "framework"))
        if pair not in absent:
            problems[command] = problem_with(command)
            if re.match(NOT_OURS, problems[command]):
                absent.add(pair)
                del problems[command]
    assert len(problems) > 50
    assert {each: why for each, why in problems.items() if why} == {}
