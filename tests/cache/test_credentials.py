import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_cache.credentials import mask_credentials, public_url


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://me:pw@h/a", "https://me:***@h/a"),
        ("https://me:p%40ss@h/a", "https://me:***@h/a"),
        ("https://me:p@ss@h/a", "https://me:***@h/a"),
        ("https://me:wJalr/K7+x@h/a", "https://me:***@h/a"),
        ("redis://:hunter2@h:1", "redis://:***@h:1"),
        ("https://ghp_abc@h/a", "https://***@h/a"),
        ("git+https://4f1c09e2b7@h/a", "git+https://***@h/a"),
        ("https://abc:x-oauth-basic@h", "https://***:x-oauth-basic@h"),
        ("https://qwhzkvtr@h/a", "https://***@h/a"),
        ("https://blue-tiger-lamp@h/a", "https://***@h/a"),
        ("https://abc:@h", "https://***:@h"),
        ("https://AKIA0123456789AB:pw@h", "https://***:***@h"),
        ("https://__token__:pw@h", "https://__token__:***@h"),
        ("http://h/a?v=1&key=abcd&access_key=abcd", "http://h/a?v=1&key=***&access_key=***"),
        ("http://h/?X-Amz-Signature=abcd&sig=a%2Bb", "http://h/?X-Amz-Signature=***&sig=***"),
        ("http://h/?access%5Ftoken=abcd#token=abcd", "http://h/?access%5Ftoken=***#token=***"),
        ("http://h/?next=http%3A%2F%2Fme%3Apw%40h", "http://h/?next=***"),
        ("t,_url.http://h/?token=abcd,_fast", "t,_url.http://h/?token=***,_fast"),
        ("http://h/?key=abcd,http://g/?key=abcd", "http://h/?key=***,http://g/?key=***"),
        ("cannot fetch http://h/?token=abcd: gone", "cannot fetch http://h/?token=***: gone"),
    ],
)
def test_credentials_are_masked(text, masked):
    assert mask_credentials(text) == masked == mask_credentials(masked)


@pytest.mark.parametrize(
    "text",
    [
        "git@github.com:a/b.git",
        "ssh://deploy_4f1c09e2b7@h/a",
        "https://git@h/a",
        "https://alice@h/a",
        "https://alice.smith@h:8443/alice.smith/a.git",
        "https://h:8080/a@b",
        "http://[::1]:80/a@b",
        "https://h/pkg@1.0?monkey=abcd&max_tokens=1024",
        '["http://h:80", "me@h"]',
        "https://me:${PASSWORD}@h",
    ],
)
def test_plain_urls_stay(text):
    assert mask_credentials(text) == text


@given(st.text("abXY019-_.~%!$&'()*+,;=:@", min_size=1))
def test_no_password_is_in_a_public_url(password):
    assert public_url(f"https://me:{password}@h/a") == "https://h/a"
