"""The command line of `run`, its spellings, and `mlc.access`."""

import json
import os
import pty
import subprocess
import sys

import pytest

SHOW = 'echo "$MLC_X $Y" >> "$TRACE"; echo to-stdout; echo to-stderr >&2'


@pytest.fixture
def app(site):
    meta = {"input_mapping": {"y": "Y"}, "variations": {"v": {}}, "new_env_keys": ["Y"]}
    site.script("app", SHOW, **meta)
    return site


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("mlc", ["run", "script", "--tags=t,app,_v"]),
        ("mlcflow", ["run", "script", "t,app"]),
        ("mlcr", ["app"]),
        ("cm", ["run", "script", "t app _v"]),
        ("cmr", ["t app _v"]),
    ],
)
def test_spellings(app, command, arguments):
    done = app.mlc(*arguments, "--env.CM_X=1", "--y=2", command=command)
    assert app.trace() == ["1 2"]
    assert done.stdout == "to-stdout\n"
    assert os.listdir(app.cwd) == []


def test_under_json_stdout_holds_only_the_result(app):
    done = app.run("t,app", "--y=2", "-j")
    result = json.loads(done.stdout)
    assert result["new_env"] == {"Y": "2"}
    assert "to-stdout" in done.stderr
    with open(f"{result['run']}/run.json") as file:
        (step,) = json.load(file)["steps"]
    with open(step["log"]) as log:
        assert sorted(log.read().split()) == ["to-stderr", "to-stdout"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnu", "script"], "did you mean `run`?"),
        (["run", "cache"], "`mlc run script`"),
        (["run", "script"], "no script is named"),
        (["run", "script", "t,app", "--y", "2"], "`--y=2`"),
        (["run", "script", "t,app", "--jobs=0"], "from 1 up"),
        (["run", "script", "t,app", "--env=1"], "--env.KEY=VALUE"),
        (["run", "script", "t,app", "--repo=bultin"], "did you mean `builtin`?"),
    ],
)
def test_bad_usage_exits_2_before_any_step(app, arguments, message):
    assert message in app.mlc(*arguments, code=2).stderr
    assert app.trace() == []


def test_an_open_script_warns_of_an_unknown_flag(app):
    assert "no flag `--verison`; did you mean `--version`" in app.run("t,app", "--verison=1").stderr


def test_the_command_line_beats_an_input_file(app):
    (app.cwd / "in.yaml").write_bytes(
        b"\xef\xbb\xbftags: t,app\r\ny: file\r\nenv: {MLC_X: $(kept)}\r\n"
    )
    app.run("--mlc_input_file=in.yaml", "--y=typed", "--env.Z=1")
    assert app.trace() == ["$(kept) typed"]


def test_an_input_file_keeps_values_as_typed_and_refuses_a_repeat(app):
    (app.cwd / "in.yaml").write_text("tags: t,other\ny: 3.10\nenv: {MLC_X: no}\n")
    app.run("t,app", "--mlc_input_file=in.yaml")
    assert app.trace() == ["no 3.10"]
    (app.cwd / "in.yaml").write_text("y: 1\n\ny: 2\n")
    refusal = app.run("t,app", "--mlc_input_file=in.yaml", code=1).stderr
    assert "in.yaml:3: `y` is set twice, at lines 1 and 3" in refusal


def test_a_list_export_is_shown_as_a_path(site):
    code = "def run(step):\n    return {'+PATH': ['/a', '/b']}"
    site.script("lib", customize=code, sealed=True, cache=True, new_env_keys=["+PATH"])
    assert site.run("t,lib").stdout == "+PATH=/a:/b\n"
    assert " +PATH=/a:/b\n" in site.mlc("show", "cache", "lib").stdout


def test_reports(app):
    app.script("top", deps=[{"tags": "t,app", "version": "3"}])
    flags = ["--print_deps", "--print_versions", "--dump_version_info", "--time", "--mlc_isolate"]
    done = app.run("t,top", *flags, "-j")
    assert json.loads(done.stdout)["new_state"] == {"print_deps": ["mlcr t,app"]}
    assert "  app 3\n" in done.stderr
    assert json.loads((app.cwd / "version_info.json").read_text())[1]["app"]["version"] == "3"
    assert not (app.home / "local/runs").exists()


def test_at_a_terminal_the_user_chooses_and_a_step_can_prompt(site):
    for name in "ab":
        site.script(name, f'read -r word; echo "{name} $word" >> "$TRACE"', tags=["t", "either"])
    ours, theirs = pty.openpty()
    with site.start("run", "script", "t,either", stdin=theirs) as process:
        os.write(ours, b"1\ntyped\n")
        assert "Several scripts match" in process.communicate()[1]
    os.close(ours)
    os.close(theirs)
    assert site.trace() == ["b typed"]


PROGRAM = """
import json, mlc
from mlc.script_action import ScriptExecutionError
env = {"MLC_X": "$(text)"}
run = mlc.access({"action": "run", "automation": "script", "tags": "t,app", "y": "2", "env": env})
(found,) = mlc.access({"action": "search", "target": "script", "tags": "t,app"})["list"]
try:
    mlc.access({"action": "run", "target": "script", "tags": "t,absent"})
except ScriptExecutionError as error:
    raised = str(error)
bad = mlc.access({"action": "frobnicate", "target": "script"})["return"]
print(json.dumps([run["return"], env, found.meta["alias"], found.repo.meta["alias"], raised, bad]))
"""


def test_access(app):
    out = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], env=app.env, cwd=app.cwd, text=True
    )
    raised = "no script has the tags `t,absent`"
    assert json.loads(out.splitlines()[-1]) == [
        0,
        {"MLC_X": "$(text)", "Y": "2"},
        "app",
        "test-repo",
        raised,
        1,
    ]
    assert app.trace() == ["$(text) 2"]


# The `mlc` that some versions of pip write imports `re` itself.
RUN_AS_JSON = "from mlc.cli.main import main; main(['run', 'script', 't,app', '-j'])"


def test_a_cached_run_imports_no_library(site):
    library = site.script("lib", "true", cache=True, env={"A": "<<<B>>>", "B": "b"})
    for folder in (library, site.script("app", "true", deps=[{"tags": "t,lib"}])):
        os.utime(folder / "meta.yaml", (1e9, 1e9))
    site.run("t,app")
    command = [sys.executable, "-X", "importtime", "-c", RUN_AS_JSON]
    log = subprocess.run(command, env=site.env, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    libraries = {"docker", "jinja2", "packaging", "requests", "rich", "tabulate", "yaml"}
    assert "mlc.run.walk" in imported
    assert imported.isdisjoint({*libraries, "argparse", "dataclasses", "logging", "subprocess"})
    assert imported.isdisjoint({"collections", "contextlib", "enum", "json", "re", "signal"})
