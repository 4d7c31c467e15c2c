import functools
import http.server
import ssl
import subprocess
import sys
import threading
import zipfile

import pytest

from mlc.compat import utils


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLC_REPOS", f"{tmp_path}-home")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if "missing" in self.path else 200)
        self.send_header("Content-Length", "99" if "cut" in self.path else "5")
        if "named" in self.path:
            self.send_header("Content-Disposition", 'attachment; filename="../given.txt"')
        self.end_headers()
        self.wfile.write(b"hello")


@pytest.fixture
def serve():
    servers = []

    def start(context=None):
        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        servers.append(server)
        threading.Thread(target=functools.partial(server.serve_forever, 0.01)).start()
        return f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_true_and_false_words():
    assert all(map(utils.is_true, [True, 1, "YES", "on"]))
    assert all(map(utils.is_false, [False, 0, "No", "off"]))
    assert not any(test(v) for v in ("", None, "2") for test in (utils.is_true, utils.is_false))


def test_importing_costs_nothing_and_a_star_import_gives_the_helpers():
    code = (
        "import sys, mlc.compat.utils; assert not {'logging', 'requests'} & set(sys.modules)\n"
        "from mlc.compat.utils import *; print(is_true('on'), logger.name, json.dumps(os.sep))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == 'True mlc "/"\n'


def test_load_txt(tmp_path):
    (tmp_path / "f").write_bytes(b"\xef\xbb\xbfa 1\r\nb 2\r\n")
    answer = utils.load_txt("f", split=True, match_text=r"b (\d)")
    assert (answer["list"], answer["match"][1]) == (["a 1", "b 2"], "2")
    answer = utils.load_txt("f", match_text="z", fail_if_no_match="no z", remove_after_read=True)
    assert answer == {"return": 1, "error": "no z"}
    assert utils.load_txt("f", check_if_exists=True)["return"] == 1


def test_a_failed_save_keeps_the_old_file():
    assert utils.save_json("f.json", {"é": [1]}) == {"return": 0}
    assert utils.save_json("f.json", {"a": object()})["return"] == 1
    assert utils.load_json("f.json") == {"return": 0, "meta": {"é": [1]}}


@pytest.mark.parametrize(
    ("options", "merged"),
    [
        ({}, [1, 2]),
        ({"append_lists": True}, [1, 1, 2]),
        ({"append_lists": True, "append_unique": True}, [1, 2]),
    ],
)
def test_merge_dicts(options, merged):
    first = {"a": {"list": [1], "kept": 0}}
    utils.merge_dicts({"dict1": first, "dict2": {"a": {"list": [1, 2]}}, **options})
    assert first == {"a": {"list": merged, "kept": 0}}


def test_shell_commands(tmp_path):
    assert utils.run_system_cmd({"cmd": "pwd", "path": "/"})["output"] == "/"
    failed = utils.run_system_cmd({"cmd": "echo no >&2; exit 3"})
    assert (failed["return"], failed["error_output"]) == (1, "no")
    utils.system({"cmd": "echo hi", "stdout": "out"})
    assert (tmp_path / "out").read_text() == "hi\n"


def test_a_download_is_named_by_the_server_but_stays_in_its_folder(serve, tmp_path):
    url = serve()
    assert utils.download_file({"url": f"{url}/a%20b.bin?x=1"})["filename"] == "a b.bin"
    answer = utils.download_file({"url": f"{url}/named", "path": "sub"})
    assert (answer["path"], answer["size"]) == (str(tmp_path / "sub/given.txt"), 5)


@pytest.mark.parametrize("name", ["missing", "cut"])
def test_a_failed_download_leaves_nothing(serve, tmp_path, name):
    assert utils.download_file({"url": f"{serve()}/{name}"})["return"] == 1
    assert not list(tmp_path.iterdir())


def test_an_untrusted_certificate_fails_the_download(serve):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    url = f"{serve(context)}/file"
    assert "CERTIFICATE_VERIFY_FAILED" in utils.download_file({"url": url})["error"]
    assert utils.download_file({"url": url, "ssl_ca_file": "cert"})["size"] == 5


def test_unzip_strips_folders_and_keeps_modes(tmp_path):
    with zipfile.ZipFile("a.zip", "w") as archive:
        member = zipfile.ZipInfo("top/bin/tool")
        member.external_attr = 0o100755 << 16
        archive.writestr(member, "#!/bin/sh")
    assert utils.unzip_file({"filename": "a.zip", "path": "out", "strip_folders": 1})["return"] == 0
    assert (tmp_path / "out/bin/tool").stat().st_mode & 0o777 == 0o755


def test_unzip_stays_inside_its_folder(tmp_path):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../escaped", "x")
    assert utils.unzip_file({"filename": "a.zip", "path": "out"})["return"] == 1
    assert not (tmp_path / "escaped").exists()
