"""What each release stored or promised holds in this one. The samples here are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from mlc_mlperf import stored
from tools.interface import promised
from tools.sample_release import REHEARSAL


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


def test_a_pinned_answer_is_not_asked_for_again(release):
    assert release.exports("released,sealed", "--n=9", env={"ANSWER": "new"})["ANSWER"] == "old"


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


def sample_url(release):
    return json.loads((release.root / "download.lock.json").read_text())["request"]["url"]


def test_a_download_is_not_fetched_again(release):
    exports = release.exports("download,file", f"--url={sample_url(release)}", "--offline")
    assert Path(exports["MLC_DOWNLOAD_DOWNLOADED_PATH"]).read_text() == "a sample\n"


def test_an_exported_file_serves_another_home(release):
    shutil.rmtree(release.home)
    release.mlc("import", "cache", release.root / "export.tar")
    replay = release.mlc("replay", release.root / "download.lock.json", "--offline", "-j")
    path = json.loads(replay.stdout)["new_env"]["MLC_DOWNLOAD_DOWNLOADED_PATH"]
    assert Path(path).read_text() == "a sample\n"


def test_results_become_a_submission(release):
    release.run("generate,inference,submission", *REHEARSAL)
    (result,) = json.loads((release.cwd / "summary.json").read_text())["results"]
    assert (result["Model"], result["Scenario"]) == ("gptj-99-trial", "Offline")


def test_a_submission_is_known_as_the_generators_own(release):
    tree = release.root / "submission"
    flags = (*REHEARSAL, f"--submission_dir={tree}", "--hw_name=renamed", "--clean")
    release.run("generate,inference,submission", *flags)
    (system,) = (tree / "open/Sample/results").iterdir()
    assert system.name.startswith("renamed")


def test_the_records_of_results_open(release):
    results = release.home / "local/results"
    for pattern in ("targets/**/*.json", "mlcrun-*.json"):
        records = [stored.load(path) for path in results.rglob(pattern)]
        assert records
        assert all(records)


def test_every_promised_name_is_kept(release):
    assert set((release.root / "interface.txt").read_text().splitlines()) - promised() == set()
