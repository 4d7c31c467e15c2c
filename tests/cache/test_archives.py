import gzip
import io
import os
import shutil
import stat
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_cache.archives import extract
from mlc_cache.errors import CacheError

FILE, LINK, HARD, FOLDER = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE


def write_tar(path, members, compression=""):
    """Members are (name, type, content or link target, mode), the mode being optional."""
    with tarfile.open(path, f"w:{compression}") as tar:
        for name, kind, text, *mode in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, mode[0] if mode else 0o644
            info.size, info.linkname = (len(text), "") if kind == FILE else (0, text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_tar_keeps_modes_and_links(tmp_path, compression):
    members = [
        ("./", FOLDER, "", 0o755),
        ("top/run.sh", FILE, "echo", 0o4775),
        ("top/private", FILE, "p", 0o600),
        ("top/bin/run", LINK, "../run.sh"),
        ("top/again", HARD, "top/private"),
    ]
    archive = write_tar(tmp_path / "no-suffix", members, compression)
    assert extract(archive, tmp_path / "out") == os.listdir(tmp_path / "out") == ["top"]
    top = tmp_path / "out/top"
    assert stat.S_IMODE((top / "run.sh").stat().st_mode) == 0o755
    assert stat.S_IMODE((top / "private").stat().st_mode) == 0o600
    assert os.readlink(top / "bin/run") == "../run.sh"
    assert (top / "again").samefile(top / "private")


def test_leading_folders_are_stripped_before_links_are_judged(tmp_path):
    members = [("note", FILE, "n"), ("top/a/b", FILE, "b"), ("top/again", HARD, "top/a/b")]
    archive = write_tar(tmp_path / "a.tar", members)
    assert extract(archive, tmp_path / "out", strip=1) == ["a", "again"]
    assert (tmp_path / "out/again").read_text() == "b"
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name in ("top/", "top/empty/", "top/file"):
            zipped.writestr(name, "")
    assert extract(tmp_path / "a.zip", tmp_path / "zip", strip=1) == ["empty", "file"]
    assert (tmp_path / "zip/empty").is_dir()
    archive = write_tar(tmp_path / "b.tar", [("top/link", LINK, "../note")])
    with pytest.raises(CacheError, match="outside the folder"):
        extract(archive, tmp_path / "out", strip=1)


def test_zip_keeps_modes_and_links(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name, mode, text in [("run", 0o100755, "x"), ("link", 0o120777, "run")]:
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            zipped.writestr(info, text)
        zipped.writestr("dir/é.txt", "text")
    extract(tmp_path / "a.zip", tmp_path / "out")
    assert os.access(tmp_path / "out/run", os.X_OK) and os.readlink(tmp_path / "out/link") == "run"
    assert (tmp_path / "out/dir/é.txt").read_text() == "text"


def test_one_compressed_file(tmp_path):
    (tmp_path / "data.json.gz").write_bytes(gzip.compress(b"[]"))
    assert extract(tmp_path / "data.json.gz", tmp_path / "out") == ["data.json"]
    assert (tmp_path / "out/data.json").read_text() == "[]"


@pytest.mark.parametrize(
    "members",
    [
        [("../escaped", FILE, "x")],
        [("{root}/escaped", FILE, "x")],
        [("link", LINK, "{root}"), ("link/escaped", FILE, "x")],
        [("link", LINK, "../../victim")],
        [("a/up", LINK, ".."), ("b", LINK, "a/up/../..")],
        [("hard", HARD, "../../victim"), ("hard", FILE, "x")],
        [("pipe", tarfile.FIFOTYPE, "")],
        [("a/" * 201 + "deep", FILE, "x")],
    ],
)
def test_nothing_lands_outside(tmp_path, members):
    (tmp_path / "victim").write_text("mine")
    members = [(n.format(root=tmp_path), k, t.format(root=tmp_path)) for n, k, t in members]
    archive = write_tar(tmp_path / "a.tar", [("first", FILE, "x"), *members])
    with pytest.raises(CacheError, match="refusing to extract"):
        extract(archive, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tar", "out", "victim"]
    assert (tmp_path / "victim").read_text() == "mine"


PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)


@given(st.lists(st.tuples(PATHS, st.sampled_from([FILE, LINK, HARD, FOLDER]), PATHS), max_size=4))
def test_any_tar_is_refused_or_stays_inside(tmp_path_factory, members):
    root = tmp_path_factory.mktemp("tar").resolve()
    out = root / "deep/er/out"
    try:
        extract(write_tar(root / "a.tar", members), out)
    except CacheError:
        assert os.listdir(out) == []
    outside = [path.name for path in root.rglob("*") if out not in path.parents]
    assert sorted(outside) == ["a.tar", "deep", "er", "out"]
    assert all(os.path.realpath(path).startswith(str(out)) for path in out.rglob("*"))


def test_zip_names_cannot_lead_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        zipped.writestr("..\\escaped", "x")
    with pytest.raises(CacheError, match="outside the folder"):
        extract(tmp_path / "a.zip", tmp_path / "out")


@pytest.mark.parametrize(
    ("compression", "length"), [("", 1024), ("", 1100), ("", 1537), ("gz", -6)]
)
def test_an_archive_cut_short_extracts_nothing(tmp_path, compression, length):
    archive = write_tar(tmp_path / "a", [("a", FILE, "1"), ("b", FILE, "22")], compression)
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(CacheError, match="cut short"):
        extract(archive, tmp_path / "out")
    assert os.listdir(tmp_path / "out") == []


def test_a_used_folder_is_merged_into_but_not_through_its_links(tmp_path):
    archive = write_tar(tmp_path / "a.tar", [("d/new", FILE, "x")])
    (tmp_path / "out/d").mkdir(parents=True)
    (tmp_path / "out/d/old").touch()
    extract(archive, tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out/d")) == ["new", "old"]
    (tmp_path / "second").mkdir()
    (tmp_path / "second/d").symlink_to(tmp_path)
    with pytest.raises(CacheError, match="in the way"):
        extract(archive, tmp_path / "second")


def test_other_files_and_too_little_room_are_named(tmp_path, monkeypatch):
    (tmp_path / "page.zip").write_text("<!DOCTYPE html>")
    with pytest.raises(CacheError, match=r"not a tar.*<!DOC"):
        extract(tmp_path / "page.zip", tmp_path / "out")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1))
    with pytest.raises(CacheError, match="free space"):
        extract(write_tar(tmp_path / "a.tar", [("a", FILE, "123")]), tmp_path / "out")
