import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xmlrpc.client import Fault, ProtocolError, ServerProxy, Transport

import psutil
import pytest

from tests.site import wait_until

HERE = f"--python={sys.executable}"
FILES = ("--candidates=c.txt", "--references=r.txt")
# No BLEURT checkpoint is small enough for tests. This model has the same shape.
REGRESSOR = "cross-encoder/ms-marco-MiniLM-L6-v2"
CANDIDATES = ["the cat sat", "dogs bark loudly at night when the moon is full", "one two"]
REFERENCES = ["the cat sat", "rain", "one three"]


def write_texts(site):
    (site.cwd / "c.txt").write_text("\n".join(CANDIDATES))
    (site.cwd / "r.txt").write_text("\n".join(REFERENCES))


def scores_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_rouge_keeps_the_pairs_order_across_workers(site):
    write_texts(site)
    flags = ("--num_workers=2", "--batch_size=1", "--output=out.jsonl", "-j")
    metrics = json.loads(site.run("score,text", HERE, *FILES, *flags).stdout)["metrics"]
    assert (metrics["rouge1"], metrics["pairs"]) == (50, 3)
    assert [pair["rouge1"] for pair in scores_in(site.cwd / "out.jsonl")] == [100, 0, 50]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["score,text"], "nothing to score"),
        (["score,text", *FILES, "--num_gpus=1"], "`--num_gpus` has no effect on `cpu`"),
        (["score,text", *FILES, "--port=1"], "`--port` has no effect"),
        (["score,text", *FILES, "--output=r.txt"], "would replace"),
        (["score,text,_serve", *FILES], "`--candidates` has no effect"),
        (["score,text,_serve", "--max_request_size=16"], "from 1 kB to 2 GB"),
    ],
)
def test_flags_that_cannot_take_effect_are_refused(site, words, said):
    write_texts(site)
    assert said in site.run(*words, HERE, code=2).stderr


def test_the_server_through_a_dead_worker_to_ctrl_c(site):
    flags = ("--port=0", "--num_workers=2", "--batch_size=1", "--max_request_size=1MB")
    with site.start("run", "script", "score,text,_serve", HERE, *flags) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), process.stderr.read()
            workers = use_and_misuse(url)
        finally:
            process.send_signal(signal.SIGINT)
        err = process.stderr.read()
    assert process.returncode == 130
    assert "killed by SIGKILL; starting another" in err
    assert "Traceback" not in err
    [last] = err.partition("repeating its batch\n")[2].splitlines()
    assert "SIGINT" in last
    wait_until(lambda: not any(map(is_running, workers)))


def use_and_misuse(url):
    def rouge1(_=None):
        return [pair["rouge1"] for pair in ServerProxy(url).score(CANDIDATES, REFERENCES)]

    server = ServerProxy(url)
    assert server.score([], []) == []
    with pytest.raises(Fault, match="1 candidates and 0 references"):
        server.score(["a"], [])
    with pytest.raises(Fault, match="lists of strings"):
        server.score("a", "b")
    with pytest.raises(ProtocolError, match="over 1000000 bytes"):
        server.score(["a " * 2_000_000], ["b"])
    compressing = Transport()
    compressing.encode_threshold = 0
    with pytest.raises(ProtocolError, match="uncompressed"):
        ServerProxy(url, compressing).info()

    dead = server.info()["workers"][0]
    os.kill(dead, signal.SIGKILL)
    with ThreadPoolExecutor(4) as clients:
        assert list(clients.map(rouge1, range(8))) == [[100, 0, 50]] * 8
    workers = server.info()["workers"]
    assert dead not in workers
    return workers


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.model
def test_a_regressor_scores_as_transformers_does_pair_by_pair(model_site):
    write_texts(model_site)
    model_site.run(
        "score,text", *FILES, f"--model={REGRESSOR}", "--batch_size=2", "--output=out.jsonl"
    )
    python = model_site.exports("get,python-env", "--sets=pytorch,text")["MLC_PYTHON_BIN_WITH_PATH"]
    folder = model_site.exports("get,ml-model", f"--source={REGRESSOR}")["MLC_ML_MODEL_PATH"]
    plain = (
        "from transformers import AutoModelForSequenceClassification as M, AutoTokenizer as T\n"
        f"m, t = M.from_pretrained({folder!r}), T.from_pretrained({folder!r})\n"
        f"pairs = zip({REFERENCES}, {CANDIDATES})\n"
        "print([m(**t(*pair, return_tensors='pt')).logits.item() for pair in pairs])"
    )
    expected = json.loads(subprocess.check_output([python, "-c", plain]))
    scores = [pair["score"] for pair in scores_in(model_site.cwd / "out.jsonl")]
    assert scores == pytest.approx(expected, abs=1e-3)
