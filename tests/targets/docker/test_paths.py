import os

import pytest

from mlc.errors import UsageError
from mlc.targets.docker.environment import for_container
from mlc.targets.docker.mounts import Mounts
from mlc.targets.docker.options import bind_option, to_config
from mlc.targets.docker.paths import PathRewriter, fill_mounts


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
    assert PathRewriter({}, mounts).rewrite(request) == {**request, "dataset": f"{tmp_path}/data"}
    assert list(mounted(mounts)) == [f"{tmp_path}/data"]


def test_the_hosts_programs_and_pythons_stay_outside(mounts, tmp_path):
    (tmp_path / "python").touch()
    request = {"python": f"{tmp_path}/python", "adr": {"cc": {"path": "/usr/bin"}}}
    assert PathRewriter({}, mounts).rewrite(request) == request
    assert not mounted(mounts)


def test_a_path_that_would_hide_the_images_files_is_moved_aside_and_back(mounts):
    request = PathRewriter({}, mounts).rewrite({"env": {"DATA": "/etc/passwd"}})
    assert request == {"env": {"DATA": "/mlc-mount/etc/passwd"}}
    assert mounts.to_host({"A": ["/mlc-mount/etc/passwd"]}) == {"A": ["/etc/passwd"]}


def test_outputs_are_mounted_before_they_exist(mounts, tmp_path):
    meta = {"inputs": {"results_dir": {"type": "output"}, "report": {"type": "output"}}}
    PathRewriter(meta, mounts).rewrite(
        {"results_dir": "../a/b", "report": f"{tmp_path}/c/report.html"}
    )
    assert list(mounted(mounts)) == [f"{tmp_path}/a/b", f"{tmp_path}/c"]
    assert not (tmp_path / "a").exists()
    mounts.make_folders()
    assert (tmp_path / "a/b").is_dir() and (tmp_path / "c").is_dir()


def test_what_a_folder_links_to_comes_along(mounts, tmp_path):
    for name in ("blobs", "snapshot"):
        (tmp_path / name).mkdir()
    (tmp_path / "blobs/1").touch()
    (tmp_path / "snapshot/weights").symlink_to("../blobs/1")
    PathRewriter({}, mounts).rewrite({"checkpoint": f"{tmp_path}/snapshot"})
    assert set(mounted(mounts)) == {f"{tmp_path}/snapshot", f"{tmp_path}/blobs/1"}


def test_an_outer_mount_covers_an_inner_one_unless_it_is_read_only(mounts):
    mounts.bind("/a", "/a")
    mounts.bind("/a/b", "/a/b")
    mounts.bind("/c", "/c", read_only=True)
    mounts.bind("/c/d", "/c/d")
    assert list(mounted(mounts)) == ["/a", "/c", "/c/d"]


def test_an_entrys_data_is_read_only_and_covers_no_folder_that_programs_need(mounts, tmp_path):
    for path in ("/", "/tmp/", "/usr/lib", "/dev/null", os.path.expanduser("~"), "/absent"):
        mounts.share_data(path)
    mounts.share_data(f"{tmp_path}/")
    assert mounts.options() == [bind_option(str(tmp_path), str(tmp_path), read_only=True)]


def test_placeholders(mounts, tmp_path):
    templates = ["${{ A }}:${{ A }}", "${{ UNSET }}:/x", "${{B}}:/data:ro"]
    env = {"A": str(tmp_path), "B": f"{tmp_path}/cwd"}
    assert fill_mounts(templates, env, mounts) == {"A": str(tmp_path), "B": "/data"}
    assert mounted(mounts) == {"/data": env["B"], env["A"]: env["A"]}


@pytest.mark.parametrize("text", ["/a:b", ":/b", "/a:/b:/c"])
def test_a_bad_mount_is_refused(mounts, text):
    with pytest.raises(UsageError, match="cannot read the mount"):
        mounts.add_written(text)


def test_a_new_file_in_a_folder_of_the_users_is_kept_whatever_the_flag_is_called(mounts, tmp_path):
    (tmp_path / "my results").mkdir()
    request = {"out": f"{tmp_path}/my results/a.txt", "route": "/v1/chat", "prefix": "/opt/absent"}
    assert PathRewriter({}, mounts).rewrite(request) == request
    assert list(mounted(mounts)) == [f"{tmp_path}/my results"]


def test_paths_in_urls_variations_and_lists_are_mounted(mounts, tmp_path):
    paths = [tmp_path / name for name in ("a b", "c", "d", "e")]
    for path in paths:
        path.touch()
    request = {"url": paths[0].as_uri(), "tags": f"x,_path.{paths[1]},_n.1"}
    request["both"] = f"{paths[2]},{paths[3]}"
    assert PathRewriter({}, mounts).rewrite(request) == request
    assert list(mounted(mounts)) == list(map(str, paths))
    moved = PathRewriter({}, mounts).rewrite({"adr": {"x": {"tags": "_url.file:///etc/passwd"}}})
    assert moved["adr"]["x"]["tags"] == "_url.file:///mlc-mount/etc/passwd"


def test_a_wheel_folder_with_a_space_stays_one_address(mounts, tmp_path):
    (tmp_path / "my wheels").mkdir()
    inside = for_container({"PIP_FIND_LINKS": (tmp_path / "my wheels").as_uri()}, mounts)
    assert inside == {"PIP_FIND_LINKS": f"file:///mlc-mount{tmp_path}/my%20wheels"}
