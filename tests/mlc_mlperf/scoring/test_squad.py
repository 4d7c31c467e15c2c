import json
from dataclasses import replace

import numpy as np
import pytest

from mlc_mlperf.api import AccuracyLog
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.scoring.squad import f1, judge, words_of
from mlc_mlperf.tasks.windows import SquadWindow, SquadWindows

WORDS = [f"w{number}" for number in range(600)]


@pytest.fixture
def workload(tmp_path):
    """One context of 600 tokens, with a short question and one of 100 tokens."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS]
    (tmp_path / "vocab.txt").write_bytes(" \r\n".join(vocabulary).encode("utf-8-sig"))
    entries = [{"question": q, "answers": [{"text": "W300 w301"}]} for q in ("w1", "w2 " * 100)]
    paragraph = {"context": " ".join(WORDS).upper(), "qas": entries}
    (tmp_path / "data.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    return Workload("squad", "tf", str(tmp_path), str(tmp_path / "data.json"))


def test_windows_advance_by_128_and_a_question_is_cut_to_64(workload):
    windows = SquadWindows(workload)
    assert windows.all[:3] == [
        SquadWindow(0, 0, 380, 3),
        SquadWindow(0, 128, 380, 3),
        SquadWindow(0, 256, 344, 3),
    ]
    assert [window.start for window in windows.all[3:]] == [0, 128, 256, 384]
    assert windows.token_ids(windows.all[1]) == [2, 5, 3, *range(132, 512), 3]
    assert len(windows.token_ids(windows.all[3])) == 384


def scores_with_peaks(workload, tmp_path, peaks, tokens=384, dtype=np.float32):
    """Each peak is a window, the first and last context token of an answer, and a height."""
    logits = np.zeros((3, 384, 2), dtype)
    logits[:, :20] = 0.5  # keeps other tokens out of the twenty candidates
    for window, first, last, height in peaks:
        shift = 3 - 128 * window
        logits[window, first + shift, 0] = logits[window, last + shift, 1] = height
    log = [{"qsl_idx": at, "data": row[:tokens].tobytes().hex()} for at, row in enumerate(logits)]
    (tmp_path / "log").write_text(json.dumps(log))
    return judge(replace(workload, sample_limit=3), AccuracyLog(tmp_path / "log"))


@pytest.mark.parametrize(
    "decoy",
    [
        (0, 370, 371, 9),  # at the edge of a window, where another sees it better
        (2, 500, 540, 9),  # over 30 tokens
        (2, 501, 500, 9),  # ends before it starts
        (0, -2, -2, 9),  # in the question
    ],
)
def test_the_best_allowed_answer_wins(workload, tmp_path, decoy):
    verdict = scores_with_peaks(workload, tmp_path, [(1, 300, 301, 6), decoy])
    assert verdict.text == '{"exact_match": 100.0, "f1": 100.0}'


def test_a_near_miss_earns_f1_alone(workload, tmp_path):
    verdict = scores_with_peaks(workload, tmp_path, [(1, 300, 302, 6)])
    assert verdict.scores == {"exact_match": 0, "f1": 80}
    assert f1(words_of("The Eiffel-Tower!"), words_of("an eiffeltower")) == 1


def test_a_log_made_with_another_tokenizer_is_refused(workload, tmp_path):
    with pytest.raises(MlperfError, match="does not fit"):
        scores_with_peaks(workload, tmp_path, [], tokens=100)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_logits_are_read_in_the_type_that_the_harness_logged(workload, tmp_path, dtype):
    verdict = scores_with_peaks(workload, tmp_path, [(1, 300, 301, 6)], dtype=dtype)
    assert verdict.scores["exact_match"] == 100
