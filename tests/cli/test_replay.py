"""`--lock`, `--prefetch`, `--offline`, replay, export and import, on a benchmark in miniature."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import Error
from mlc.run.reproduce.lock_file import checked_lock, differences, read_lock
from tests.file_server import FileServer
from tests.package_index import PackageIndex, publish_model
from tests.site import Site, reserved_port

MEASURE = """
import os, pathlib

def run(step):
    code = "import extra, built; print(extra.__version__)"
    version = step.run([step.env["MLC_PYTHON_BIN_WITH_PATH"], "-c", code]).output.strip()
    weights = pathlib.Path(step.env["MLC_ML_MODEL_PATH"], "model.safetensors").read_text()
    data = pathlib.Path(step.env["MLC_DOWNLOAD_DOWNLOADED_PATH"]).read_text()
    with open(os.environ["TRACE"], "a") as trace:
        print(version, weights, data, "again" * bool(step.inputs["rerun"]), file=trace)
    return {}
"""
FIRST = ["1 weights data "]
FIRST_AGAIN = ["1 weights data again"]


@pytest.fixture
def server():
    with FileServer() as server:
        server.index = PackageIndex(server)
        server.index.add("numpy")
        server.index.add("extra", "1")
        server.index.add_source("built", "1")
        publish_model(server, "org/tiny", {"model.safetensors": b"weights"})
        server.add("/data.txt", "data")
        yield server


def with_benchmark(site, server):
    site.env.update(server.index.environment())
    deps = [
        {"tags": "get,python-env", "packages": "extra,built"},
        {"tags": "get,ml-model", "source": "org/tiny"},
        {"tags": "download,file", "url": f"{server.url}/data.txt"},
    ]
    inputs = {"rerun": {"type": "bool"}}
    site.script("bench", customize=MEASURE, sealed=True, measures=True, deps=deps, inputs=inputs)
    return site


@pytest.fixture
def here(site, server):
    return with_benchmark(site, server)


@pytest.fixture
def there(tmp_path, server):
    return with_benchmark(Site(tmp_path / "another place"), server)


def test_a_replay_keeps_to_its_lock_while_the_world_moves_on(here, there, server):
    lock = here.cwd / "lock.json"
    here.run("t,bench", f"--lock={lock}")
    assert here.trace() == FIRST
    server.index.add("extra", "2")
    publish_model(server, "org/tiny", {"model.safetensors": b"retrained"}, "b" * 40)
    there.run("t,bench")
    assert there.trace() == ["2 retrained data "]
    assert "matches its lock" in there.mlc("replay", lock, "--strict").stderr
    assert there.trace() == FIRST_AGAIN


def test_a_replay_finds_the_same_wheels_on_another_index_but_refuses_other_bytes(
    here, there, server
):
    lock = here.cwd / "lock.json"
    here.run("t,bench", f"--lock={lock}")
    for path in [path for path in server.files if path.startswith("/simple/files/extra")]:
        del server.files[path]
    mirror = PackageIndex(server, "/mirror")
    mirror.add("extra", "1")
    there.env.update(mirror.environment())
    server.add("/data.txt", "edited")
    assert (
        f"checksum mismatch for {server.url}/data.txt" in there.mlc("replay", lock, code=1).stderr
    )
    server.add("/data.txt", "data")
    there.mlc("replay", lock)
    assert there.trace() == FIRST_AGAIN


def test_an_export_runs_elsewhere_with_no_network(here, there, server):
    missing = there.run("t,bench", "--offline", code=1).stderr
    assert all(name in missing for name in ("numpy", "extra", "org/tiny", "data.txt"))
    assert not server.requests

    bundle = here.root / "bench.tar"
    here.run("t,bench", "--prefetch")
    shutil.rmtree(here.home / "local/blobs/sha256")
    here.mlc("export", "cache", bundle, "--tags=t,bench")
    assert here.trace() == []
    shutil.rmtree(here.home)
    server.requests.clear()
    lock = json.loads(there.mlc("import", "cache", bundle, "-j").stdout)["lock"]
    there.mlc("prune", "cache", "--force")
    there.run("t,bench", "--offline")
    assert there.trace() == FIRST
    there.mlc("replay", lock, "--offline", "--strict")
    assert there.trace() == FIRST_AGAIN and not server.requests


def test_the_last_answer_serves_when_the_hub_cannot_be_reached(here, server):
    here.run("get,ml-model", "--source=org/tiny")
    with reserved_port() as port:
        closed = {"HF_ENDPOINT": f"http://127.0.0.1:{port}"}
        result = here.run("get,ml-model", "--source=org/tiny", "--new", env=closed)
    assert "using the last answer" in result.stderr


def test_a_damaged_export_is_refused_and_an_existing_file_is_kept(site, server):
    request = ["download,file", f"--url={server.add('/a', 'the content')}"]
    site.mlc("export", "cache", "a.tar", *request)
    assert "already exists" in site.mlc("export", "cache", "a.tar", *request, code=2).stderr
    assert "is a folder" in site.mlc("export", "cache", ".", *request, "--force", code=2).stderr
    whole = (site.cwd / "a.tar").read_bytes()
    other = {"MLC_REPOS": str(site.root / "other")}
    cut = whole[: whole.index(b"the content") + 3]
    for content in (whole.replace(b"the content", b"another one"), cut, b"text"):
        (site.cwd / "b.tar").write_bytes(content)
        assert "damaged" in site.mlc("import", "cache", "b.tar", env=other, code=1).stderr
    site.run(*request, "--offline", env=other, code=1)
    (site.cwd / "b.tar").write_bytes(whole.replace(b'{"format": 1', b'{"format": 9', 1))
    assert "newer mlcrun" in site.mlc("import", "cache", "b.tar", env=other, code=1).stderr
    assert "`mlc import cache` takes it" in site.mlc("replay", "a.tar", code=1).stderr
    (site.cwd / "b.tgz").write_bytes(gzip.compress(whole))
    site.mlc("import", "cache", "b.tgz", env=other)


def test_a_changed_script_is_named_and_paths_and_secrets_are_found_again(site):
    options = {"input_mapping": {"file": "FILE"}}
    folder = site.script("show", run='echo "$(cat "$FILE") $MY_TOKEN" > "$TRACE"', **options)
    (site.cwd / "in.txt").write_text("text")
    site.run("t,show", "--file=in.txt", "--env.MY_TOKEN=s3cr3t", "--lock=lock.json")
    lock = site.cwd / "lock.json"
    assert "s3cr3t" not in lock.read_text()
    lock.write_text(lock.read_text(), encoding="utf-8-sig", newline="\r\n")
    site.cwd = site.root
    assert "lacks MY_TOKEN" in site.mlc("replay", lock).stderr
    (folder / "run.sh").write_text((folder / "run.sh").read_text() + "\n")
    site.trace()
    assert "`show` has other files" in site.mlc("replay", lock, "--strict", code=1).stderr
    assert site.trace() == []
    assert "`show` has other files" in site.mlc("replay", lock, env={"MY_TOKEN": "other"}).stderr
    assert site.trace() == ["text other"]


def test_a_run_id_is_a_lock_and_other_things_are_not(site):
    run = json.loads(site.run("detect,os", "-j").stdout)["run"]
    assert "matches its lock" in site.mlc("replay", run.rpartition("/")[2]).stderr
    assert json.loads(site.mlc("replay", "last", "-j").stdout)["differences"] == []
    assert "no lock at" in site.mlc("replay", "absent", code=1).stderr
    (site.cwd / "other.json").write_text('{"format": 1}')
    assert "not a lock" in site.mlc("replay", "other.json", code=1).stderr


def test_a_replays_json_is_one_document_with_its_differences_and_no_secret(site):
    customize = """
    import os

    def run(step):
        step.observe("weather", os.environ["WEATHER"])
        return {"OUT": step.inputs["word"]}
    """
    inputs = {"word": {"type": "str", "secret": True}}
    site.script("look", customize=customize, sealed=True, inputs=inputs, new_env_keys=["OUT"])
    site.run("t,look", "--word=s3cr3t", "--lock=mlc.lock", env={"WEATHER": "sun"})
    site.env["WEATHER"] = "rain"
    replay = ["replay", "mlc.lock", "--word=s3cr3t", "-j"]
    result = json.loads(site.mlc(*replay).stdout)
    assert result["differences"] == ["weather: was sun, now rain"]
    assert result["new_env"] == {"OUT": "***"}
    assert "differs" in json.loads(site.mlc(*replay, "--strict", code=1).stdout)["error"]


def test_pins_keep_their_names_and_edited_ones_are_named(here):
    path = here.cwd / "lock.json"
    here.run("t,bench", "--prefetch", f"--lock={path}")
    text = path.read_text()
    # A replay finds a pin by its name, so other words would orphan those of every earlier lock.
    target = f"Python 3.{sys.version_info.minor} on {sys.platform}-{os.uname().machine}"
    assert set(json.loads(text)["pins"]) == {
        "Python version (at least 3.10 and at most 3.13)",
        "model org/tiny@main",
        f"packages of built,extra (cpu) for {target}",
        f"packages that build built-1.tar.gz for {target}",
    }
    path.write_text(text.replace('"version": "1"', '"version": "2"'))
    assert "was edited" in here.mlc("replay", path, code=1).stderr


@pytest.mark.parametrize("kind", ["model", "repository", "index"])
def test_a_pin_of_another_shape_is_named(here, server, kind):
    server.add("/set.uri", f"{server.url}/set")
    server.add("/set.md5", f"{hashlib.md5(b'a').hexdigest()}  a.txt\n")
    server.add("/set/a.txt", "a")
    git = ["git", "-C", here.cwd, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "empty", "--allow-empty"], check=True)
    request = {
        "model": ("get,ml-model", "--source=org/tiny"),
        "repository": ("get,git,repo", "--url=."),
        "index": ("download,file", f"--url={server.url}/set.uri"),
    }[kind]
    path = here.cwd / "lock.json"
    here.run(*request, f"--lock={path}")
    assert "matches its lock" in here.mlc("replay", path, "--renew").stderr
    lock = json.loads(path.read_text())
    (name,) = lock["pins"]
    for value in ("main", [], {"commit": "a" * 40, "files": {"a": 1}}):
        path.write_text(json.dumps({**lock, "pins": {name: value}}))
        assert f"the pin `{name}` was edited" in here.mlc("replay", path, code=1).stderr


def test_a_scripts_own_pin_of_another_shape_is_suspected(site):
    code = "def run(step):\n    return {} if step.pin('mine', lambda: {'a': 1})['a'] else None"
    site.script("pins", customize=code, sealed=True)
    path = site.cwd / "lock.json"
    site.run("t,pins", f"--lock={path}")
    path.write_text(path.read_text().replace('"a": 1', '"b": 1'))
    assert "if the lock's pins were edited" in site.mlc("replay", path, code=1).stderr


def test_differences_name_each_package_and_file():
    def lock(packages, sha256):
        download = {"name": f"{sha256}.bin", "sha256": sha256}
        return {"scripts": {}, "pins": {"packages": packages}, "downloads": [download]}

    assert list(differences(lock({"a": "1", "b": "1"}, "x"), lock({"a": "2", "b": "1"}, "y"))) == [
        "packages: a was 1, now 2",
        "these downloads of the lock went unused: x.bin",
        "these downloads are not in the lock: y.bin",
    ]


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("uid"), inner),
)
EMPTY_LOCK = {"format": 1, "request": {"tags": "a"}, "scripts": {}, "pins": {}, "downloads": []}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lock_is_json_whatever_its_name_and_size(tmp_path, encoding):
    lock = {**EMPTY_LOCK, "request": {"text": "\N{ROCKET}", "rate": 1e-05, "long": "x" * 5_000_000}}
    (tmp_path / "mlc.lock").write_text(json.dumps(lock, indent=2), encoding, newline="\r\n")
    assert read_lock(tmp_path / "mlc.lock") == lock


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(EMPTY_LOCK, indent=2)[:30], "line 3"),
        ("[" * 100_000, "cannot be read as JSON"),
        (json.dumps({**EMPTY_LOCK, "format": 2, "pins": None}), "newer mlcrun"),
        (json.dumps({"format": 2, "steps": [], "lock": EMPTY_LOCK}), "newer mlcrun"),
        (json.dumps({**EMPTY_LOCK, "format": 0}), "no format 0"),
        (json.dumps({**EMPTY_LOCK, "downloads": [{}]}), "download 1 needs text under `url`"),
        (json.dumps({**EMPTY_LOCK, "more": json.loads("[" * 70 + "]" * 70)}), "64 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mangled_lock_is_refused_with_its_flaw(tmp_path, text, message):
    (tmp_path / "lock.json").write_text(text)
    with pytest.raises(Error) as caught:
        read_lock(tmp_path / "lock.json")
    assert message in f"{caught.value} {caught.value.details}"


@given(st.sampled_from(sorted(EMPTY_LOCK)), VALUES)
def test_a_lock_is_refused_or_usable(key, value):
    try:
        lock = checked_lock({**EMPTY_LOCK, key: value}, "lock.json")
    except Error:
        return
    assert list(differences(lock, lock)) == []


@pytest.mark.model
def test_the_main_command_exported_and_replayed(unqueued_site, tmp_path):
    request = ["run-mlperf,inference,_accuracy-only", "--model=gptj-99", "--test_query_count=2"]
    lock, bundle = tmp_path / "lock.json", tmp_path / "main.tar"
    flags = ["--threads=1", "--results_dir=results", "-j"]
    first = json.loads(unqueued_site.run(*request, *flags, f"--lock={lock}").stdout)["metrics"]
    unqueued_site.mlc("export", "cache", bundle, *request)
    there = Site(tmp_path / "there")
    there.env.update(PIP_FIND_LINKS="", MLC_PYTORCH_CPU_INDEX="")
    there.mlc("import", "cache", bundle)
    bundle.unlink()
    again = json.loads(there.mlc("replay", lock, "--offline", "--strict", "-j").stdout)["metrics"]
    shutil.rmtree(there.home)
    scores = [name for name in first if "rouge" in name.lower()]
    assert scores and [again[name] for name in scores] == [first[name] for name in scores]
