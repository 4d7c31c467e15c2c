"""What docs/reference/output.md promises of every command: JSON keys, streams and exit codes."""

import json
import os
import re

import pytest

from tests.site import ROOT, Site

RESULT = "env new_env state new_state deps metrics run"
SCRIPT = "path alias uid tags repo problem"
REPO = "path alias uid commit"
ENTRY = "path uid script tags version status created last_used"
RUN = "path id command started ended status error metrics"
EXPERIMENT = "path name uid alias tags request axes repeat labels updated points"
FAILURE = "return error details hint exit_status log run"

# By command: the result's keys beside `return`, and those of each item in its `list`.
SHAPES = {
    "run script t,app": (RESULT, ""),
    "run script t,app --dry_run": ("plan", ""),
    "find script app": ("list", SCRIPT),
    "list script app": ("list", SCRIPT),
    "show script app": ("list", f"{SCRIPT} meta"),
    "help script app": ("list", f"{SCRIPT} name flags variations"),
    "doc script app --print": ("list", f"{SCRIPT} readme text"),
    "doc script app": ("list", f"{SCRIPT} readme text"),
    "cp script app copy": ("list src dest", SCRIPT),
    "graph script t,app": ("list edges text", "id label status"),
    "test script t,app": ("list", "test run"),
    "lint script broken": ("list error", "path line message hint"),
    "add repo more": ("list", f"{REPO} status"),
    "find repo local": ("list", REPO),
    "list repo": ("list", f"{REPO} scripts"),
    "show repo": ("list", f"{REPO} scripts url branch changes note"),
    "find cache app": ("list", ENTRY),
    "list cache": ("list", f"{ENTRY} size"),
    "show cache app": ("list", f"{ENTRY} size expires depends_on new_env new_state"),
    "prune cache --max_size=0 --dry_run": ("list downloads leftovers", f"{ENTRY} size reason"),
    "rm cache spare -f": ("list", f"{ENTRY} size"),
    "list run": ("list", RUN),
    "show run": ("list", f"{RUN} cwd host steps messages logs"),
    "replay app.lock": (f"{RESULT} differences", ""),
    "experiment script t,app --exp.name,=a": (f"{EXPERIMENT} rows", ""),
    "experiment script t,app --exp.name,=a --dry_run": ("due", ""),
    "list experiment": ("list", EXPERIMENT),
    "show experiment": ("list", f"{EXPERIMENT} rows"),
    "export cache app.tar t,app -f": ("path files size", ""),
    "import cache app.tar": ("lock files size", ""),
    "doctor": ("list", "name status fact hint"),
    "doctor crash.log": ("list", "id cause line line_number details hint"),
    "help": ("list", "command words summary flags runs"),
    "completion bash": ("text", ""),
    "--version": ("version follows_mlcflow", ""),
}
PLAN = "complete script variations item status reason entry notes downloads settings deps"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("output"))
    site.env["DOCKER_HOST"] = f"unix://{site.root}/docker.sock"
    (site.cwd / "crash.log").write_text("CUBLAS_STATUS_NOT_INITIALIZED\n")
    site.script("app", cache=True, tests={"run_inputs": [{}]})
    site.script("spare", cache=True)
    site.script("loud", run="echo data")
    site.script("broken", run="exit 3", cache=True, unknown=1)
    site.run("t,broken", code=1)
    site.run("t,spare")
    site.run("t,app", "--lock=app.lock")
    site.mlc("experiment", "script", "t,app", "--exp.name,=a")
    site.mlc("export", "cache", "app.tar", "t,app")
    return site


@pytest.mark.parametrize("command", SHAPES)
def test_json_keys(site, command):
    result = json.loads(site.mlc(*command.split(), "-j", code=None).stdout)
    keys, item_keys = (set(names.split()) for names in SHAPES[command])
    assert result.keys() == {"return", *keys}
    assert {frozenset(item) for item in result.get("list", [()])} == {frozenset(item_keys)}
    assert "plan" not in result or result["plan"].keys() == set(PLAN.split())


def test_the_manual_names_every_key():
    named = set(
        re.findall(r"`(\w+)`", (ROOT / "docs/reference/output.md").read_text(encoding="utf-8"))
    )
    promised = " ".join([FAILURE, PLAN, *map(" ".join, SHAPES.values())]).split()
    assert set(promised) - named == set()


@pytest.mark.parametrize(
    ("command", "code", "returned", "exit_status"),
    [
        ("run script t,broken", 1, 2, 3),
        ("run script t,absent", 1, 16, None),
        ("show repo absent", 1, 16, None),
        ("show run absent", 1, 16, None),
        ("list --=x", 2, 1, None),
        ("--verison", 2, 1, None),
    ],
)
def test_a_failure_as_json(site, command, code, returned, exit_status):
    done = site.mlc(*command.split(), "-j", code=code)
    result = json.loads(done.stdout)
    assert result.keys() == set(FAILURE.split())
    assert (result["return"], result["exit_status"]) == (returned, exit_status)
    assert f"error: {result['error']}\n" in done.stderr and result["hint"]


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{action} {target}"
            for action in ("list", "find", "show", "rm")
            for target in ("script", "cache", "experiment")
        ),
        *("list repo", "find repo", "list run", "mark-tmp cache"),
    ],
)
def test_nothing_found_is_one_line_and_no_failure(site, command):
    done = site.mlc(*command.split(), "absent")
    assert done.stdout == ""
    assert re.fullmatch(r"no [a-z ]+ matches `absent`\n", done.stderr)


def test_silent_leaves_only_the_result(site):
    done = site.mlc("list", "cache", "absent", "-sj")
    assert (json.loads(done.stdout), done.stderr) == ({"return": 0, "list": []}, "")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("--verison", "did you mean `--version`?"),
        ("list caches", "write `mlc list cache`\n"),
        ("list cache -x", "has no flag `-x`"),
        ("list cache --action=rm", "has no flag `--action`"),
        ("show experiment --cvs=a", "did you mean `--csv`?"),
        ("rm cache --force=nope", "`--force` is a switch"),
        ("rm cache app --all -f", "exclude each other"),
        ("test core app", "takes no name"),
        ("find script", "not told what"),
    ],
)
def test_what_can_have_no_effect_is_refused(site, command, said):
    assert said in site.mlc(*command.split(), code=2).stderr


@pytest.mark.parametrize(
    "command", ["list script", "show repo absent -j", "run script t,app -j", "run script t,loud"]
)
def test_a_reader_that_has_gone_ends_the_command_quietly(site, command):
    reader, writer = os.pipe()
    os.close(reader)
    alone = site.mlc(*command.split(), stdout=writer, code=141)
    site.mlc(*command.split(), stdout=writer, stderr=writer, code=141)
    os.close(writer)
    assert "pipe" not in alone.stderr.lower()
