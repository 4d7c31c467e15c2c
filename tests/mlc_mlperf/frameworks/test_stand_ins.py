"""MLPerf's own files cannot be fetched in a test, so tiny models of the same signature stand in."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mlc_mlperf import trial_data
from mlc_mlperf.harness.job import Workload
from tests.mlc_mlperf.harness.environments import bench_with

pytestmark = [pytest.mark.model, pytest.mark.xdist_group("stand-ins")]
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return bench_with(tmp_path_factory)


@pytest.fixture(scope="module")
def expected(bench):
    bench.python_program(HERE / "stand_ins.py", bench.root)
    return json.loads((bench.root / "expected.json").read_text())


def workload_for(bench, task, framework, file, **fields):
    if task == "squad":
        fields.update(tokenizer=str(bench.root / "vocab.txt"), sample_limit=4)
    dataset = {"squad": trial_data.QUESTIONS, "imagenet": bench.root}.get(task, trial_data.ARTICLES)
    fields = {"sample_limit": 5, "batch_size": 3, "threads": 1, **fields}
    return Workload(task, framework, str(bench.root / file), str(dataset), **fields)


def answers(run, dtype):
    return [np.frombuffer(data, dtype).tolist() for _, data in sorted(run.responses.items())]


def test_gptj_with_four_beams_answers_in_batches_as_it_does_alone(bench, expected):
    workload = workload_for(bench, "gptj", "pytorch", "gptj", beams=4)
    run = bench.measure(workload, mode="accuracy")
    assert answers(run, np.int64) == expected["gptj"]
    scores = bench.score(workload, run)
    assert scores["gen_num"] == 5
    text = (run.folder / "accuracy.txt").read_text()
    assert text.startswith(f"\nResults\n\n{{'rouge1': '{scores['rouge1']}', 'rouge2': ")
    assert text.endswith(f"'gen_len': {scores['gen_len']}, 'gen_num': 5}}\n")


@pytest.mark.parametrize("model", ["llama", "gptj_greedy"])
def test_a_server_gives_generates_tokens_and_times_the_first(bench, expected, model):
    assert len(set(map(len, expected[model]))) > 1
    workload = workload_for(bench, "llama", "pytorch", model)
    run = bench.measure(workload, "Server", "accuracy", {"target_qps": 1000})
    assert answers(run, np.int32) == expected[model]
    assert run.detail["requested_use_token_latencies"]
    assert all(entry["data"][:8] == entry["token_data"] for entry in run.accuracy_log)


def test_the_attention_that_a_gpu_gets_gives_the_same_tokens(expected):
    assert expected["llama_behind_a_mask"] == expected["llama"]


@pytest.mark.parametrize(
    ("framework", "file"),
    [
        ("pytorch", "model.pytorch"),
        ("onnxruntime", "model.pytorch"),
        ("onnxruntime", "bert.onnx"),
        ("openvino", "bert.onnx"),
    ],
)
def test_bert_gives_each_windows_logits(bench, expected, framework, file):
    workload = bench.convert(workload_for(bench, "squad", framework, file))
    found = answers(bench.measure(workload, mode="accuracy"), np.float32)
    for logits, wanted in zip(found, expected["bert"], strict=True):
        assert logits == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("framework", "file"),
    [
        ("pytorch", "resnet.pth"),
        ("openvino", "resnet.pth"),
        ("onnxruntime", "resnet.onnx"),
        ("openvino", "resnet.onnx"),
    ],
)
def test_each_resnet_gets_its_own_preprocessing(bench, expected, framework, file):
    assert len(set(expected[file])) > 2
    side_by_side = {"batch_size": 0, "threads": 2}
    workload = bench.convert(workload_for(bench, "imagenet", framework, file, **side_by_side))
    run = bench.measure(workload, "MultiStream", "accuracy")
    assert answers(run, np.float32) == [[label] for label in expected[file]]


@pytest.mark.usefixtures("expected")
@pytest.mark.parametrize(
    ("framework", "file", "device", "complaint"),
    [
        ("pytorch", "resnet.pth", "cuda", "PyTorch would run on the CPU"),
        ("onnxruntime", "resnet.onnx", "cuda", "ONNX Runtime would run on the CPU"),
        ("onnxruntime", "bert.onnx", "cpu", "is not an image classifier"),
        ("onnxruntime", "vocab.txt", "cpu", "cannot load the model"),
        ("openvino", "vocab.txt", "cpu", "cannot load the model"),
    ],
)
def test_what_cannot_run_as_asked_is_refused(bench, framework, file, device, complaint):
    workload = workload_for(bench, "imagenet", framework, file, device=device)
    outcome = bench.measure(workload, fails=True).outcome
    assert complaint in outcome.error
    assert outcome.hint


def test_tensorflow_runs_frozen_graphs(tmp_path_factory):
    bench = bench_with(tmp_path_factory, "tf,text,image")
    bench.python_program(HERE / "frozen_graphs.py", bench.root)

    for red in (30, 200):
        Image.new("RGB", (300, 280), (red, 90, 10)).save(bench.root / f"{red}.png")
    (bench.root / "val_map.txt").write_text("30.png 29\n200.png 199\n")
    resnet = workload_for(bench, "imagenet", "tf", "resnet.pb")
    assert bench.score(resnet, bench.measure(resnet, mode="accuracy"))["accuracy"] == 100
    refused = bench.measure(replace(resnet, device="cuda"), fails=True)
    assert "TensorFlow would run on the CPU" in refused.outcome.error

    (bench.root / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nhow\n")
    run = bench.measure(workload_for(bench, "squad", "tf", "bert.pb"), mode="accuracy")
    ids, segments = np.reshape(answers(run, np.float32)[0], (-1, 2)).T.tolist()
    assert ids[:9] == [2, 4, 1, 1, 1, 1, 1, 1, 3]  # [CLS] How long did the repairs take? [SEP]
    assert segments == [0] * 9 + [1] * (len(ids) - 9)


def test_a_task_that_samples_gets_other_answers_than_the_likeliest(bench, expected):
    (bench.root / "sampling.py").write_text(
        "from dataclasses import replace\n"
        "from mlc_mlperf.tasks.summarization import Summarization\n"
        "def open_task(workload):\n"
        "    task = Summarization(workload)\n"
        "    task.decoding = replace(task.decoding, min_new_tokens=128, temperature=1000.0)\n"
        "    return task\n"
    )
    workload = workload_for(bench, "llama", "pytorch", "llama", sample_limit=1)
    code = replace(workload.task_code, code=str(bench.root / "sampling.py"), features=["sampling"])
    run = bench.measure(replace(workload, task_plugin=code), mode="accuracy")
    (answer,), (likeliest, *_) = answers(run, np.int32), expected["llama"]
    assert answer[: len(likeliest)] != likeliest
    assert len(set(answer)) > 64


def test_an_exported_image_model_can_take_any_size(bench, expected):
    options = {"any_image_size": True}
    workload = workload_for(bench, "imagenet", "onnxruntime", "resnet.pth", options=options)
    (bench.root / "wide.py").write_text(
        "import sys, numpy, onnxruntime\n"
        "pixels = {'pixel_values': numpy.zeros((1, 3, 64, 96), 'float32')}\n"
        "print(onnxruntime.InferenceSession(sys.argv[1]).run(None, pixels)[0].shape)\n"
    )
    assert "(1, 1000)" in bench.python_program("wide.py", bench.convert(workload).model)
