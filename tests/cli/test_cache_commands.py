import json
import os
import pty
import time
from pathlib import Path

import pytest

from mlc_cache.blobs import BlobStore
from tests.site import wait_until


def listed(site, *args):
    return json.loads(site.mlc(*args, "-j").stdout)["list"]


@pytest.fixture
def entry(site):
    """Writes an entry as mlcflow does."""

    def write(name, size=0, unused_days=0, tags=(), exports=None, **meta):
        folder = site.home / f"local/cache/{name}_00000000"
        folder.mkdir(parents=True)
        (folder / "payload").write_bytes(bytes(size))
        (folder / "mlc-cached-state.json").write_text(json.dumps({"new_env": exports or {}}))
        meta.update(uid=f"uid-{name}", tags=["t", name, *tags], associated_script_item=f"{name}, 0")
        (folder / "meta.json").write_text(json.dumps(meta))
        os.utime(folder / "meta.json", (0, time.time() - unused_days * 86400))
        return folder

    return write


def left(site):
    return sorted(path.name.partition("_")[0] for path in (site.home / "local/cache").iterdir())


def test_find_show_and_list(site, entry):
    a = entry("a", 5000, 3, ["_x"], {"OUT": "with s3cret-value", "GH_TOKEN": "s3cret-value"})
    b = entry("b")
    entry("old", cache_expiration=1)
    for text, found in [("t", [a, b]), ("t,_x", [a]), ("t,-a", [b]), ("uid-b", [b]), ("z", [])]:
        assert site.mlc("find", "cache", text).stdout.split() == list(map(str, found))
    shown = site.mlc("show", "cache", "--tags=a").stdout
    assert "OUT=with ***" in shown and "s3cret" not in shown
    rows = site.mlc("list", "cache").stdout.splitlines()
    assert "5.1 kB" in rows[1] and "3 d 0 h ago" in rows[1] and "expired" in rows[3]


def test_a_marked_entry_is_passed_over_but_kept(site):
    site.script("one", run="echo built >> $TRACE", cache=True)
    site.run("t,one")
    site.mlc("mark-tmp", "cache", "t,one")
    site.run("t,one")
    site.mlc("prune", "cache")
    assert site.trace() == ["built", "built"]
    assert sorted(row["status"] for row in listed(site, "list", "cache")) == ["hidden", "ready"]


def test_rm_removes_nothing_without_consent_or_for_an_empty_selector(site, entry):
    entry("a"), entry("b")
    assert "add `-f`" in site.mlc("rm", "cache", code=1).stderr
    for selector in ("--tags=", "--tags", "--tags=,", "", "_", "--tag=a"):
        site.mlc("rm", "cache", selector, "-f", code=2)
    assert left(site) == ["a", "b"]
    site.mlc("rm", "cache", "a", "-f")
    assert left(site) == ["b"]


@pytest.mark.parametrize(("typed", "code", "kept"), [(b"Y\n", 0, []), (b"\n", 1, ["a"])])
def test_rm_asks_at_a_terminal(site, entry, typed, code, kept):
    entry("a")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    assert "Delete 1 cache entry?" in site.mlc("rm", "cache", stdin=terminal, code=code).stderr
    os.close(keyboard), os.close(terminal)
    assert left(site) == kept


def test_rm_by_tags_also_takes_what_a_failed_build_left(site):
    site.script("one", run="touch half; exit 1", cache=True)
    site.run("t,one", code=1)
    assert [row["status"] for row in listed(site, "list", "cache")] == ["unfinished"]
    site.mlc("rm", "cache", "t,one", "-f")
    assert left(site) == []


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ([], ["a", "b", "c"]),
        (["--tags=a"], ["a", "b", "c", "expired", "half"]),
        (["--older_than=4d"], ["a", "c"]),
        (["--max_size=15kB"], ["c"]),
        (["--max_size=25kB"], ["a", "c"]),
        (["--max_size=0", "--dry_run"], ["a", "b", "c", "expired", "half"]),
    ],
)
def test_prune(site, entry, flags, kept):
    entry("a", 10_000, 3), entry("b", 10_000, 5), entry("c", 10_000, 1)
    entry("expired", 10_000, cache_expiration=1)
    (entry("half") / "meta.json").write_text("{")
    site.mlc("prune", "cache", *flags)
    assert left(site) == kept


def test_prune_drops_only_downloads_that_nothing_uses(site, entry, tmp_path):
    blobs = BlobStore(site.home / "local/blobs")
    folders = {1: entry("used"), 20: entry("expired", cache_expiration=1), 300: None}
    for size, folder in folders.items():
        (tmp_path / "file").write_bytes(bytes(size))
        blob = blobs.fetch([(tmp_path / "file").as_uri()])
        if folder:
            blobs.link(blob, folder / "download")
    blobs.link(blob, site.home / "local/uv/files/some.whl")
    for flags, freed in [(["--dry_run"], 320), (["--tags=expired"], 20), ([], 300)]:
        assert json.loads(site.mlc("prune", "cache", "-j", *flags).stdout)["downloads"] == freed
    assert [blob.size for blob in blobs.blobs()] == [1]


def test_what_an_environment_shares_with_uv_is_counted_once(site, entry):
    payload = entry("env", 5000) / "payload"
    (site.home / "local/uv").mkdir()
    os.link(payload, site.home / "local/uv/unpacked")
    (site.home / "local/uv/spare").write_bytes(bytes(70))
    for flags in (["--dry_run"], []):
        result = json.loads(site.mlc("prune", "cache", "--max_size=0", "-j", *flags).stdout)
        assert result["downloads"] == 70
    assert not (site.home / "local/uv/unpacked").exists()


def test_what_a_run_uses_is_spared_and_a_killed_run_is_named(site, tmp_path):
    site.script("lib", cache=True)
    hold = f"echo $$ >> $TRACE; until [ -e '{tmp_path}/go' ]; do sleep 0.05; done"
    site.script("app", run=hold, cache=True, deps=[{"tags": "t,lib"}])
    with site.start("run", "script", "t,app") as run:
        try:
            wait_until((tmp_path / "trace").exists)
            assert site.mlc("prune", "cache", "--max_size=0").stderr.count("a run is using") == 2
            assert "still running" in site.mlc("rm", "run", "-f").stderr
            assert left(site) == ["app", "lib"]
            run.kill()
            run.wait()
        finally:
            (tmp_path / "go").touch()
    assert [row["status"] for row in listed(site, "list", "run")] == ["killed"]


def test_run_records(site):
    site.script("good", run="seq 100 130")
    site.script("bad", run="echo oops; exit 3")
    site.run("t,good")
    site.run("t,bad", code=1)
    good, bad = listed(site, "list", "run")
    assert (good["status"], bad["status"]) == ("done", "failed")
    assert "oops" in site.mlc("show", "run").stdout
    tail = site.mlc("show", "run", good["id"][-6:]).stdout.splitlines()
    assert "130" in tail and "100" not in tail
    assert "100" in site.mlc("show", "run", good["id"], "--step=good").stdout.splitlines()
    Path(bad["path"], "run.json").write_text('{"format": 2}')
    assert "a newer mlcrun" in site.mlc("show", "run", bad["id"]).stdout
    site.mlc("rm", "run", "--older_than=1d", "-f")
    site.mlc("rm", "run", bad["id"], "-f")
    assert [row["id"] for row in listed(site, "list", "run")] == [good["id"]]
    assert "there is no run" in site.mlc("show", "run", "zzz", code=1).stderr
