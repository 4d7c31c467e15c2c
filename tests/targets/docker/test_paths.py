import pytest

from mlc.errors import UsageError
from mlc.targets.docker.mounts import Mounts
from mlc.targets.docker.options import to_config
from mlc.targets.docker.paths import Paths, fill_mounts


@pytest.fixture
def mounts(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    return Mounts()


def mounted(mounts):
    found = to_config(mounts.options())["HostConfig"].get("Mounts", [])
    return {mount["Target"]: mount["Source"] for mount in found}


def test_paths_are_mounted_and_text_is_not(mounts, tmp_path):
    (tmp_path / "data").mkdir()
    request = {"dataset": "../data", "model": "org/name", "sep": "/", "url": "https://a/b"}
    assert Paths({}, mounts).rewrite(request) == {**request, "dataset": f"{tmp_path}/data"}
    assert list(mounted(mounts)) == [f"{tmp_path}/data"]


def test_the_hosts_programs_and_pythons_stay_outside(mounts, tmp_path):
    (tmp_path / "python").touch()
    request = {"python": f"{tmp_path}/python", "adr": {"cc": {"path": "/usr/bin"}}}
    assert Paths({}, mounts).rewrite(request) == request
    assert not mounted(mounts)


def test_a_path_that_would_hide_the_images_files_is_moved_aside_and_back(mounts):
    request = Paths({}, mounts).rewrite({"env": {"DATA": "/etc/passwd"}})
    assert request == {"env": {"DATA": "/mlc-mount/etc/passwd"}}
    assert mounts.to_host({"A": ["/mlc-mount/etc/passwd"]}) == {"A": ["/etc/passwd"]}


def test_outputs_are_mounted_before_they_exist(mounts, tmp_path):
    meta = {"inputs": {"results_dir": {"type": "output"}, "report": {"type": "output"}}}
    Paths(meta, mounts).rewrite({"results_dir": "../a/b", "report": f"{tmp_path}/c/report.html"})
    assert list(mounted(mounts)) == [f"{tmp_path}/a/b", f"{tmp_path}/c"]
    assert not (tmp_path / "a").exists()
    mounts.make_folders()
    assert (tmp_path / "a/b").is_dir() and (tmp_path / "c").is_dir()


def test_what_a_folder_links_to_comes_along(mounts, tmp_path):
    for name in ("blobs", "snapshot"):
        (tmp_path / name).mkdir()
    (tmp_path / "blobs/1").touch()
    (tmp_path / "snapshot/weights").symlink_to("../blobs/1")
    Paths({}, mounts).rewrite({"checkpoint": f"{tmp_path}/snapshot"})
    assert set(mounted(mounts)) == {f"{tmp_path}/snapshot", f"{tmp_path}/blobs/1"}


def test_an_outer_mount_covers_an_inner_one_unless_it_is_read_only(mounts):
    mounts.bind("/a", "/a")
    mounts.bind("/a/b", "/a/b")
    mounts.bind("/c", "/c", read_only=True)
    mounts.bind("/c/d", "/c/d")
    assert list(mounted(mounts)) == ["/a", "/c", "/c/d"]


def test_placeholders(mounts, tmp_path):
    templates = ["${{ A }}:${{ A }}", "${{ UNSET }}:/x", "${{B}}:/data:ro"]
    env = {"A": str(tmp_path), "B": f"{tmp_path}/cwd"}
    assert fill_mounts(templates, env, mounts) == {"A": str(tmp_path), "B": "/data"}
    assert mounted(mounts) == {"/data": env["B"], env["A"]: env["A"]}


@pytest.mark.parametrize("text", ["/a:b", ":/b", "/a:/b:/c"])
def test_a_bad_mount_is_refused(mounts, text):
    with pytest.raises(UsageError, match="cannot read the mount"):
        mounts.add_written(text)
