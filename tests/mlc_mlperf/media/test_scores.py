"""Each benchmark's data and scorer, on answers that are known to be right or wrong."""

import json

import numpy as np
import pytest

from mlc_mlperf.api import DataSource, MlperfError
from mlc_mlperf.tasks import box_data
from tests.mlc_mlperf.media import logs
from tests.mlc_mlperf.media.logs import QWEN, code_of, product, score, symbols
from tests.mlc_mlperf.plugins.built_in import benchmark


@pytest.mark.parametrize("width", "bhiq")
def test_a_transcript_is_read_in_any_width_and_a_repeat_counts_again(tmp_path, width):
    data = logs.write_speech(tmp_path / "d", ["mister smith came to day", "the cause was lost"])
    heard = [(0, "mr smith came today"), (1, "the because was lost"), (1, "")]
    scores, line = score("whisper", data, tmp_path, [(n, symbols(t, width)) for n, t in heard])
    assert scores == {"accuracy": 61.5385, "wer": 38.4615}  # 0 + 1 + 4 errors in 5 + 4 + 4 words
    assert line == "Word Error Rate: 38.46153846153847%, accuracy=61.53846153846154%"


def test_capitals_in_a_transcript_are_dropped_as_in_mlperf_and_that_is_said(tmp_path, capsys):
    data = logs.write_speech(tmp_path / "d", ["Good day", "good day"])
    scores, _ = score("whisper", data, tmp_path, [(n, symbols("good day", "q")) for n in (0, 1)])
    assert scores["wer"] == 25
    assert "1 of the 2 transcripts have capital letters" in capsys.readouterr().out


def test_a_log_of_token_ids_is_no_transcript(tmp_path):
    data = logs.write_speech(tmp_path / "d", ["one"])
    with pytest.raises(MlperfError, match="42 symbols"):
        score("whisper", data, tmp_path, [(0, np.int32([50257, 300]).tobytes())])


def test_a_manifest_finds_its_moved_clips_and_leaves_long_ones_out(tmp_path):
    manifest = logs.write_speech(tmp_path, ["a", "b", "c"]) / "dev-all-repack.json"
    records = json.loads(manifest.read_text())
    records[1]["original_duration"] = 30.5
    manifest.write_text(json.dumps(records), encoding="utf-8-sig")
    read_clips = code_of("whisper", "data.py").read_clips
    assert [clip.path for clip in read_clips(tmp_path)] == [
        tmp_path / f"clips/{n}.wav" for n in "02"
    ]
    manifest.write_text(json.dumps([records[0], {"transcript": "x", "files": [3]}]))
    with pytest.raises(MlperfError, match="clip 2 has no text under `fname`"):
        read_clips(manifest)


def test_boxes_are_scored_by_position_and_only_the_first_response_counts(tmp_path):
    data = logs.write_boxes(tmp_path / "d", [[(1, 20, 10, 100, 50)], [(2, 0, 0, 50, 50)]])
    right = np.float32([0, 0.1, 0.1, 0.6, 0.6, 0.9, 1]).tobytes()
    late = np.float32([1, 0, 0, 0.5, 0.25, 0.9, 2]).tobytes()
    assert score("yolo-99", data, tmp_path, [(1, late), (0, right)])[1] == "mAP=100.000%"
    assert score("retinanet", data, tmp_path, [(1, b""), (0, right), (1, late)])[0] == {"mAP": 50}
    assert score("yolo-95", data, tmp_path, [(0, b""), (1, b"")])[1] == "mAP=0.000%"
    with pytest.raises(MlperfError, match="seven float32"):
        score("yolo-95", data, tmp_path, [(0, right + b"1234"), (1, b"")])


@pytest.mark.parametrize(
    ("pictures", "file", "given"),
    [
        ("val2017", "annotations/instances_val2017.json", "val2017"),
        ("val2017_safe", "annotations/instances_val2017.json", ""),
        ("val2017_safe", "val2017_safe/annotations/instances_val2017.json", ""),
        ("validation/data", "annotations/openimages-mlperf.json", ""),
        ("images", "mine.json", "mine.json"),
    ],
)
def test_each_layout_of_boxes_is_found(tmp_path, pictures, file, given):
    logs.write_boxes(tmp_path, [[], []], pictures, file)
    listed = box_data.list_files(tmp_path / given)
    assert listed == [tmp_path / file, *sorted((tmp_path / pictures).glob("*.jpg"))]
    assert not box_data.lacks_labels(tmp_path / given)


