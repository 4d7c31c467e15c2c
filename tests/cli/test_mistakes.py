"""What someone new types, and the odd surroundings that they type it in."""

import io
import json
import shutil
import subprocess

import pytest

from mlc.cli.main import main
from mlc.cli.render.terminal import Terminal
from mlc.errors import Error
from tests.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("mistakes"))
    site.script("app", run="echo data", cache=True)
    site.script("strict", sealed=True, inputs={"model": {}})
    site.run("t,app")
    return site


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("run script t,strict --model bert --dry_run", "`--model=bert`"),
        ("run script t,strict --model bert --device cpu", "`--model=bert`"),
        ("run script --model bert t,strict", "`--model=bert`"),
        ("run script --clean t,strict --model bert", "`--model=bert`"),
        ("run script t,strict --model = bert", "`--model=bert`"),
        ("run script t,strict --model= bert", "`--model=bert`"),
        ("run script t,strict --env A=1", "`--env.A=1`"),
        ("run script t,strict --hf_token hunter2", "`--hf_token=VALUE`"),
        ("run script t,strict --env MY_TOKEN=hunter2", "`--env.MY_TOKEN=VALUE`"),
        ("run script t,strict hf_token=hunter2", "`--hf_token=…`"),
        ("run script t,strict --dry_run _short", "with commas"),
        ("run script run script t,strict", "says `run script` already"),
        ("experiment script t,app --exp.size 1:3", "`--exp.size=1:3`"),
        ("run script -tags=t,app", "`--tags=…`, with two plain hyphens"),
        ("run script t,app \u2014dry_run", "`--dry_run`, with two plain hyphens"),
        ("run script t,app -json", "`--json`"),
        ("-version", "`--version`"),
        ("list run --last 5", "`--last=5`"),
        ("list run --last", "`--last=N`"),
        ("show run --step app", "`--step=app`"),
        ("add script new --tags a,b", "`--tags=a,b`"),
        ("pull repo /no/lib --pat hunter2", "`--pat=TOKEN`"),
        ("run t,app", "`mlc run script t,app`"),
        ("show t,app", "`mlc show script t,app`"),
        ("t,app", "`mlcr t,app`"),
        ("script run t,app", "`mlc run script t,app`"),
        ("run list", "`mlc list run`"),
        ("experiments list", "`mlc list experiment`"),
        ("repos", "`mlc list repo`"),
        ("remove cache", "`mlc rm`"),
        ("run script t,strict --slurm_partition=a", "is for `mlcsr`"),
        ("run script t,strict --exp.model,=a,b", "is for `mlce`"),
        ("slurm-run script t,strict --partition=a --dry_run", "`--slurm_partition`?"),
        ("experiment script t,strict --repeat=2 --dry_run", "`--exp_repeat`?"),
        ("prune cache --older_than=30", "`30d`"),
        ("prune cache --max_size=200", "`200GB`"),
        ("rm run --older_than=30 -f", "`30d`"),
    ],
)
def test_a_slip_is_answered_with_what_to_type(site, command, said, monkeypatch, capfd):
    monkeypatch.setenv("MLC_REPOS", str(site.home))
    # These would outlast the call, in the process that runs the other tests.
    for name in ("signal.signal", "gc.freeze", "gc.set_threshold"):
        monkeypatch.setattr(name, lambda *_: None)
    assert main(command.split()) == 2
    out, err = capfd.readouterr()
    assert said in err and "hunter2" not in err and not out


def test_mlcflow_s_ways_to_name_a_thing(site):
    (entry,) = json.loads(site.mlc("find", "cache", "app", "-j").stdout)["list"]
    assert site.mlc("find", "cache", f"--uid={entry['uid']}").stdout == f"{entry['path']}\n"
    (script,) = json.loads(site.mlc("show", "script", "--alias=app", "-j").stdout)["list"]
    assert site.mlc("find", "script", f"--uid={script['uid']}").stdout == f"{script['path']}\n"
    made = site.mlc("add", "script", "--item=local:made").stdout
    assert site.mlc("rm", "script", "--item=made", "-f").stdout == f"removed {made}"


def in_shell(site, text):
    return subprocess.run(
        ["bash", "-c", text], cwd=site.cwd, env=site.env, capture_output=True, text=True
    )


