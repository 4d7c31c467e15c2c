"""What each release stored opens in this one. The samples beside this file are never edited."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.*.*/")), ids=lambda path: path.name)
def release(site, request):
    shutil.copytree(request.param, site.root, dirs_exist_ok=True)
    return site


def listed(site, *command):
    return json.loads(site.mlc(*command, "-j").stdout)["list"]


@pytest.mark.parametrize(("kind", "number"), [("open", 3), ("sealed", 4)])
def test_cache_entries_are_hits(release, kind, number):
    exports = release.exports(f"released,{kind}", f"--n={number}", "--only_execute_from_cache")
    assert exports["SQUARE"] == str(number**2)
    assert Path(exports["DIR"]).parent == release.home / "local/cache"
    assert Path(exports["DIR"], "number").read_text() == f"{number}\n"


def test_run_records_are_shown_with_their_logs(release):
    (run,) = [run for run in listed(release, "list", "run") if "--n=4" in run["command"]]
    assert run["status"] == "done"
    assert "squaring 4" in release.mlc("show", "run", run["id"], "--logs").stdout


def test_a_lock_replays(release):
    replay = release.mlc("replay", release.root / "lock.json")
    assert "SQUARE=16" in replay.stdout


def test_an_experiment_is_shown_and_is_not_run_again(release):
    before = release.mlc("show", "experiment").stdout
    assert "25" in before.split()
    release.mlc("experiment", "script", "released,open", "--exp.n,=3,5")
    assert release.mlc("show", "experiment").stdout == before
    assert len(listed(release, "list", "experiment")) == 1
