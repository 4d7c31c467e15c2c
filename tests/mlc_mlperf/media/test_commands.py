"""The main command: plans of official runs, and runs against the scripted server."""

import json
import sys

import pytest

from tests.mlc_mlperf.endpoint.servers import running, write_tokenizer
from tests.mlc_mlperf.media import logs

MAIN = "run-mlperf,inference"
PYTHON = f"--python={sys.executable}"


@pytest.mark.parametrize(
    ("flags", "downloads"),
    [
        ("--model=whisper", ["whisper-dataset (4.6 GB)", "whisper-large-v3 (3.1 GB)"]),
        ("--model=yolo-95", ["COCO2017-dataset (262 MB)", "yolo11l.pt (51.4 MB)"]),
        ("--model=retinanet", ["validation.tar.gz (12.8 GB)", "fpn.onnx (150 MB)"]),
        (
            "--model=qwen3-vl",
            ["VLM-data (9.5 GB)", "Instruct (472 GB)", "schema.py (34.6 kB)"],
        ),
        ("--model=qwen3-vl --scenario=Interactive", ["catalogue-8k (1.6 GB)"]),
    ],
)
def test_an_official_plan_has_its_sizes(site, flags, downloads):
    plan = site.run(f"{MAIN},_official", *flags.split(), "--dry_run").stdout
    assert [each for each in downloads if each not in plan] == []


def test_a_scenario_with_its_own_data_runs_alone(site):
    flags = ("--model=qwen3-vl", "--scenario=Interactive", "--dry_run")
    done = site.run(f"{MAIN},_official,_all-scenarios", *flags, code=2)
    assert "has a data set of its own" in done.stderr


def test_only_a_trial_goes_without_the_official_prompt(site):
    flags = ("--model=qwen3-vl", "--dry_run")
    trial = site.run(f"{MAIN},_trial", *flags).stdout
    assert "task.py" not in trial and "stand-in for what `get,qwen3-vl-prompt`" in trial


@pytest.fixture
def served(site):
    """Runs a benchmark on a server with these answers. Returns its scores and last request."""

    def run(model, dataset, answers, *flags):
        tokenizer = write_tokenizer(site.root / "model")
        with running(tokenizer=tokenizer, answers=answers) as server:
            site.run(
                f"{MAIN},_trial,_accuracy-only",
                *(f"--model={model}", f"--dataset={dataset}", f"--api_server={server.url}"),
                *(f"--checkpoint={tokenizer.parent}", "--results_dir=results", PYTHON, *flags),
            )
            last = server.stats()["last"]
        return json.loads(next(site.cwd.rglob("mlcrun-scores.json")).read_text())["scores"], last

    return run


def test_whisper_on_a_server(site, served):
    data = logs.write_speech(site.root / "d", ["it is a well known fact", "no", "good morning"])
    answers = {"100": " It's a well-known fact.", "200": "", "300": "Good évening!"}
    scores, last = served("whisper", data, answers)
    assert scores == {"accuracy": 77.7778, "wer": 22.2222} and last["language"] == "en"


def test_products_on_a_server(site, served):
    """Interactive is Server with a limit of its own, for which mlperf.conf has no key."""
    logs.write_products(site.root / "d/data/train.parquet", ["A > B", "A > C", "D > E"])
    answers = {"train 0": logs.product("A > B"), "train 1": logs.product("A > B"), "train 2": "D"}
    scores, last = served("qwen3-vl", site.root / "d", answers, "--scenario=Interactive")
    assert scores == {"f1": 0.5, "unreadable": 1}
    assert (last["temperature"], last["top_p"], last["top_k"]) == (0.7, 0.8, 20)
    assert last["messages"][1]["content"][1]["image_url"]["url"].startswith("data:image/JPEG")


def test_another_harness_s_log_is_scored_without_the_clips(site):
    data = logs.write_speech(site.root / "d", ["one day", "at a time"])
    (data / "clips").rename(site.root / "elsewhere")
    logs.write_log(site.cwd, [(0, logs.symbols("one day", "b")), (1, logs.symbols("at a", "b"))])
    flags = ("--model=whisper", f"--dataset={data}", "--result_dir=.", PYTHON)
    assert site.exports("process,mlperf,accuracy", *flags)["MLC_MLPERF_SCORE_ACCURACY"] == "80.0"
