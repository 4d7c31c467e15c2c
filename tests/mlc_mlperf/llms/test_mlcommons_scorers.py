"""MLCommons' scorers print our line from the same log."""

import os
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

from tests.mlc_mlperf.llms import cases
from tests.mlc_mlperf.llms.logs import trial_rows

CHECKOUT = os.environ.get("MLC_TEST_INFERENCE_REPO", "")
LLAMA_FLAGS = "--checkpoint-path=. --dtype=int32 --dataset-file=rows.pkl --mlperf-accuracy-file"
pytestmark = [
    pytest.mark.outside,
    pytest.mark.skipif(
        not CHECKOUT, reason="set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference"
    ),
]


@pytest.fixture
def compare(score, tokenizer_file):
    def run(name, rows, texts, script, flags):
        # Out of order and with a repeat, as LoadGen may leave them.
        score(name, rows, [*reversed(list(enumerate(texts))), (0, texts[1])])
        pandas.DataFrame(rows).to_pickle(score.folder / "rows.pkl")
        launcher = Path(__file__).with_name("with_local_imports.py")
        command = [sys.executable, launcher, tokenizer_file, Path(CHECKOUT, "language", script)]
        printed = subprocess.check_output(
            [*command, *flags.split(), score.log], cwd=score.folder, text=True
        )
        assert printed.splitlines()[-1] == score.accuracy_txt.read_text().splitlines()[-1]

    return run


def graded(examples):
    rows = [{"dataset": kind, "ground_truth": truth} for kind, truth, _, _ in examples]
    return rows, [case[2] for case in examples]


def test_llama_2(compare):
    rows = trial_rows("llama2-70b-99")
    texts = [f"Mr. Lee said so. {row['input']}" for row in rows]
    compare("llama2-70b-99", rows, texts, "llama2-70b/evaluate-accuracy.py", LLAMA_FLAGS)


@pytest.mark.parametrize("order", [1, -1])
def test_llama_3_1_405b(compare, order):
    examples = cases.LONG_DOCUMENTS[::order]
    rows = [{"metric": metric, "gt_output": truth} for metric, truth, _, _ in examples]
    texts = [case[2] for case in examples]
    compare("llama3_1-405b", rows, texts, "llama3.1-405b/evaluate-accuracy.py", LLAMA_FLAGS)


def test_deepseek(compare):
    flags = "--dataset-file=rows.pkl --input-file"
    compare("deepseek-r1", *graded(cases.REASONING), "deepseek-r1/eval_accuracy.py", flags)


def test_gpt_oss(compare):
    flags = "--reference-data=rows.pkl --mlperf-log"
    compare("gpt-oss-120b", *graded(cases.CHANNELS), "gpt-oss-120b/eval_mlperf_accuracy.py", flags)
