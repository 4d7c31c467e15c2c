"""`benchmark,llm` on the scripted server, in this Python."""

import csv
import json
import sys

import pytest

from tests.browser import MARKUP
from tests.engines import StandIn
from tests.mlc_mlperf.endpoint.servers import running, write_tokenizer

KEY = "sk-not-a-real-key"


@pytest.fixture
def flags(site):
    write_tokenizer(site.cwd / "model")
    sizes = ("--prompt_length=20", "--new_tokens=5")
    return ("benchmark,llm", "--model=model", f"--python={sys.executable}", *sizes)


def test_a_curve_doubles_the_load_and_is_held_against_the_latency_limits(site, flags):
    """Load on this machine can only lengthen a time, so times are checked from below alone."""
    script = {"slots": 2, "first_token_ms": 460, "dialect": "vllm"}  # Interactive allows 450
    with running(tokenizer=site.cwd / "model/tokenizer.json", key=KEY, **script) as server:
        more = (f"--api_server={server.url}", f"--api_key={KEY}", "--max_concurrency=4")
        more += ("--warmup=0", "--iterations=2", "--benchmark=llama2-70b-99", "--html=curve.html")
        metrics = json.loads(site.run(*flags, *more, "-j").stdout)["metrics"]
        stats = server.stats()
    assert metrics["interactive_tokens_per_second"] == 0
    assert "stand-in for llama2" in metrics["notice"]
    assert (stats["most_open"], len(stats["last"]["prompt"])) == (4, 20)
    rows = json.loads((site.cwd / "curve.json").read_text())["rows"]
    assert [(row["concurrency"], row["requests"]) for row in rows] == [(1, 2), (2, 4), (4, 8)]
    assert min(row["first_token_p50_ms"] for row in rows) >= 460
    assert metrics["tokens_per_second"] == max(row["tokens_per_second"] for row in rows)
    assert 0 < rows[0]["tokens_per_second"] <= 5 / 0.46
    assert "Server: 200 ms a token" in (site.cwd / "curve.html").read_text()
    files = [path for path in site.root.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_a_failed_answer_fails_the_run_and_earlier_rates_are_kept(site, flags):
    script = {"fault": "error_event", "fault_from": 6, "models": [MARKUP], "dialect": "llama-cpp"}
    with running(tokenizer=site.cwd / "model/tokenizer.json", **script) as server:
        more = (f"--api_server={server.url}", "--rate=10,40", "--duration=0.4", "--html=c.html")
        assert "the engine is on fire" in site.run(*flags, *more, code=1).stderr
        assert server.stats()["last"]["ignore_eos"]
    with (site.cwd / "c.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["rate"], row["status"], row["requests"]) for row in csv.DictReader(file)]
    assert rows == [("10.0", "done", "4"), ("40.0", "failed", "")]
    page = (site.cwd / "c.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page


def test_started_servers_share_a_sweep_s_chart_and_a_failure_stays_a_row(site, flags, browser):
    tokenizer = str(site.cwd / "model/tokenizer.json")
    script = {"tokenizer": tokenizer, "token_ms": 20, "fault": "cut", "fault_from": 9}
    engine = StandIn(site.root / "vllm", "vllm", **script)
    more = ("--framework=vllm", "--device=cpu", f"--server_program={engine.program}")
    more += ("--concurrency=1,2,4", "--warmup=0", "--iterations=2", "--exp_html=sweep.html")
    site.mlc(
        "experiment",
        "script",
        *flags,
        *more,
        "--exp.batch_size,=3,5",
        "--benchmark=llama3_1-8b",
        code=1,
    )
    assert ["3" in start["arguments"] for start in engine.starts()] == [True, False]
    assert not engine.running()
    browser.open(site.cwd / "sweep.html")
    assert "is a stand-in for" in browser.texts("#notices p")[0]
    legend = browser.texts("#curves figure:first-child .legend li")
    assert legend == ["● [1] batch_size=3", "● [2] batch_size=5", "▬ Pareto front"]
    assert len(browser.shown("#curves figure:first-child circle")) == 4
    assert len(browser.texts("#steps tbody tr")) == 6 and len(browser.texts("#steps .bad")) == 2


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("--concurrency=4", "is for a server"),
        ("--api_server=127.0.0.1:1 --concurrency=1,x", "cannot be `x`"),
        ("--api_server=127.0.0.1:1 --concurrency=1 --rate=1", "exclude each other"),
    ],
)
def test_a_bad_load_is_refused_before_anything_is_fetched(site, given, said):
    assert said in site.run("benchmark,llm", *given.split(), "--offline", code=2).stderr
