"""What a command leaves when it is killed, and what is on the disk before it counts."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from mlc_cache.drafts import Draft
from mlc_cache.files import clear_drafts
from tests.file_server import FileServer
from tests.package_index import tar_gz
from tests.site import wait_until

# Runs `mlc`, and kills it as it is about to rename something to a path that holds KILL_AT.
KILLED_MLC = """
import os, sys
from mlc.cli.main import main

def kill(event, arguments):
    if event == "os.rename" and os.environ["KILL_AT"] in os.fspath(arguments[1]):
        os.kill(os.getpid(), 9)

sys.addaudithook(kill)
sys.argv[0] = "mlc"
main()
"""
# Runs `mlc`, and notes each flush and rename in TRACE.
TRACED_MLC = """
import os, sys
from mlc.cli.main import main

trace, fsync = open(os.environ["TRACE"], "a", buffering=1), os.fsync
os.fsync = lambda fd: (print("flush", os.fstat(fd).st_ino, file=trace), fsync(fd))[1]
sys.addaudithook(lambda event, a: event == "os.rename" and print("rename", a[1], file=trace))
sys.argv[0] = "mlc"
main()
"""
STAGES = "def run(step):\n    (step.work_dir / 'f').touch()\n    step.stage('mlc_cache')\n"


def run_wrapped(site, wrapper, arguments, **env):
    argv = [sys.executable, "-c", wrapper, *arguments]
    return subprocess.run(argv, cwd=site.cwd, env={**site.env, **env}, capture_output=True)


def half_written(site):
    patterns = ("*mlc-draft-*", "scratch", ".trash-*")
    return [path for pattern in patterns for path in site.root.rglob(pattern)]


@pytest.fixture
def url():
    with FileServer() as server:
        yield server.add("/a.tgz", tar_gz({"top/file": b"content"}))


@pytest.mark.parametrize("cure", ["rerun", "prune"])
@pytest.mark.parametrize(
    "command, kill_at",
    [
        ("run script download-and-extract,_extract --url=URL --to=out", "out/top"),
        ("run script download,file --url=URL --download_path=out", "out/a.tgz"),
        ("run script download,file --url=URL", "blobs/names"),
        ("run script download,file --url=URL", "meta.json"),
        ("export cache out.tar --tags=download,file --url=URL", "out.tar"),
        ("import cache in.tar", "blobs/sha256"),
    ],
)
def test_what_a_kill_leaves_is_cleared(site, url, command, kill_at, cure):
    if "import" in command:
        elsewhere = {"MLC_REPOS": str(site.root / "elsewhere")}
        site.mlc("export", "cache", "in.tar", "--tags=download,file", f"--url={url}", env=elsewhere)
    arguments = command.replace("URL", url).split()
    assert run_wrapped(site, KILLED_MLC, arguments, KILL_AT=kill_at).returncode == -signal.SIGKILL
    assert half_written(site)
    site.mlc(*(arguments if cure == "rerun" else ["prune", "cache"]))
    # A note of a draft is a link of a few bytes, which only `prune` deletes.
    assert not [path for path in half_written(site) if cure == "prune" or path.exists()]


def test_prune_clears_a_killed_runs_scratch_folder_and_staged_package(site):
    site.script("stages", sealed=True, customize=STAGES)
    run_wrapped(site, KILLED_MLC, ["run", "script", "t,stages"], KILL_AT="local/staged")
    left = half_written(site)
    assert {"scratch"} < {path.name for path in left}
    assert json.loads(site.mlc("prune", "cache", "--dry_run", "-j").stdout)["leftovers"] > 0
    assert half_written(site) == left
    site.mlc("prune", "cache")
    assert not half_written(site)


def test_prune_clears_the_temporary_files_of_0_1_0_once_they_are_old(site):
    names = ["local/blobs/tmpab12cd34/blob", ".lab.cloning/file", "local/pins/.a.json.0123abcd"]
    own = site.home / "local/script/mine/.notes.0123abcd"
    paths = [site.home / name for name in names]
    for path in [*paths, own]:
        path.parent.mkdir(parents=True)
        path.touch()
    site.mlc("prune", "cache")
    assert all(path.exists() for path in paths)
    for path in site.home.rglob("*"):
        os.utime(path, (0, time.time() - 86400))
    site.mlc("prune", "cache")
    assert own.exists() and not any(path.exists() for path in paths)


def test_a_draft_in_use_is_not_cleared(tmp_path):
    with Draft(tmp_path) as draft:
        os.mkdir(draft)
        assert clear_drafts(str(tmp_path)) == {} and os.path.isdir(draft)
    assert not os.listdir(tmp_path)


def test_prune_and_list_pass_over_an_entry_that_is_being_renewed(site):
    wait = 'touch "$TRACE"; while [ -e "$TRACE.hold" ]; do sleep .05; done'
    site.script("slow", run=wait, cache=True)
    site.run("t,slow"), site.trace()
    (hold := site.root / "trace.hold").touch()
    with site.start("run", "script", "t,slow", "--renew") as renewal:
        try:
            wait_until((site.root / "trace").exists)
            assert "a run is renewing" in site.mlc("prune", "cache", "--max_size=0").stderr
            assert "is being renewed" in site.mlc("list", "cache").stderr
        finally:
            hold.unlink()
        assert renewal.wait() == 0
    assert "[cached]" in site.run("t,slow", "--dry_run").stdout


def flushed_before_the_record(site, *request):
    """The entry that a request builds, and the inodes that were flushed before it counted."""
    assert run_wrapped(site, TRACED_MLC, ["run", "script", *request]).returncode == 0
    trace = site.trace()
    end = next(number for number, line in enumerate(trace) if line.endswith("/meta.json"))
    entry = site.home / os.path.dirname(trace[end].removeprefix("rename "))
    return entry, {int(line[6:]) for line in trace[:end] if line.startswith("flush")}


def test_downloads_and_large_entries_are_flushed_before_they_count(site, url):
    site.script("large", run="mkdir d; head -c 2000000 /dev/zero > d/f", cache=True)
    for request in (["t,large"], ["download,file", f"--url={url}"]):
        entry, flushed = flushed_before_the_record(site, *request)
        assert {path.stat().st_ino for path in [entry.parent, entry, *entry.rglob("*")]} <= flushed
    assert (site.home / "local/blobs/sha256").stat().st_ino in flushed


def test_a_large_file_that_is_exported_from_outside_the_cache_is_flushed(site):
    run = 'head -c 2000000 /dev/zero > "$TO"; echo "MADE=$TO" > tmp-run-env.out'
    site.script("away", run=run, cache=True, input_mapping={"to": "TO"}, new_env_keys=["MADE"])
    _, flushed = flushed_before_the_record(site, "t,away", f"--to={site.cwd}/made")
    assert {site.cwd.stat().st_ino, (site.cwd / "made").stat().st_ino} <= flushed


def test_a_trivial_entry_is_not_flushed(site):
    site.script("small", run="echo x > f", cache=True)
    entry, flushed = flushed_before_the_record(site, "t,small")
    seconds = json.loads((entry / "meta.json").read_text())["mlcrun"]["seconds"]
    assert bool(flushed) == (seconds >= 1)


@pytest.mark.parametrize("keep, size", [(0, 2**33), (2000, 2000), (1024, 2**33)])
def test_an_unfinished_copy_of_a_bundle_is_refused(site, url, keep, size):
    site.mlc("export", "cache", "a.tar", "--tags=download,file", f"--url={url}")
    for length in (keep, size):
        os.truncate(site.cwd / "a.tar", length)
    assert "damaged" in site.mlc("import", "cache", "a.tar", code=1).stderr
