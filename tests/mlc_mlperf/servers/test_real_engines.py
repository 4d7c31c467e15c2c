"""A real llama-server and a real `transformers serve`, started by mlcrun and by URL."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from mlc_mlperf import logs
from tests.mlc_mlperf.endpoint.servers import write_tokenizer
from tests.site import Site, reserved_port, wait_until

pytestmark = pytest.mark.model
RUN = "run-mlperf,inference,_trial"
EVERY_SCENARIO = ("--scenario=Interactive", "--target_qps=20")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"), home=Path(os.environ["MLC_TEST_HOME"]))


@pytest.fixture(scope="module")
def llama_server():
    return shutil.which("llama-server") or pytest.skip("needs llama.cpp's llama-server on PATH")


@pytest.fixture(scope="module")
def serving_python(site):
    packages = "--packages=accelerate,fastapi,openai,uvicorn"
    exports = site.exports("get,python-env", "--sets=pytorch", packages, "--device=cpu")
    return Path(exports["MLC_PYTHON_BIN_WITH_PATH"])


@pytest.fixture(scope="module")
def tiny(site, serving_python):
    """A random model's folder, and a prompt with PyTorch's answer to it."""
    folder = site.root / "tiny"
    write_tokenizer(folder)
    program = Path(__file__).with_name("tiny_llama.py")
    return folder, json.loads(subprocess.check_output([serving_python, program, folder]))


def measure(site, results, variations, *flags):
    common = ["--model=llama3_1-8b", "--test_query_count=2", f"--results_dir={results}", "-j"]
    return json.loads(site.run(RUN + variations, *common, *flags).stdout)


@pytest.fixture(scope="module")
def rouge_in_process(site):
    done = measure(site, site.root / "pytorch", ",_accuracy-only", "--framework=pytorch")
    return done["metrics"]["rouge1"]


@pytest.mark.parametrize("framework", ["llama-cpp", "transformers-serve"])
def test_the_trial_scores_as_it_does_in_process(
    site, tmp_path, request, framework, rouge_in_process
):
    if framework == "llama-cpp":
        request.getfixturevalue("llama_server")
    done = measure(site, tmp_path, ",_accuracy-only", f"--framework={framework}")
    assert rouge_in_process > 15
    assert done["metrics"]["rouge1"] == pytest.approx(rouge_in_process, abs=1)


@contextmanager
def serving(*command):
    def is_ready():
        assert server.poll() is None
        with suppress(OSError), DIRECT.open(f"{url}/health"):
            return True

    env = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with reserved_port() as port:
        address, url = ["--host", "127.0.0.1", "--port", str(port)], f"http://127.0.0.1:{port}"
        with subprocess.Popen([*command, *address], env=env) as server:
            try:
                wait_until(is_ready, 300)
                yield url
            finally:
                server.terminate()


def check_every_scenario(done, test06="passed"):
    """Returns the folder of the model's results."""
    for scenario in ("offline", "server", "interactive"):
        assert done["metrics"][f"{scenario}_tokens_per_second"] > 0
        assert done["metrics"].get(f"{scenario}_TEST06", "not run") == test06
    return Path(done["new_env"]["MLC_MLPERF_MODEL_RESULTS_DIR"])


@pytest.fixture(scope="module")
def started_llama_cpp(site, tiny, llama_server):
    flags = ["--framework=llama-cpp", f"--checkpoint={tiny[0]}", "--precision=int8", "--threads=1"]
    return measure(
        site, site.root / "started", ",_all-scenarios,_compliance", *flags, *EVERY_SCENARIO
    )


def test_every_scenario_runs_on_a_started_llama_server(started_llama_cpp):
    folder = check_every_scenario(started_llama_cpp)
    assert "Q8_0" in (folder / "offline/mlcrun-result.json").read_text()


@pytest.mark.outside
@pytest.mark.parametrize("scenario", ["Offline", "Server", "Interactive"])
def test_mlcommons_test06_accepts_the_logs(request, tmp_path, scenario):
    if not (repo := os.environ.get("MLC_TEST_INFERENCE_REPO")):
        pytest.skip("set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference")
    folder = check_every_scenario(request.getfixturevalue("started_llama_cpp"))
    audited = folder / scenario.lower() / "TEST06/accuracy"
    assert json.loads((audited / logs.ACCURACY).read_text())
    script = Path(repo, "compliance/TEST06/run_verification.py")
    command = [sys.executable, "-B", script, "-c", audited, "-o", tmp_path, "-s", scenario]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert "verification complete" in (tmp_path / "TEST06/verify_accuracy.txt").read_text()


def by_url(site, results, url, tokenizer, variations=""):
    flags = [f"--api_server={url}", f"--tokenizer={tokenizer}", *EVERY_SCENARIO]
    return measure(site, results, f",_all-scenarios,_performance-only{variations}", *flags)


def test_a_gguf_of_llama_3_1_answers_as_pytorch_does_and_by_url(site, tmp_path, tiny, llama_server):
    folder, expected = tiny
    flags = ["--model=llama3_1-8b", "--framework=llama-cpp", f"--checkpoint={folder}"]
    gguf = site.exports("convert,mlperf,inference-model", *flags)["MLC_ML_MODEL_CONVERTED_PATH"]
    exact = ["-ctk", "f32", "-ctv", "f32", "-fa", "off", "-t", "1", "-np", "2", "-c", "2048"]
    with serving(llama_server, "-m", gguf, "--no-cache-prompt", "--offline", *exact) as url:
        asked = {"prompt": expected["prompt"], "n_predict": 24, "temperature": 0}
        body = json.dumps({**asked, "return_tokens": True}).encode()
        with DIRECT.open(f"{url}/completion", body) as reply:
            assert json.load(reply)["tokens"] == expected["answer"]
        check_every_scenario(by_url(site, tmp_path, url, folder, ",_compliance"))


def test_every_scenario_runs_on_transformers_by_url(site, tmp_path, tiny, serving_python):
    folder, _ = tiny
    with serving(serving_python.with_name("transformers"), "serve", folder, "--device=cpu") as url:
        check_every_scenario(by_url(site, tmp_path, url, folder), test06="not run")
