import json

import numpy as np
import pytest

from mlc_mlperf.api import AccuracyLog, Workload
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.scoring import imagenet
from mlc_mlperf.scoring.accuracy import top1


def log_text(*answers):
    entries = [
        {"qsl_idx": at, "data": np.float32(answer).tobytes().hex()} for at, answer in answers
    ]
    return json.dumps(entries)


def test_the_first_answer_to_each_sample_counts(tmp_path):
    (tmp_path / "log").write_text(log_text((2, 9), (0, 7), (1, 0), (2, 1)))
    assert (
        top1([7, 8, 9], AccuracyLog(tmp_path / "log")).text == "accuracy=66.667%, good=2, total=3"
    )
    assert top1([7, 8, 9, 5], AccuracyLog(tmp_path / "log", partial=True)).scores["total"] == 3


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (log_text((0, 1)), "holds 1 of 2 samples"),
        (log_text((0, 1), (2, 1)), "names sample 2 of a data set of 2"),
        (log_text((0, 1), (1, [])), "sample 1 has no answer"),
        (log_text((0, 1), (1, 1))[:-9], "cut short"),
        ('{"qsl_idx": 0}', "not LoadGen's"),
    ],
)
def test_a_log_that_does_not_cover_the_data_set_is_refused(tmp_path, text, complaint):
    (tmp_path / "log").write_text(text)
    with pytest.raises(MlperfError, match=complaint):
        top1([1, 1], AccuracyLog(tmp_path / "log"))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_imagenet_s_classes_are_read_in_the_type_that_the_harness_logged(tmp_path, dtype):
    (tmp_path / "val_map.txt").write_text("log 0\nlog 65\nlog 999\nlog 3\n")
    answers = enumerate(np.array([0, 65, 999, -1], dtype))
    entries = [{"qsl_idx": at, "data": answer.tobytes().hex().upper()} for at, answer in answers]
    (tmp_path / "log").write_text(json.dumps(entries, indent=0), "utf-8-sig", newline="\r\n")
    workload = Workload("imagenet", "", dataset=str(tmp_path))
    assert imagenet.judge(workload, AccuracyLog(tmp_path / "log")).scores["good"] == 3


@pytest.mark.parametrize("token", [-1, 2**40])
def test_a_number_that_is_no_token_id_is_refused(tmp_path, token):
    entry = {"qsl_idx": 0, "data": np.int64([5, token]).tobytes().hex(), "token_count": 2}
    (tmp_path / "log").write_text(json.dumps([entry]))
    with pytest.raises(MlperfError, match="no token ids in int64"):
        AccuracyLog(tmp_path / "log").token_ids(1, "int32")
