import hashlib
import json
import os
import signal
import threading
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from mlc.basics.storage_index import parse_listing
from tests.package_index import tar_gz
from tests.site import wait_until

PATH = "MLC_DOWNLOAD_DOWNLOADED_PATH"
ARCHIVE = tar_gz({"top/a.txt": b"alpha", "top/b.txt": b"beta"})


def md5(content):
    return hashlib.md5(content).hexdigest()


def test_a_rebuilt_entry_fetches_nothing(site, server):
    request = [
        "download,file",
        f"--url={server.add('/a.txt', 'alpha')}",
        f"--md5sum={md5(b'alpha')}",
    ]
    assert "2 MB" in site.run(*request, "--size=2 MB", "--dry_run").stdout.replace("2.0", "2")
    assert not server.requests
    Path(site.exports(*request)[PATH]).unlink()
    assert Path(site.exports(*request)[PATH]).read_text() == "alpha"
    assert len(server.requests) == 1 and os.listdir(site.cwd) == []


def test_mistakes_are_named_before_any_download(site, server):
    url = f"--url={server.add('/a.tgz', ARCHIVE)}"
    assert "without `_extract`" in site.run("download-and-extract", url, "--to=x", code=2).stderr
    assert "its host" in site.run("download,file", "--url=http://[a/b", code=2).stderr
    (site.cwd / "file").touch()
    for flag in ("--download_path=file", "--to=file/below"):
        refused = site.run("download-and-extract,_extract", url, flag, code=2)
        assert "file` is a file" in refused.stderr
    assert not server.requests
    wrong = site.run("download-and-extract,_extract", url, "--extracted_file=a.txt", code=1)
    assert "did you mean `top/a.txt`" in wrong.stderr


def test_a_community_script_gets_paths_under_its_own_keys(site, server):
    site.script(
        "data",
        run='cat "$MY_DATA/a.txt" > "$TRACE"; echo >> "$TRACE"; basename "$MY_ARCHIVE" >> "$TRACE"',
        env={
            "MLC_PACKAGE_URL": f"{server.url}/gone",
            "MLC_DOWNLOAD_URL1": server.add("/mirror", ARCHIVE),
            "MLC_DOWNLOAD_FILENAME": "data.tgz",
            "MLC_DOWNLOAD_CHECKSUM": md5(ARCHIVE),
            "MLC_DOWNLOAD_FINAL_ENV_NAME": "MY_ARCHIVE",
            "MLC_EXTRACT_USE_SUBDIR_PATH": "yes",
        },
        prehook_deps=[
            {
                "tags": "download-and-extract,_wget,_extract",
                "env": {"MLC_EXTRACT_FINAL_ENV_NAME": "MY_DATA"},
                "update_tags_from_env_with_prefix": {"_url.": ["MLC_PACKAGE_URL"]},
                "force_cache": True,
                "extra_cache_tags": "my,data",
                "verify": False,
            }
        ],
    )
    site.run("t,data")
    assert site.trace() == ["alpha", "data.tgz"]


def test_a_url_variation_beats_a_url_left_in_the_callers_env(site, server):
    site.script(
        "caller",
        run='cat "$MINE" > "$TRACE"',
        env={"MLC_DOWNLOAD_URL": server.add("/old", "old"), "MLC_DOWNLOAD_FINAL_ENV_NAME": "MINE"},
        deps=[{"tags": f"download,file,_url.{server.add('/new.txt', 'new')}"}],
    )
    site.run("t,caller")
    assert site.trace() == ["new"]


def test_a_file_of_the_users_is_never_replaced(site, server):
    request = ["download,file", f"--url={server.add('/a.txt', 'alpha')}", "--store=."]
    (site.cwd / "a.txt").write_text("mine")
    assert "already exists" in site.run(*request, code=1).stderr
    assert site.exports(*request, "--output_file=b.txt")[PATH] == str(site.cwd / "b.txt")
    assert [(site.cwd / name).read_text() for name in ("a.txt", "b.txt")] == ["mine", "alpha"]


def test_a_file_already_at_the_destination_is_not_fetched(site, server):
    (site.cwd / "a.txt").write_text("alpha")
    site.run("download,file", f"--url={server.url}/a.txt", "--store=.", f"--md5sum={md5(b'alpha')}")
    assert not server.requests


def test_ctrl_c_ends_a_run_while_servers_are_silent(site, server):
    released = threading.Event()
    deps = [{"tags": "download,file", "url": server.add(path, "text")} for path in ("/a", "/b")]
    for path in ("/a", "/b"):
        server.faults[path] = [lambda: None if released.wait() else 0]
    site.script("both", sealed=True, deps=deps)
    with site.start("run", "script", "t,both") as process:
        try:
            wait_until(lambda: len(server.requests) == 2)
            process.send_signal(signal.SIGINT)
            assert process.wait(45) == 130
        finally:
            released.set()
    site.run("t,both")


