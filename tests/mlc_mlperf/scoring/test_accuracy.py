import json

import numpy as np
import pytest

from mlc_mlperf.api import AccuracyLog
from mlc_mlperf.errors import MlperfError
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
