"""Each stand-in once, against independent scores; and the official detectors' kinds of file."""

import json
from pathlib import Path

import numpy as np
import pytest

from mlc_mlperf.harness import job
from mlc_mlperf.plugins.pairing import Pair
from mlc_mlperf.tasks.box_data import read_annotations
from mlc_mlperf.tasks.sound import read_wav
from tests.mlc_mlperf.harness.environments import bench_with, hub_model
from tests.mlc_mlperf.media import logs
from tests.mlc_mlperf.plugins.built_in import backend, benchmark

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return bench_with(tmp_path_factory)


@pytest.fixture(scope="module")
def tiny_detectors(bench):
    bench.python_program(Path(__file__).with_name("tiny_detectors.py"))
    return bench.root


def answers(bench, name, framework, model, dataset, fails=False, **fields):
    pair = Pair(benchmark(name), backend(framework), checkpoint=str(model))
    workload = pair.workload(model=str(model), dataset=str(dataset), **fields)
    if pair.conversion:
        converted = bench.run(job.Convert(workload, str(bench.folder()))).outcome.path
        workload = pair.workload(model=converted, dataset=str(dataset), **fields)
    key = pair.benchmark.loadgen_name
    return bench.measure(workload, mode="accuracy", loadgen_model=key, fails=fails)


def test_whisper(bench, tmp_path_factory, tmp_path, shared):
    model, data = hub_model(tmp_path_factory, "openai/whisper-tiny"), shared / "data/speech"
    run = answers(bench, "whisper", "pytorch", model, data, batch_size=2)
    assert logs.score("whisper", data, tmp_path, run.responses.items())[0]["accuracy"] == 97.1831
    tokens = {entry["qsl_idx"]: entry["token_count"] for entry in run.accuracy_log}
    assert 8 < tokens[1] < 20 < tokens[0]


def test_detr_at_sizes_that_it_was_not_exported_at(bench, tmp_path_factory, tmp_path, shared):
    model, data = hub_model(tmp_path_factory, "facebook/detr-resnet-50"), shared / "data/coco"
    run = answers(bench, "yolo-99", "onnxruntime", model, data, sample_limit=10)
    scores, _ = logs.score("yolo-99", data, tmp_path, run.responses.items(), sample_limit=10)
    assert scores["mAP"] == pytest.approx(32.263, abs=0.5)


def test_the_trials_data_is_made(model_site):
    def made(name):
        flags = (f"--model={name}", "--trial")
        return Path(model_site.exports("get,mlperf,inference-dataset", *flags)["MLC_DATASET_PATH"])

    clips = logs.code_of("whisper", "data.py").read_clips(made("whisper"))
    assert len(clips) == 8 and all(read_wav(clip.path).std() > 0.01 for clip in clips)
    assert [path.is_file() for path in read_annotations(made("yolo-95")).pictures()] == [True] * 4


def test_yolo_s_pickle_is_read_without_running_it(bench, tiny_detectors, tmp_path):
    data = logs.write_boxes(tmp_path, [[]])
    run = answers(bench, "yolo-99", "pytorch", tiny_detectors / "yolo.pt", data)
    assert not (tiny_detectors / "was-run").exists()
    # The picture is fed at 640 by 320. Both cells give a box 640 wide, which overlap by a third.
    expected = [[0, 0, 0, 1, 0.75, 0.5, 13], [0, 0, 0.25, 1, 1, 0.5, 13]]
    boxes = np.frombuffer(run.responses[0], np.float32).reshape(-1, 7)
    np.testing.assert_allclose(boxes, expected, atol=1e-5)


def test_retinanet_s_graph_is_given_800_pixels_and_its_faint_boxes_are_dropped(
    bench, tiny_detectors, tmp_path
):
    data, model = logs.write_boxes(tmp_path, [[]]), tiny_detectors / "retinanet.onnx"
    run = answers(bench, "retinanet", "onnxruntime", model, data)
    index, *box, redness, category = np.frombuffer(run.responses[0], np.float32)
    assert (index, box, category) == (0, [0.25, 0.125, 1, 0.5], 7) and 0.98 < redness <= 1
    other = answers(bench, "yolo-99", "onnxruntime", model, data, fails=True)
    assert "is not a YOLO detector" in other.outcome.error


def test_retinanet_s_torchscript_runs_without_torchvision_and_only_if_official(bench, tmp_path):
    program = Path(__file__).with_name("scripted_retinanet.py")
    bench.python_program(program, "save")
    rows = json.loads(bench.python_program(program, benchmark("retinanet").plugin.folder))
    # The first box is dropped: the second covers it and scores higher.
    np.testing.assert_allclose(
        rows, [[0, 0, 0.5, 0.55, 0.75, 8], [0.25, 0.25, 1, 1, 0.25, 9]], 1e-5
    )
    data, model = logs.write_boxes(tmp_path, [[]]), bench.root / "retinanet.pth"
    run = answers(bench, "retinanet", "pytorch", model, data, fails=True)
    assert "could run its code" in run.outcome.error
