import pytest

from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.errors import RequestError


@pytest.mark.parametrize(
    ("given", "servers"),
    [
        ("http://a:8000", ["http://a:8000"]),
        ("HTTP://A:8000/v1/", ["http://a:8000"]),
        ("a:8000/v1/chat/completions", ["http://a:8000"]),
        ("https://a:443/team/v1", ["https://a/team"]),
        ("http://[::1]:81", ["http://[::1]:81"]),
        (" a:1 , b:2/v1,,a:1/v1,", ["http://a:1", "http://b:2"]),
    ],
)
def test_urls_as_people_write_them(given, servers):
    assert list(map(str, parse_addresses(given))) == servers


@pytest.mark.parametrize(
    "url", [",", "ftp://a", "a:port", "a:70000", "http://", "a b", "[::1", "a/é"]
)
def test_what_is_no_url_is_refused(url):
    with pytest.raises(RequestError):
        parse_addresses(url)


@pytest.mark.parametrize("url", ["http://me:hunter2@a", "http://a/v1?key=hunter2"])
def test_a_password_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(RequestError) as caught:
        parse_addresses(url)
    assert "hunter2" not in str(caught.value) and "--api_key" in caught.value.hint
