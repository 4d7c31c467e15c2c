import shutil
import socket
import subprocess

import pytest

from mlc_mlperf.endpoint import blocking_client
from mlc_mlperf.endpoint.address import parse_addresses
from mlc_mlperf.endpoint.messages import Credentials
from mlc_mlperf.errors import MlperfError

KEY = "sk-not-a-real-key"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test".split()  # noqa: SIM905
    path.write_bytes(subprocess.check_output([*command, "-addext", "subjectAltName=IP:127.0.0.1"]))
    return str(path)


def test_the_key_is_sent_and_written_nowhere(serve, bench, measure):
    server = serve(key=KEY)
    assert "give its key with `--api_key`" in measure(server, fails=True).outcome.hint
    bench.env["MLC_SECRET_API_KEY"] = f"{KEY}-wrong"
    assert "HTTP 401: wrong key: Bearer ***" in measure(server, fails=True).outcome.error
    bench.env["MLC_SECRET_API_KEY"] = f"{KEY}\n"
    assert measure(server, client_processes=2).outcome.samples_per_worker == [16]
    assert not [p for p in bench.root.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_key_that_would_add_a_header_is_refused(serve, bench, measure):
    bench.env["MLC_SECRET_API_KEY"] = "a\r\nX-Other: b"
    assert "an HTTP header cannot carry" in measure(serve(), fails=True).outcome.error


def test_tls_trusts_the_user_s_certificates_and_no_others(serve, bench, measure, certificate):
    server = serve(certificate=certificate)
    assert "--ca_file" in measure(server, fails=True).outcome.hint
    assert measure(server, ca_file=certificate).outcome.samples_per_worker == [16]
    bench.env["SSL_CERT_FILE"] = certificate
    assert measure(server, client_processes=2).outcome.samples_per_worker == [16]
    by_name = server.url.replace("127.0.0.1", "localhost")
    assert "not trusted" in measure(server, api_server=by_name, fails=True).outcome.error


def test_a_server_that_wants_the_client_s_certificate(serve, measure, certificate):
    server = serve(certificate=certificate, client_ca=certificate)
    assert "--client_cert" in measure(server, ca_file=certificate, fails=True).outcome.hint
    run = measure(server, ca_file=certificate, client_cert=certificate)
    assert run.outcome.samples_per_worker == [16]


def test_https_to_a_server_that_never_answers_the_handshake(monkeypatch):
    monkeypatch.setattr(blocking_client, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (address,) = parse_addresses(f"https://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(MlperfError, match="TLS handshake: it did not answer") as caught:
            blocking_client.BlockingClient(address, Credentials(), 1).models()
    assert "write `http://`" in caught.value.hint


def test_the_wrong_scheme_and_a_file_that_is_no_certificate(serve, measure, certificate):
    secure, plain = serve(certificate=certificate), serve()
    as_plain = secure.url.replace("https", "http")
    assert "https://" in measure(plain, api_server=as_plain, fails=True).outcome.hint
    assert __file__ in measure(secure, ca_file=__file__, fails=True).outcome.error
