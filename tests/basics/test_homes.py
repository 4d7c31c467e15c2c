"""Homes that are moved, copied or shared by a group."""

import io
import json
import os
import shutil
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

from mlc.home import Home
from tests.basics.test_git import make_repo
from tests.package_index import publish_model, tar_gz

GIT_SCRIPT_OF_0_1_0 = {
    "checkout.py": "61fb431c318fc76d9b5f",
    "customize.py": "8da48f56f30df430e05f",
    "meta.yaml": "efa4eb3236c9c364510f",
}
# As `pip install` leaves an environment in a community script's entry.
MAKE_TOOL = """
    echo built >> "$TRACE"
    python3 -m venv --without-pip env
    printf '#!%s/env/bin/python\\nimport sys; print(sys.prefix)\\n' "$PWD" > env/bin/tool
    chmod +x env/bin/tool
    ln -s "$PWD/env/bin/tool" tool
    echo "TOOL=$PWD/tool" > tmp-run-env.out
    echo "FLAGS=-I$PWD/env" >> tmp-run-env.out
"""


def relocate(site, how):
    """Put the home in another place, and go on there. Returns the old place."""
    old, site.home = site.home, site.root / "new place"
    subprocess.run([*how.split(), old, site.home], check=True)
    site.env["MLC_REPOS"] = str(site.home)
    return old


@pytest.mark.parametrize("how, old_stays", [("mv", False), ("cp -r", True), ("cp -a", False)])
def test_nothing_is_fetched_or_built_again_in_another_place(site, server, index, how, old_stays):
    publish_model(server, "org/tiny", {"config.json": b"{}", "model.safetensors": b"weights"})
    url = server.add("/data.tgz", tar_gz({"data/a.txt": b"a"}))
    site.script("tool", run=MAKE_TOOL, cache=True, new_env_keys=["TOOL", "FLAGS"])
    requests = [
        ["download-and-extract,_extract", f"--url={url}"],
        ["get,ml-model", "--source=org/tiny"],
        ["get,python-env"],
        ["t,tool"],
    ]
    for request in requests:
        site.run(*request)
    entries = sorted(os.listdir(site.home / "local/cache"))
    site.trace(), server.requests.clear()
    if how == "cp -a":  # as 0.1.0 left a home
        (site.home / "local/places.json").unlink()
    old = relocate(site, how)
    if not old_stays:
        shutil.rmtree(old, ignore_errors=True)
    site.mlc("prune", "cache")
    exports = {}
    for request in requests:
        exports.update(site.exports(*request))
    assert not server.requests and not site.trace()
    assert sorted(os.listdir(site.home / "local/cache")) == entries
    assert f"{old}/" not in json.dumps(exports)
    assert Path(exports["MLC_EXTRACT_EXTRACTED_PATH"], "data/a.txt").read_text() == "a"
    assert Path(exports["MLC_ML_MODEL_PATH"], "model.safetensors").stat().st_nlink == 2
    subprocess.run([exports["MLC_PYTHON_BIN_WITH_PATH"], "-c", "import numpy"], check=True)
    assert subprocess.check_output([exports["TOOL"]], text=True).startswith(str(site.home))


def test_a_copy_keeps_what_was_imported_and_its_own_repos(site, server):
    url = server.add("/a.bin", "data")
    site.run("download,file", f"--url={url}")
    site.mlc("export", "cache", "a.tar", "--from_lock=last")
    site.mlc("rm", "cache", "-f")
    site.mlc("import", "cache", "a.tar")
    site.mlc("add", "repo", "lab")
    site.mlc("add", "script", "lab:greet", "--tags=greet")
    relocate(site, "cp -r")
    site.mlc("prune", "cache")
    site.run("download,file", f"--url={url}", "--offline")
    assert site.mlc("find", "script", "greet").stdout.startswith(str(site.home))


def test_what_was_damaged_before_a_copy_is_made_again(site, server):
    url = server.add("/data.tgz", tar_gz({"data/a.txt": b"a", "data/b.txt": b"b"}))
    request = ["download-and-extract,_extract", f"--url={url}"]
    Path(site.exports(*request)["MLC_EXTRACT_EXTRACTED_PATH"], "data/b.txt").unlink()
    relocate(site, "cp -r")
    assert Path(site.exports(*request)["MLC_EXTRACT_EXTRACTED_PATH"], "data/b.txt").exists()


def test_a_model_is_watched_through_a_linked_folder(site):
    for name in ("model", "shards"):
        (site.cwd / name).mkdir()
        (site.cwd / name / "weights.bin").write_text("one")
    (site.cwd / "model/more").symlink_to("../shards")
    before = site.exports("get,ml-model", "--source=./model")["MLC_ML_MODEL_STAMP"]
    (site.cwd / "shards/weights.bin").write_text("another")
    assert site.exports("get,ml-model", "--source=./model")["MLC_ML_MODEL_STAMP"] != before


def test_a_checkout_that_0_1_0_made_is_still_a_hit(site):
    request = ["get,git,repo", f"--url={make_repo(site.root / 'origin', 'one')}"]
    record = Path(site.exports(*request)["MLC_GIT_CHECKOUT_PATH"]).parent / "meta.json"
    meta = json.loads(record.read_text())
    for files, is_hit in [(GIT_SCRIPT_OF_0_1_0, True), ({"meta.yaml": "edited"}, False)]:
        meta["mlcrun"]["files"] = files
        record.write_text(json.dumps(meta))
        assert ("[cached]" in site.run(*request, "--dry_run").stdout) == is_hit


def test_only_paths_into_a_former_place_are_moved(tmp_path):
    (tmp_path / "local").mkdir()
    home = Home(str(tmp_path))
    home.add_places(["/old"])
    moved = home.to_present_root('{"a": "/old/local/x", "b": "/bin:/old/local"} -L/old/local')
    assert moved.count(f"{tmp_path}/local") == 3 and "/old" not in moved
    others = "/data/old/local /older/local /old/absent"
    assert home.to_present_root(others) == others


def test_all_in_a_groups_home_is_open_to_the_group(site, server, index):
    site.home.mkdir()
    site.home.chmod(0o2775)
    with tarfile.open(site.cwd / "a.tar", "w") as tar:
        for name, kind, mode in [("d", tarfile.DIRTYPE, 0o700), ("d/f", tarfile.REGTYPE, 0o600)]:
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, mode
            tar.addfile(member, io.BytesIO())
    site.script("private", run="mkdir -m 700 own; touch own/f; chmod 600 own/f", cache=True)
    for request in [
        ["extract,file", "--input=a.tar"],
        ["download,file", f"--url={server.add('/a.bin', 'data')}"],
        ["get,python-env"],
        ["t,private"],
    ]:
        site.run(*request, umask=0o002)
    closed = []
    for path in (site.home / "local/cache").rglob("*"):
        mode = path.lstat().st_mode
        if (mode & stat.S_IRWXU) >> 3 != mode & stat.S_IRWXG:
            closed.append(path)
    assert not closed
