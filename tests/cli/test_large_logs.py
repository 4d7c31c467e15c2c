"""Memory follows neither the size of a log nor the length of its lines."""

import json
import subprocess
import sys
import tracemalloc

import pytest

import mlc
from mlc import logs
from mlc.targets.output import OutputRelay
from tests.site import BIN, Site

LINE_BYTES = 120_000_000
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


def peak_bytes(site, *arguments):
    argv = [sys.executable, "-c", PEAK, BIN / "mlc", *arguments]
    done = subprocess.run(argv, cwd=site.cwd, env=site.env, capture_output=True, text=True)
    assert "error" not in done.stderr
    return int(done.stdout)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("large"))
    site.script("a", "echo '$ start'")
    site.run("t,a")
    [log] = site.home.glob("local/runs/*/*.log")
    with log.open("ab") as file:
        file.truncate(LINE_BYTES)  # one line of NULs, which take no disk
        file.write(b"\nNo space left on device\n")
    return site, log


@pytest.mark.parametrize("flags", [[], ["-j"], ["--logs"], ["--step=a", "-j"]])
def test_show_run(large, flags):
    assert peak_bytes(large[0], "show", "run", *flags) < LINE_BYTES * 0.75


def test_doctor(large):
    assert peak_bytes(large[0], "doctor", large[1]) < LINE_BYTES * 0.75


def test_streamed_json_holds_the_text_that_the_api_gives(site, monkeypatch):
    site.script("a", r"""printf 'é"\\\n\xff\n'; seq 300000""")
    site.script("b", "printf end", deps=[{"tags": "t,a"}])
    site.run("t,b", stdout=subprocess.DEVNULL)
    printed = json.loads(site.mlc("show", "run", "--logs", "-j").stdout)["list"][0]["logs"]
    monkeypatch.setenv("MLC_REPOS", str(site.home))
    assert printed == mlc.access({"action": "show", "target": "run", "logs": 1})["list"][0]["logs"]
    first, second = printed.values()
    assert (
        first.startswith('é"\\\n\ufffd\n1\n') and first.endswith("\n300000\n") and second == "end"
    )


def test_a_growing_log_is_read_in_blocks_up_to_its_present_end(tmp_path):
    log = tmp_path / "0.out"
    assert list(logs.read_blocks(log)) == []
    log.write_bytes(b"x" * (logs.BLOCK_BYTES + 5))
    blocks = logs.read_blocks(log, 2)
    assert len(next(blocks)) == logs.BLOCK_BYTES
    with log.open("ab") as file:
        file.write(b"later")
    assert list(blocks) == [b"xxx"]


def test_output_that_is_no_result_is_not_all_held(monkeypatch):
    monkeypatch.setattr("mlc.targets.output.MAX_RESULT_BYTES", 1000)
    monkeypatch.setattr("mlc.targets.output.show", lambda *_: None)
    relay = OutputRelay(as_data=True)
    tracemalloc.start()
    for _ in range(1000):
        relay("stdout", b"x" * 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
