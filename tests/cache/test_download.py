import hashlib
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_cache import web
from mlc_cache.blobs import BlobStore
from mlc_cache.checksums import parse_checksum
from mlc_cache.errors import CacheError
from mlc_cache.urls import file_name, public_url
from tests.cache.certificates import self_signed
from tests.file_server import FileServer
from tests.site import reserved_port

DATA = random.Random(0).randbytes(700_000)
SHA256 = hashlib.sha256(DATA).hexdigest()


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(web, "BACKOFF", (0.001,) * len(web.BACKOFF))


@pytest.fixture
def server():
    with FileServer() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    return BlobStore(str(tmp_path / "blobs"))


@pytest.fixture
def url(server):
    return server.add("/data.bin", DATA)


def content(blob):
    return Path(blob.path).read_bytes()


def failure_of(store, *args, **options):
    with pytest.raises(CacheError) as caught:
        store.fetch(*args, **options)
    assert store.blobs() == []
    return caught.value


def interrupt(store, url, checksum=""):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.fetch([url], checksum, on_progress=stop)


def test_content_is_stored_once_and_found_by_any_of_its_names(store, server, url):
    md5 = hashlib.md5(DATA).hexdigest()
    blob = store.fetch([url], md5.upper())
    assert (blob.sha256, blob.size, content(blob)) == (SHA256, len(DATA), DATA)
    assert os.stat(blob.path).st_mode & 0o222 == 0
    for urls, checksum in [([url], ""), ([f"{server.url}/elsewhere"], SHA256), ([], f"md5:{md5}")]:
        assert store.find(urls, checksum).path == blob.path
    assert store.find([url], "0" * 32) is None
    assert store.fetch([server.add("/copy", DATA)]).path == blob.path
    store.fetch([url])
    assert len(server.asked("/data.bin")) == len(store.blobs()) == 1


def test_refresh_sees_a_change_upstream(store, server, url):
    store.fetch([url])
    server.add("/data.bin", b"new")
    assert content(store.fetch([url])) == DATA
    assert content(store.fetch([url], refresh=True)) == content(store.find([url])) == b"new"


def test_broken_connections_resume_for_as_long_as_they_make_progress(store, server, url):
    server.faults["/data.bin"] = [70_000] * 9
    assert content(store.fetch([url])) == DATA
    asked = server.asked("/data.bin")[1:]
    assert [h["Range"] for h in asked] == [f"bytes={n * 70_000}-" for n in range(1, 10)]
    assert all(h["If-Range"] for h in asked)


def test_a_later_run_resumes(store, server, url):
    interrupt(store, url)
    assert store.find([url]) is None
    assert content(store.fetch([url])) == DATA
    assert server.asked("/data.bin")[1]["Range"] not in (None, "bytes=0-")


@pytest.mark.parametrize("etags", [True, False])
def test_two_versions_of_a_file_are_never_joined(store, server, url, etags):
    server.etags = etags
    interrupt(store, url)
    server.add("/data.bin", DATA[::-1])
    assert content(store.fetch([url])) == DATA[::-1]


@pytest.mark.parametrize(
    "answer",
    [(200, {}, DATA), (416, {}, b""), (206, {"Content-Range": "bytes 5-9/700000"}, DATA[5:10])],
    ids=["whole", "unsatisfiable", "another part"],
)
def test_a_server_that_mishandles_ranges_starts_over(store, server, url, answer):
    server.faults["/data.bin"] = [1000, answer]
    assert content(store.fetch([url])) == DATA


def test_retry_after_is_obeyed_and_a_long_one_is_reported(store, server, url):
    server.faults["/data.bin"] = [(429, {"Retry-After": "3600"}, b"")]
    assert "wait of 3600 s" in str(failure_of(store, [url]))
    server.faults["/data.bin"] = [(503, {}, b""), (429, {"Retry-After": "1"}, b"")]
    waits = []
    assert content(store.fetch([url], on_wait=waits.append)) == DATA
    assert "429" in waits[1] and waits[1].endswith("in 1 s")


@pytest.mark.parametrize("header", ["soon", "Thu, 01 Jan 1970 00:00:00 GMT", "-1", ""])
def test_an_odd_retry_after_is_no_wait(store, server, url, header):
    server.faults["/data.bin"] = [(503, {"Retry-After": header}, b"")]
    waits = []
    assert content(store.fetch([url], on_wait=waits.append)) == DATA
    assert waits[0].endswith("in 0.001 s")


@pytest.mark.parametrize(
    ("url", "hint"),
    [
        ("data.bin", "starts with"),
        ("http:///data.bin", "starts with"),
        ("http://[unclosed/data.bin", "host"),
        ("http://127.0.0.1:99999/data.bin", "port"),
        ("file://folder/data.bin", "three slashes"),
    ],
)
def test_what_is_no_url_is_refused(store, url, hint):
    assert hint in failure_of(store, [url]).hint


