"""Job files, Python names and defaults of 0.1.0's harness, which work with no engine."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from PIL import Image

from mlc_mlperf import stored, trial_data
from mlc_mlperf.files import digest
from mlc_mlperf.harness import job

# Every key that 0.1.0 wrote, and no other.
WORKLOAD = {
    **dict.fromkeys(("model", "dataset", "tokenizer"), ""),
    "sample_limit": 0,
    "device": "cpu",
    "workers": 1,
    "precision": "float32",
    "threads": 0,
    "batch_size": 0,
    "beams": 1,
    "streams": 1,
    "options": {},
}
DOCUMENTED = {
    "harness.job": "Measure Calibrate Score Convert CheckImages Workload PRECISIONS DEVICES",
    "frameworks.base": "Input Network",
    "frameworks.synthetic": "version load_network",
    "runner.reference": "",
    "benchmarks": "",
    "tasks.base": "Traits",
    "trial_data": "ARTICLES QUESTIONS",
    **{
        f"tasks.{name}": "open_task" for name in ("imagenet", "squad", "summarization", "synthetic")
    },
    **{f"scoring.{name}": "judge" for name in ("imagenet", "squad", "summarization", "synthetic")},
}


def carry_out(folder, kind, workload, **fields):
    path = folder / "job.json"
    written = {"format": 1, "kind": kind, "workload": {**WORKLOAD, **workload}, **fields}
    path.write_text(json.dumps(written))
    subprocess.run([sys.executable, "-m", "mlc_mlperf.harness", path], check=True, cwd=folder)
    return json.loads((folder / "job.outcome.json").read_text())


def scores(folder, workload, responses):
    log = [{"qsl_idx": index, "data": each.tobytes().hex()} for index, each in enumerate(responses)]
    (folder / "log.json").write_text(json.dumps(log))
    files = {"accuracy_log": "log.json", "accuracy_txt": "accuracy.txt", "partial": False}
    return carry_out(folder, "Score", {"framework": "pytorch", **workload}, **files)["scores"]


@pytest.mark.parametrize("options", [{}, {"tokens": 3}])
def test_the_synthetic_task_is_measured_and_scored(tmp_path, options):
    workload = {"task": "synthetic", "framework": "synthetic", "options": {"samples": 8, **options}}
    (tmp_path / "user.conf").write_text("*.*.min_duration = 0\n")
    test = {"scenario": "Offline", "mode": "accuracy", "user_conf": "user.conf", "output_dir": "o"}
    model = "llama3_1-8b" if options else "resnet50"
    outcome = carry_out(tmp_path, "Measure", workload, loadgen_model=model, **test)
    assert (outcome["batch_size"], outcome["versions"]["synthetic"]) == (1024, "1")
    files = {"accuracy_log": "o/mlperf_log_accuracy.json", "accuracy_txt": "accuracy.txt"}
    assert carry_out(tmp_path, "Score", workload, **files)["scores"]["good"] == 8


def test_images_are_checked_and_scored(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    (tmp_path / "val_map.txt").write_text("a.png 3\na.png 4\n")
    workload = {"task": "imagenet", "framework": "onnxruntime", "dataset": str(tmp_path)}
    assert not carry_out(tmp_path, "CheckImages", workload)["error"]
    assert scores(tmp_path, workload, np.float32([[3], [5]]))["accuracy"] == 50


def test_questions_are_scored(tmp_path):
    asked = {"question": "who", "answers": [{"text": "ada"}]}
    data = {"data": [{"paragraphs": [{"context": "it was ada", "qas": [asked]}]}]}
    (tmp_path / "dev.json").write_text(json.dumps(data))
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nwho\nit\nwas\nada\n")
    logits = np.zeros((7, 2), np.float32)
    logits[5] = 1
    workload = {"task": "squad", "dataset": "dev.json", "tokenizer": "vocab.txt"}
    assert scores(tmp_path, workload, [logits]) == {"exact_match": 100, "f1": 100}


@pytest.mark.parametrize(("task", "id_type"), [("gptj", np.int64), ("llama", np.int32)])
def test_summaries_are_scored(tmp_path, task, id_type):
    (tmp_path / "articles.json").write_text('[{"input": "news", "output": "rain fell"}]')
    words = tokenizers.models.WordLevel({"sun": 0, "rain": 1, "fell": 2}, "sun")
    tokenizers.Tokenizer(words).save(str(tmp_path / "tokenizer.json"))
    workload = {"task": task, "dataset": "articles.json", "model": str(tmp_path)}
    found = scores(tmp_path, workload, [np.array([1, 2], id_type)])
    assert (found["rouge2"], found["gen_len"]) == (100, len("rain fell"))


def test_a_record_of_scoring_still_gives_a_workload():
    (path,) = Path(__file__).parent.glob("0.1.0/home/**/mlcrun-scoring.json")
    workload = job.Workload(**stored.load(path)["workload"])
    assert (workload.task, workload.framework, workload.sample_limit) == ("gptj", "pytorch", 2)


@pytest.mark.parametrize("module", DOCUMENTED)
def test_documented_names_keep_their_import_paths(module):
    found = importlib.import_module(f"mlc_mlperf.{module}")
    assert [name for name in DOCUMENTED[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize(
    ("case", "size"),
    [
        ("gptj pytorch cpu 1 Offline", 16),
        ("gptj pytorch cuda 4 Server", 8),
        ("llama pytorch cpu 1 Server", 16),
        ("llama pytorch cuda 1 Offline", 32),
        ("squad pytorch cpu 1 Offline", 1),
        ("squad tf cpu 1 Server", 8),
        ("squad openvino cpu 1 Server", 1),
        ("squad onnxruntime cuda 1 Offline", 64),
        ("imagenet onnxruntime cpu 1 MultiStream", 1),
        ("imagenet openvino cpu 1 Offline", 8),
        ("imagenet pytorch cuda 1 Offline", 128),
    ],
)
def test_default_batch_sizes_are_kept(case, size):
    task, framework, device, beams, scenario = case.split()
    assert job.default_batch_size(task, framework, device, int(beams), scenario) == size


def test_the_trial_data_keeps_its_identity():
    assert digest(trial_data.ARTICLES, "md5") == "9f263c3a6965187c27662909d976f6b8"
    assert digest(trial_data.QUESTIONS, "md5") == "87e67f029b5ff476c2a6202b5d1bf443"
