import gzip
import io
import os
import shutil
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from mlc_cache.archives import extract
from mlc_cache.errors import CacheError

FAT, UNIX = 0, 3


def tar_bytes():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for number in range(4):
            member = tarfile.TarInfo(f"file{number}")
            member.size = 50_000
            tar.addfile(member, io.BytesIO(b"x" * member.size))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "start, size",
    [
        (b"", 2**33),
        (tar_bytes()[:80_000], 80_000),
        (tar_bytes()[:80_000], len(tar_bytes())),
        (tar_bytes()[:80_000], 2**33),
        (gzip.compress(b"x"), 2**33),
        (b"PK\3\4", 2**33),
    ],
    ids=["zeros", "cut tar", "half-copied tar", "tar then zeros", "gzip then zeros", "zip"],
)
def test_an_unfinished_copy_is_refused_before_anything_is_unpacked(tmp_path, start, size):
    archive, progress = tmp_path / "archive", []
    archive.write_bytes(start)
    os.truncate(archive, size)
    with pytest.raises(CacheError, match=r"damaged or cut short|is not a tar"):
        extract(archive, tmp_path / "out", on_progress=progress.append)
    assert not progress and not os.listdir(tmp_path / "out")


@pytest.mark.parametrize("record", [512, 10240, 2**20])
def test_a_tar_may_be_padded_to_any_usual_record(tmp_path, record):
    content = tar_bytes()[: 4 * (512 + 50_176) + 1024]
    (tmp_path / "a.tar").write_bytes(content + bytes(-len(content) % record))
    assert len(extract(tmp_path / "a.tar", tmp_path / "out")) == 4


def unicode_path(old_name, name):
    field = b"\1" + struct.pack("<I", zlib.crc32(old_name)) + name.encode()
    return struct.pack("<HH", 0x7075, len(field)) + field


def write_zip(path, stored_name, system, extra):
    placeholder = "Q" * len(stored_name)
    with zipfile.ZipFile(path, "w") as zipped:
        member = zipfile.ZipInfo(placeholder)
        member.create_system, member.extra = system, extra
        zipped.writestr(member, "1")
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), stored_name))
    return path


def files_in(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "stored_name, system, extra, name",
    [
        ("café/a".encode(), UNIX, b"", "café/a"),
        (b"caf\x82", FAT, unicode_path(b"caf\x82", "日本"), "日本"),
        (b"renamed", UNIX, unicode_path(b"old", "日本"), "renamed"),
        (b"dir\\a.txt", FAT, b"", "dir/a.txt"),
        (b"dir/b\\c.txt", FAT, b"", "dir/b\\c.txt"),
        (b"dir\\a.txt", UNIX, b"", "dir\\a.txt"),
        (b"Icon\r", UNIX, b"", "Icon"),
    ],
)
def test_names_in_a_zip_are_those_that_unzip_gives(tmp_path, stored_name, system, extra, name):
    archive = write_zip(tmp_path / "a.zip", stored_name, system, extra)
    extract(archive, tmp_path / "ours")
    assert files_in(tmp_path / "ours") == [name]
    if shutil.which("unzip"):
        env = {**os.environ, "LC_ALL": "C.UTF-8"}
        subprocess.run(["unzip", "-qq", archive, "-d", tmp_path / "theirs"], env=env)
        assert files_in(tmp_path / "theirs") == [name]


def test_a_name_from_dos_is_read_in_its_code_page(tmp_path):
    assert extract(write_zip(tmp_path / "a.zip", b"caf\x82", FAT, b""), tmp_path / "o") == ["café"]