def test_the_hubs_rate_limit_is_waited_out(store, server, url):
    limits = ['"api";r=9;t=200', '"resolvers";r=0;t=1']
    server.faults["/data.bin"] = [(429, {"RateLimit": limit}, b"") for limit in limits]
    waits = []
    assert content(store.fetch([url], on_wait=waits.append)) == DATA
    assert waits[0].endswith("in 0.001 s") and waits[1].endswith("in 1 s")


def test_a_token_beats_the_users_netrc(store, server, url, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password me")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.authorization = "Bearer token"
    server.faults["/moved"] = [(307, {"Location": url}, b"")]
    blob = store.fetch([server.url + "/moved"], headers={"Authorization": "Bearer token"})
    assert content(blob) == DATA


def test_a_proxy_that_refuses_or_cannot_be_used_is_named(store, server, url, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    secure = url.replace("http:", "https:")
    refused = failure_of(store, [secure], network={"proxy": server.url})
    assert "through the proxy: it answered 501" in str(refused)
    assert "proxy" in str(failure_of(store, [url], network={"proxy": "http://:1"}))


def test_retries_end(store, server, url):
    server.faults["/data.bin"] = [(500, {}, b"")] * 50
    assert "500" in str(failure_of(store, [url]))
    assert len(server.requests) == 6


@pytest.mark.parametrize(("status", "hint"), [(401, "token"), (403, "licence"), (404, "mirror")])
def test_refusals_are_not_retried(store, server, url, status, hint):
    server.faults["/data.bin"] = [(status, {}, b"")]
    failure = failure_of(store, [url])
    assert str(status) in str(failure) and hint in failure.hint
    assert len(server.requests) == 1


def test_wrong_bytes_are_fetched_once_more_and_then_a_mirror_is_tried(store, server, url):
    bad = server.add("/bad", b"stale")
    message = str(failure_of(store, [bad], SHA256))
    assert SHA256 in message and hashlib.sha256(b"stale").hexdigest() in message
    assert "5 bytes" in message and len(server.asked("/bad")) == 2
    message = str(failure_of(store, [bad, f"{server.url}/gone"], SHA256))
    assert "mismatch" in message and "404" in message
    assert content(store.fetch([bad, f"{server.url}/gone", url], SHA256)) == DATA


@pytest.mark.parametrize("checksum", ["", SHA256])
def test_a_web_page_is_not_taken_for_the_file(store, server, url, checksum):
    page = server.add("/login", "\n<!DOCTYPE html><title>Sign in &amp; pay</title>")
    server.faults["/data.bin"] = [(302, {"Location": page}, b"")]
    message = str(failure_of(store, [url], checksum))
    assert page in message and "Sign in & pay" in message


def test_a_web_page_can_be_asked_for_but_an_lfs_pointer_is_refused(store, server):
    pointer = server.add("/model.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0")
    assert "LFS pointer" in str(failure_of(store, [pointer]))
    assert content(store.fetch([server.add("/a.html", "<html>")])) == b"<html>"


def test_tokens_reach_one_host_and_no_file(store, server, url):
    headers = {"Authorization": "Bearer s3cret", "X-Key": "s3cret"}
    with FileServer() as other:
        server.faults["/data.bin?token=s3cret"] = [(302, {"Location": f"{other.url}/gone"}, b"")]
        blob = store.fetch([f"{url}?token=s3cret", other.add("/mirror", DATA)], headers=headers)
    assert server.requests[0][1]["X-Key"] == "s3cret"
    assert len(other.requests) == 2 and "s3cret" not in str([dict(h) for _, h in other.requests])
    secret_url = server.add("/b?token=s3cret", DATA[::-1]).replace("://", "://me:s3cret@")
    interrupt(store, secret_url)
    stored = [path.read_bytes() for path in Path(store.root).rglob("*") if path.is_file()]
    assert content(blob) == DATA and not any(b"s3cret" in text for text in stored)
    assert content(store.fetch([secret_url])) == DATA[::-1]
    assert public_url(secret_url) == f"{server.url}/b?token=***"


def test_an_unreachable_host_is_named_without_its_token(store):
    with reserved_port() as port:
        failure = failure_of(store, [f"http://127.0.0.1:{port}/x?token=s3cret"])
    assert str(failure) == f"cannot reach http://127.0.0.1:{port}/x?token=***: Connection refused"


def test_tls_is_verified_against_the_users_bundle(store, tmp_path, monkeypatch):
    context, cert = self_signed(tmp_path), tmp_path / "cert.pem"
    for name in web.CA_VARIABLES:
        monkeypatch.setenv(name, "")
    with FileServer(context) as server:
        failure = failure_of(store, [server.add("/a", "a")])
        assert "certificate" in str(failure) and "REQUESTS_CA_BUNDLE" in failure.hint
        assert content(store.fetch([server.add("/a", "a")], network={"cert": str(cert)})) == b"a"
        trusted = {"trusted-host": f"other.test 127.0.0.1:{server.server_port}"}
        assert content(store.fetch([server.add("/c", "c")], network=trusted)) == b"c"
        with FileServer(context) as other:
            server.faults["/d"] = [(302, {"Location": other.add("/d", "d")}, b"")]
            with pytest.raises(CacheError, match="certificate"):
                store.fetch([server.url + "/d"], network=trusted)
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        assert content(store.fetch([server.add("/b", "b")])) == b"b"


@pytest.mark.parametrize("setting", ["cert", "client-cert"])
def test_a_missing_certificate_file_is_named(store, url, setting):
    failure = failure_of(store, [url], network={setting: "/gone.pem"})
    assert "`/gone.pem` does not exist" in str(failure) and f"`{setting}`" in failure.hint


def test_a_longer_timeout_reaches_the_request(store, url, monkeypatch):
    timeouts, send = [], web.Client.send

    def spy(client, request, **options):
        timeouts.append(options["timeout"][1])
        return send(client, request, **options)

    monkeypatch.setattr(web.Client, "send", spy)
    for timeout in ("5", "300"):
        store.fetch([url], network={"timeout": timeout}, refresh=True)
    assert timeouts == [web.SILENT_SECONDS, 300]


def test_a_damaged_name_costs_a_download_and_a_newer_one_is_refused(store, server, url):
    store.fetch([url])
    (name,) = Path(store.root, "names").iterdir()
    for text in ("", "[]", "{}", '{"format": "1"}', '{"format": 1, "sha256": ".."}'):
        name.write_text(text)
        assert store.find([url]) is None and content(store.fetch([url])) == DATA
    name.write_text('{"format": 2}')
    with pytest.raises(CacheError, match="newer mlcrun"):
        store.fetch([url])


def test_a_file_url_is_copied_and_followed_when_it_changes(store, tmp_path):
    path = tmp_path / "my data.txt"
    assert "No such file" in str(failure_of(store, [path.as_uri()]))
    path.write_text("one")
    assert content(store.fetch([path.as_uri()])) == b"one"
    path.write_text("three")
    assert content(store.fetch([path.as_uri()])) == b"three"
    path.unlink()
    assert content(store.find([path.as_uri()])) == b"three"


def test_a_full_disk_stops_before_any_mirror(store, server, url, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10))
    failure = failure_of(store, [url, server.add("/mirror", DATA)])
    assert "no room" in str(failure) and "MLC_REPOS" in failure.hint
    assert not server.asked("/mirror")


def test_one_downloads_while_the_other_waits(store, server, url):
    waiting, waits = threading.Event(), []
    server.faults["/data.bin"] = [lambda: None if waiting.wait(60) else 0]

    def fetch(_):
        return store.fetch([url], on_wait=lambda reason: (waits.append(reason), waiting.set()))

    with ThreadPoolExecutor(2) as pool:
        assert [blob.sha256 for blob in pool.map(fetch, range(2))] == [SHA256] * 2
    assert len(server.requests) == 1 and waits[0].startswith("waiting for")


def test_a_blob_that_was_written_through_a_link_is_fetched_again(store, url, tmp_path):
    link = tmp_path / "entry/data.bin"
    store.link(store.fetch([url]), str(link))
    link.touch()
    assert content(store.find([url])) == DATA
    link.chmod(0o644)
    link.write_bytes(DATA[::-1])
    assert store.find([url], SHA256) is None
    assert content(store.fetch([url])) == DATA


def test_only_unlinked_blobs_and_idle_partials_are_dropped(store, server, url, tmp_path):
    kept = store.fetch([server.add("/kept", "kept")])
    store.link(kept, str(tmp_path / "entry/kept"))
    store.fetch([url])
    interrupt(store, server.add("/half", DATA[::-1]))
    assert store.drop(store.unreferenced()) == len(DATA)
    assert store.find([url]) is None and list(store.names()) == [kept.sha256]
    assert store.drop_partials(dry_run=True) == store.drop_partials() > 0
    assert store.drop_partials() == 0


@given(st.text() | st.from_regex(r"(md5:|sha256:|SHA-1:)?[0-9a-fA-F]{30,66}", fullmatch=True))
def test_a_checksum_is_refused_or_has_one_form(text):
    try:
        parsed = parse_checksum(text)
    except CacheError:
        return
    assert parse_checksum(parsed) == parsed
    assert text.strip().lower().endswith(parsed.partition(":")[2])


@given(st.lists(st.sampled_from(["..", ".", "/", "%2F", "%2e", "%00", "a", "?", "#"])))
def test_a_urls_file_name_stays_in_its_folder(parts):
    name = file_name("http://host/" + "".join(parts))
    assert name.strip(".") and "/" not in name and "\0" not in name


def test_ordinary_parameters_are_shown():
    assert (
        public_url("https://h/f?dl=1&X-Amz-Signature=a") == "https://h/f?dl=1&X-Amz-Signature=***"
    )
