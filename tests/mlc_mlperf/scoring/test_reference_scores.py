"""Real models on real data, against independent scores and MLCommons' own accuracy scripts."""

import json
import os
import re
from pathlib import Path

import pytest

from mlc_mlperf.harness.job import Workload
from tests.mlc_mlperf.harness.environments import bench_with, hub_model

CHECKOUT = os.environ.get("MLC_TEST_INFERENCE_REPO", "")
FRAMEWORKS = ["pytorch", "onnxruntime", "openvino"]
LAUNCHER = Path(__file__).with_name("with_mlcommons_imports.py")

pytestmark = [
    pytest.mark.model,
    pytest.mark.outside,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(
        not CHECKOUT, reason="set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference"
    ),
]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return bench_with(tmp_path_factory)


@pytest.fixture
def scored(bench, tmp_path_factory):
    def run(task, framework, name, dataset, limit=0):
        model = hub_model(tmp_path_factory, name)
        workload = bench.convert(Workload(task, framework, model, str(dataset), sample_limit=limit))
        done = bench.measure(workload, mode="accuracy")
        return bench.score(workload, done), done.folder, Path(model)

    return run


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_resnet(bench, scored, shared, framework):
    images = shared / "data/imagenet"
    scores, folder, _ = scored("imagenet", framework, "microsoft/resnet-50", images)
    assert scores == {"accuracy": 95.833, "good": 230, "total": 240}
    printed = bench.python_program(
        Path(CHECKOUT, "vision/classification_and_detection/tools/accuracy-imagenet.py"),
        f"--mlperf-accuracy-file={folder}/mlperf_log_accuracy.json",
        f"--imagenet-val-file={images}/val_map.txt",
    )
    assert printed == (folder / "accuracy.txt").read_text()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_distilbert(scored, shared, framework):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    scores, *_ = scored("squad", framework, name, shared / "data/squad", limit=200)
    assert scores == pytest.approx({"exact_match": 84.0, "f1": 88.784}, abs=0.5)


def test_bert_large_whose_vocabulary_mlcommons_script_can_read(bench, scored, shared, tmp_path):
    questions = [
        {"context": paragraph["context"], "qas": [entry]}
        for article in json.loads((shared / "data/squad/dev-v1.1.json").read_text())["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
    ]
    subset = tmp_path / "subset.json"
    subset.write_text(
        json.dumps({"version": "1.1", "data": [{"paragraphs": questions[:8581:220]}]})
    )
    name = "google-bert/bert-large-uncased-whole-word-masking-finetuned-squad"
    scores, folder, model = scored("squad", "pytorch", name, subset)
    assert scores == pytest.approx({"exact_match": 87.5, "f1": 92.729}, abs=0.5)
    printed = bench.python_program(
        LAUNCHER,
        Path(CHECKOUT, "language/bert/accuracy-squad.py"),
        f"--vocab_file={model}/vocab.txt",
        f"--val_data={subset}",
        f"--log_file={folder}/mlperf_log_accuracy.json",
        f"--out_file={tmp_path}/predictions.json",
    )
    assert json.loads(re.search(r'\{"exact_match.*', printed)[0]) == pytest.approx(scores)


def test_smollm2(bench, scored, shared):
    articles = shared / "data/cnndm/cnn_eval.json"
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    scores, folder, model = scored("gptj", "pytorch", name, articles, limit=10)
    found = [scores[key] for key in ("rouge1", "rouge2", "rougeL")]
    assert found == pytest.approx([24.549, 6.9633, 16.6582], abs=0.5)
    # The script names GPT-J's tokenizer, and a folder of that name comes before the hub.
    (bench.root / "EleutherAI").mkdir()
    (bench.root / "EleutherAI/gpt-j-6B").symlink_to(model)
    printed = bench.python_program(
        LAUNCHER,
        Path(CHECKOUT, "language/gpt-j/evaluation.py"),
        f"--mlperf-accuracy-file={folder}/mlperf_log_accuracy.json",
        f"--dataset-file={articles}",
    )
    assert (folder / "accuracy.txt").read_text() in re.sub(r"np\.int64\((\d+)\)", r"\1", printed)
