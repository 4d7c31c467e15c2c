"""A download is the file that was asked for, through the store and through `utils` alike."""

import gzip
import hashlib
import random
import zlib
from pathlib import Path

import pytest

from mlc.compat import utils
from mlc_cache import web
from mlc_cache.blobs import BlobStore
from mlc_cache.errors import CacheError
from tests.file_server import FileServer

DATA = random.Random(0).randbytes(700_000)
PACKED = gzip.compress(DATA)
HTML = {"Content-Type": "text/html; charset=utf-8"}
GZIP = {"Content-Encoding": "gzip"}
PAGE = b"<!DOCTYPE html><html><title>Sign in</title></html>"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(web, "BACKOFF", (0.001,) * len(web.BACKOFF))
    with FileServer() as server:
        yield server


@pytest.fixture
def store(tmp_path):
    return BlobStore(str(tmp_path / "blobs"))


@pytest.fixture(params=["store", "utils"])
def fetch(request, store, tmp_path, monkeypatch):
    """Returns the content at a URL, or the message of the refusal once it left no file."""
    monkeypatch.setenv("MLC_REPOS", str(tmp_path / "home"))

    def through_store(url):
        try:
            return Path(store.fetch([url]).path).read_bytes()
        except CacheError as failure:
            assert store.blobs() == []
            return str(failure)

    def through_utils(url):
        answer = utils.download_file({"url": url, "path": str(tmp_path / "out")})
        if answer["return"]:
            assert not list((tmp_path / "out").iterdir())
            return answer["error"]
        return Path(answer["path"]).read_bytes()

    return through_store if request.param == "store" else through_utils


def serve(server, path, body, headers):
    server.headers[path] = headers
    return server.add(path, body)


@pytest.mark.parametrize(
    "name, body, headers",
    [
        ("model.bin", b"<!-- (C) -->\r\n<!-- more -->" + PAGE, {}),
        ("model.bin", b"<!--" + b"x" * 100_000 + b"-->" + PAGE, {}),
        ("model.bin", b"\xef\xbb\xbf \n<?xml version='1.0'?>" + PAGE, {"Content-Type": "a/b"}),
        ("model.bin", PAGE.decode().encode("utf-16"), {}),
        ("model.bin", b"<head><title>Guest wifi</title></head>", {}),
        ("model.bin", b"<script>location='/in'</script>", {}),
        ("model.bin", b"<div>Quota exceeded</div>", {}),
        ("model.bin", b"Please <a href='/in'>sign in</a>", HTML),
        ("labels.txt", b"<meta http-equiv=refresh content=0>", HTML),
        ("labels.csv", PAGE, {"Content-Type": "text/csv"}),
        ("model.bin", gzip.compress(PAGE), GZIP),
        ("data.tar.gz", gzip.compress(PAGE), GZIP),
    ],
    ids=range(12),
)
def test_a_page_is_refused_however_it_begins(server, fetch, name, body, headers):
    assert "web page" in fetch(serve(server, f"/{name}", body, headers))


@pytest.mark.parametrize(
    "name, body, headers",
    [
        ("model.bin", DATA, HTML),
        ("rows.json", b'[{"text": "<html><p>a</p>"}]', HTML),
        ("reviews.csv", b"text\nfine<br />film\n", HTML),
        ("README.md", b"<div align=center>A model</div>", {}),
        ("model.xml", b"<?xml version='1.0'?><net name='n'/>", {}),
        ("page.HTML", PAGE, HTML),
        ("docs/", PAGE, HTML),
        ("get.php", PAGE, {"Content-Disposition": "attachment; filename=report.html"}),
        ("data.tar.gz", PACKED, GZIP),
        ("data", PACKED, {**GZIP, "Content-Type": "application/x-gzip"}),
        ("model.bin", DATA, {"Content-Encoding": "aws-chunked"}),
    ],
    ids=range(11),
)
def test_a_real_file_arrives_unchanged_whatever_its_headers(server, fetch, name, body, headers):
    assert fetch(serve(server, f"/{name}", body, headers)) == body


def test_a_page_that_was_asked_for_is_not_replaced_by_a_sign_in_page(server, fetch):
    server.faults["/report.html"] = [(302, {"Location": server.add("/sso/login", PAGE)}, b"")]
    assert "/sso/login sent a web page" in fetch(f"{server.url}/report.html")


def test_an_empty_body_is_refused(server, fetch):
    assert "sent nothing" in fetch(server.add("/model.bin", b""))


@pytest.mark.parametrize(
    "encoding, body",
    [
        ("gzip", PACKED),
        ("X-Gzip", PACKED),
        ("deflate", zlib.compress(DATA)),
        ("deflate", zlib.compress(DATA)[2:-4]),
        ("deflate, gzip", gzip.compress(zlib.compress(DATA))),
    ],
    ids=range(5),
)
def test_a_content_encoding_is_undone(server, fetch, encoding, body):
    assert fetch(serve(server, "/cut.bin", body[:-9], {"Content-Encoding": encoding})).count(
        "damaged"
    )
    assert fetch(serve(server, "/model.bin", body, {"Content-Encoding": encoding})) == DATA


def test_an_archive_that_was_compressed_again_loses_one_layer(server, fetch):
    assert fetch(serve(server, "/data.tgz", gzip.compress(PACKED), GZIP)) == PACKED


@pytest.mark.parametrize("encoding", ["br", "zstd"])
def test_an_encoding_that_cannot_be_undone_is_refused(server, fetch, encoding):
    url = serve(server, "/model.bin", DATA, {"Content-Encoding": encoding})
    assert f"unsupported encoding `{encoding}`" in fetch(url)


@pytest.mark.parametrize(
    "body, headers, wanted",
    [(PACKED, GZIP, PACKED), (PACKED, GZIP, DATA), (PAGE, HTML, PAGE), (b"", {}, b"")],
    ids=range(4),
)
def test_a_checksum_says_what_the_file_is(server, store, body, headers, wanted):
    blob = store.fetch([serve(server, "/a.gz", body, headers)], hashlib.md5(wanted).hexdigest())
    assert Path(blob.path).read_bytes() == wanted


def test_an_encoded_body_resumes(server, store):
    url = serve(server, "/model.bin", PACKED, GZIP)
    server.faults["/model.bin"] = [300_000]
    assert Path(store.fetch([url]).path).read_bytes() == DATA
    assert server.asked("/model.bin")[1]["Range"]


def test_parts_in_different_encodings_are_not_joined(server, store):
    url, server.etags = server.add("/model.bin", DATA), False
    headers = {**GZIP, "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    cut = {**headers, "Content-Length": len(PACKED)}
    rest = {"Content-Range": f"bytes 300000-{len(DATA) - 1}/{len(DATA)}"}
    server.faults["/model.bin"] = [(200, cut, PACKED[:300_000]), (206, rest, DATA[300_000:])]
    assert Path(store.fetch([url]).path).read_bytes() == DATA
