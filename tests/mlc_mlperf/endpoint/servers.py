"""Starts the scripted server for a test, and makes a small tokenizer for both sides to share."""

import json
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mlc_mlperf import trial_data
from mlc_mlperf.harness.workload import BackendCode, Workload

PROGRAM = Path(__file__).with_name("scripted_server.py")
END_TOKEN = 0


@dataclass
class RunningServer:
    url: str
    process: subprocess.Popen

    def stats(self):
        """`requests` (probes are not counted), `open`, `most_open`, `connections` and `last`."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/stats", timeout=60) as reply:
            return json.load(reply)


@contextmanager
def running(**script):
    """The keywords are the fields of `scripted_server.Script`."""
    command = [sys.executable, PROGRAM, "--script", json.dumps(script, default=str)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            scheme = "https" if script.get("certificate") else "http"
            yield RunningServer(f"{scheme}://127.0.0.1:{int(process.stdout.readline())}", process)
        finally:
            process.kill()


def write_tokenizer(folder, size=1500):
    """Make `folder` a model's folder with no weights. Returns the path of its tokenizer.json."""
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    texts = [article["input"] for article in json.loads(trial_data.ARTICLES.read_bytes())]
    tokenizer.train_from_iterator(texts, size, 1, show_progress=False, special_tokens=["<end>"])
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": "llama", "eos_token_id": END_TOKEN}
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "tokenizer.json"


def workload_for(servers, folder, task="llama", trial=True, **options):
    """The trial's articles on these servers, with the tokenizer in `folder`."""
    return Workload(
        task,
        "endpoint",
        str(folder),
        str(trial_data.ARTICLES),
        options={"api_server": ",".join(server.url for server in servers), **options},
        trial=trial,
        backend_plugin=BackendCode("mlc_mlperf.endpoint.backend", asynchronous=True),
    )