def test_a_local_copy_is_checked(site):
    (site.cwd / "copy").write_text("alpha")
    request = ["download,file", "--local_path=copy"]
    assert site.exports(*request, f"--checksum={md5(b'alpha')}")[PATH] == str(site.cwd / "copy")
    assert "mismatch" in site.run(*request, f"--checksum={md5(b'')}", code=1).stderr


def test_bad_requests_are_refused_in_the_plan(site, server):
    url = f"--url={server.add('/a', 'a')}"
    for flags, words in [
        ([], "--url"),
        (["--url=example"], "not a URL"),
        ([url, "--checksum=abc"], "not a checksum"),
        ([url, "--output_file=../a"], "inside its folder"),
    ]:
        result = site.run("download,file", *flags, "--dry_run", code=2)
        assert words in result.stderr
    assert not server.requests


def test_a_storage_index_brings_every_listed_file(site, server):
    url = server.add("/metadata/set.uri", f"{server.url}/bucket/set\n")
    server.add("/metadata/set.md5", f"{md5(b'1')}  ./a b.json\r\n{md5(b'2')} *sub/c\n")
    server.add("/bucket/set/a b.json", "1")
    server.add("/bucket/set/sub/c", "2")
    folder = Path(site.exports(f"download,file,_r2-downloader,_url.{url}")[PATH])
    assert [(folder / name).read_text() for name in ("a b.json", "sub/c")] == ["1", "2"]
    server.add("/metadata/set.md5", f"{md5(b'1')}  ../../outside")
    assert "inside its folder" in site.run("download,file", f"--url={url}", code=1).stderr


def test_a_listed_file_may_lack_its_checksum():
    files = parse_listing(f"{' ' * 32}  data/a\n{md5(b'1')}  data/b\n", "base")
    assert [file.checksum for file in files] == ["", f"md5:{md5(b'1')}"]


@given(st.lists(st.from_regex(r"[a-zé#?%][a-z é#?%/]*", fullmatch=True), min_size=1))
def test_a_listings_names_survive(names):
    files = parse_listing("".join(f"{md5(b'')}  {name}\n\n" for name in names), "base/")
    assert [file.name for file in files] == names
    assert not any(set(file.urls[0]) & set(" #?") for file in files)


def test_extraction_follows_the_archive_and_its_output(site):
    (site.cwd / "a.tgz").write_bytes(ARCHIVE)
    request = ["extract,file", "--input=a.tgz", "--to=out", "--extra_folder=v1"]
    top = site.cwd / "out/v1/top"
    assert site.exports(*request)["MLC_EXTRACT_EXTRACTED_SUBDIR_PATH"] == str(top)
    top.rename(site.cwd / "moved")
    site.run(*request)
    assert (top / "a.txt").read_text() == "alpha"
    (site.cwd / "a.tgz").write_bytes(tar_gz({"top/a.txt": b"a longer text"}))
    site.run(*request)
    assert (top / "a.txt").read_text() == "a longer text"
    assert "did you mean `top`" in site.run(*request, "--extracted_file=tops", code=1).stderr


def test_a_token_in_a_url_is_in_no_stored_file(site, server):
    url = server.add("/a?token=s3cr3t-value", "a").replace("://", "://me:s3cr3t-value@")
    result = site.run("download,file", f"--url={url}", "-j")
    assert Path(json.loads(result.stdout)["new_env"][PATH]).read_text() == "a"
    stored = [path for path in site.home.rglob("*") if path.is_file()]
    assert [path for path in stored if b"s3cr3t" in path.read_bytes()] == []
    assert "s3cr3t" not in result.stdout + result.stderr


def test_a_file_named_like_an_entrys_record_is_not_replaced_by_it(site, server):
    url = server.add("/meta.json", "[1]")
    assert Path(site.exports("download,file", f"--url={url}")[PATH]).read_text() == "[1]"
    code = f"def run(step):\n    return {{'GOT': step.download({url!r})}}"
    site.script("own", customize=code, sealed=True, cache=True, new_env_keys=["GOT"])
    assert Path(site.exports("t,own")["GOT"]).read_text() == "[1]"


def test_what_macos_adds_to_an_archive_does_not_hide_its_only_folder(site):
    (site.cwd / "a.tgz").write_bytes(tar_gz({"top/a": b"a", "__MACOSX/._top": b"", "._top": b""}))
    path = site.exports("get,ml-model", "--source=a.tgz", "--extract")["MLC_ML_MODEL_PATH"]
    assert os.listdir(path) == ["a"]


def test_placing_follows_linked_folders_and_names_files_that_were_there(site):
    for name in ("model/weights", "shared/vocabulary", "out/model/old weights"):
        (site.cwd / name).parent.mkdir(parents=True)
        (site.cwd / name).write_text(name)
    for name, target in {"same": "../shared", "tokenizer": "../shared", "loop": "."}.items():
        (site.cwd / "model" / name).symlink_to(target)
    request = ("place-files", f"--source={site.cwd}/model")
    assert "also holds old weights," in site.run(*request, "--folder=out").stderr
    assert (site.cwd / "out/model/tokenizer/vocabulary").read_text() == "shared/vocabulary"
    assert "is inside" in site.run(*request, "--folder=model/copy", code=2).stderr