def test_a_closed_stream_swallows_only_its_own_text(site):
    assert in_shell(site, "mlcr t,app --renew 2>&- <&-").stdout == "data\n"
    assert json.loads(in_shell(site, "mlc list cache -j 2>&-").stdout)["list"]
    done = in_shell(site, "mlc list repo >&-")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_deleted_folder_is_named(site):
    done = in_shell(site, "mkdir gone && cd gone && rmdir ../gone && mlcr t,app")
    assert done.returncode == 1 and "the current folder has been deleted" in done.stderr


def test_a_home_that_cannot_be_used_is_named(site):
    (site.root / "file").touch()
    done = site.run("detect,os", env={"MLC_REPOS": str(site.root / "file")}, code=1)
    assert "MLC_REPOS chooses another" in done.stderr


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_home_in_a_new_place_uses_its_own_repos(tmp_path, carry):
    site, new = Site(tmp_path), tmp_path / "new"
    site.script("outside")
    site.mlc("add", "repo", "lab")
    carry(site.home, new)
    repos = json.loads(site.mlc("list", "repo", "-j", env={"MLC_REPOS": str(new)}).stdout)["list"]
    assert [repo["path"] for repo in repos[:-1]] == [f"{new}/local", str(site.repo), f"{new}/lab"]


def test_a_hook_s_own_broken_pipe_is_a_failure(site):
    site.script("piper", customize="def preprocess(i):\n    raise BrokenPipeError")
    assert "BrokenPipeError" in site.run("t,piper", code=1).stderr


def test_help_describes_the_script_that_would_run(site):
    (described,) = json.loads(site.run("mlperf", "--help", "-j").stdout)["list"]
    first = site.mlc("find", "script", "mlperf").stdout.splitlines()[0]
    assert described["path"] == first


def test_the_end_of_input_chooses_nothing(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    with pytest.raises(Error, match="nothing was chosen"):
        Terminal().choose("Several scripts match", ["a", "b"])


def test_help_fits_a_narrow_terminal(site):
    page = site.mlc("help", "mlcd", env={"COLUMNS": "50"}).stdout
    rows = [line for line in page.splitlines() if line.startswith("  ") and " " in line.strip()]
    assert "mlc docker script" in page and max(map(len, rows)) <= 50


@pytest.mark.parametrize(
    "meta",
    [
        {"input_mapping": {"key": "MY_TOKEN"}, "default_env": {"MY_TOKEN": "hunter2"}},
        {"variations": {"a": {"env": {"MY_PASSWORD": "hunter2"}}}},
        {"sealed": True, "inputs": {"api_key": {"default": "hunter2"}}},
        {"sealed": True, "inputs": {"code": {"default": "hunter2", "secret": True}}},
    ],
)
def test_no_description_of_a_script_holds_its_secret(site, meta):
    site.script("private", **meta)
    commands = ("help script private", "show script private", "doc script private --print")
    printed = "".join(site.mlc(*command.split(), "-j").stdout for command in commands)
    assert "***" in printed and "hunter2" not in printed


@pytest.mark.parametrize(
    ("flag", "command"),
    [
        ("--docker", "mlcd"),
        ("--docker_it", "mlcd"),
        ("--exp.n,=1,2", "mlce"),
        ("--remote_host=box", "mlcrr"),
        ("--slurm_time=3", "mlcsr"),
    ],
)
def test_a_targets_flag_on_an_open_script_names_its_command(site, flag, command):
    assert f"are for `{command}`" in site.run("t,app", flag).stderr


def test_a_script_that_starts_its_own_container_takes_dockers_flags(site):
    site.script("launcher", input_mapping={"docker": "USE_DOCKER"})
    assert "warning" not in site.run("t,launcher", "--docker", "--docker_it").stderr


def test_a_warning_is_given_once_though_the_request_is_resolved_twice(site):
    plan = site.mlc("docker", "script", "t,app", "--colour=red", "--docker_it", "--dry_run")
    assert plan.stderr.count("has no flag") == 1


def test_a_choice_made_without_asking_is_named(site):
    assert "scripts match; using `detect-cpu`" in site.run("detect").stderr
    assert "scripts match" not in site.run("detect,os").stderr