def test_open_images_are_joined_to_their_annotations(tmp_path):
    logs.write_boxes(tmp_path, [[]], "tar/validation", "zip/openimages-mlperf.json")
    (tmp_path / "out").mkdir()
    assert box_data.lacks_labels(tmp_path / "tar")
    source = DataSource(tmp_path / "tar", tmp_path / "zip", tmp_path / "out", True, {})
    assert box_data.read_annotations(box_data.prepare(source)).pictures()[0].is_file()


@pytest.mark.parametrize("box", ["[0, 0, 5]", "[0, 0, 5, NaN]"])
def test_a_malformed_box_is_named(tmp_path, box):
    file = logs.write_boxes(tmp_path, [[(1, 0, 0, 5, 5)]]) / box_data.ANNOTATIONS[0]
    file.write_text(file.read_text().replace("[0, 0, 5, 5]", box))
    with pytest.raises(MlperfError, match="entry 1 of `annotations` has a `bbox`"):
        box_data.count_records(tmp_path)


def test_products_come_train_first_and_are_scored_by_shared_levels(tmp_path):
    logs.write_products(tmp_path / "d/data/test-0.parquet", ["X > Y"])
    logs.write_products(tmp_path / "d/data/train-0.parquet", ["A > B > C"] * 3)
    data = logs.prepared_products(tmp_path / "d", tmp_path / "prepared")
    task = code_of(QWEN, "task.py").open_task(benchmark(QWEN).workload(dataset=data, trial=True))
    texts = [task.prompt(n).messages[1]["content"][0]["text"] for n in range(task.sample_count)]
    assert [text.splitlines()[0].removeprefix("Item: ") for text in texts] == [
        *(f"train-0 {n}" for n in "012"),
        "test-0 0",
    ]

    with pytest.raises(MlperfError, match="needs MLCommons' prompt"):
        code_of(QWEN, "task.py").open_task(benchmark(QWEN).workload(dataset=data))

    answers = [product("A > B > C"), product("A > Z > C > D"), product("A", size=1), product("X")]
    scores, line = score(QWEN, data, tmp_path, list(enumerate(map(str.encode, answers))))
    assert scores == {"f1": pytest.approx(5 / 11), "unreadable": 1}
    assert json.loads(line) == {"f1": scores["f1"]}


def test_a_file_that_is_not_the_catalogue_is_refused(tmp_path):
    (tmp_path / "a.parquet").write_text("PAR1")
    with pytest.raises(MlperfError, match="not a whole Parquet file"):
        logs.prepared_products(tmp_path / "a.parquet", tmp_path / "prepared")


def test_a_manifest_from_windows_finds_its_clips(tmp_path):
    manifest = logs.write_speech(tmp_path, ["a"]) / "dev-all-repack.json"
    records = json.loads(manifest.read_text())
    records[0]["files"][0]["fname"] = "D:\\data\\Clips\\0.WAV"
    manifest.write_text(json.dumps(records))
    (clip,) = code_of("whisper", "data.py").read_clips(tmp_path)
    assert clip.path.samefile(tmp_path / "clips/0.wav")


def test_boxes_and_their_pictures_are_found_in_any_letter_case(tmp_path):
    logs.write_boxes(tmp_path, [[], []], "Val2017", "Annotations/Instances_Val2017.JSON")
    for path in list((tmp_path / "Val2017").iterdir()):
        path.rename(path.with_suffix(".JPG"))
    assert len(box_data.list_files(tmp_path)) == 3


def test_a_box_with_no_category_is_refused(tmp_path):
    data = logs.write_boxes(tmp_path / "d", [[(1, 20, 10, 100, 50)]])
    with pytest.raises(MlperfError, match="category is not a number"):
        score("yolo-99", data, tmp_path, [(0, np.float32([0, 0, 0, 1, 1, 1, np.nan]).tobytes())])
