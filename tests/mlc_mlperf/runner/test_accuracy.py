import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf import logs
from mlc_mlperf.runner import accuracy
from tests.mlc_mlperf.runner.rigs import plan_for

SCORES = "Results\n\n{'rouge1': '42.9', 'rouge2': '20.1', 'rougeL': '29.9', 'gen_len': 401}\n"


@pytest.mark.parametrize(("name", "quoted"), [("4.1", False), ("5.0", True)])
def test_each_round_s_checker_can_read_the_scores(tmp_path, name, quoted):
    path = tmp_path / "accuracy.txt"
    path.write_text(SCORES)
    accuracy.adapt_to_checker(path, name)
    scores = accuracy.read_scores(plan_for(f"r{name}", model="gptj-99"), path)
    assert scores == {"ROUGE1": 42.9, "ROUGE2": 20.1, "ROUGEL": 29.9, "GEN_LEN": 401}
    assert (path.read_text() == SCORES) is quoted


@given(st.lists(st.binary(max_size=8), max_size=5), st.sampled_from(["\n", "\r\n"]))
def test_responses_read_as_json_would(tmp_path_factory, answers, end):
    entries = [{"qsl_idx": index, "data": data.hex()} for index, data in enumerate(answers)]
    path = tmp_path_factory.mktemp("log") / logs.ACCURACY
    path.write_bytes(f"[{end}{f',{end}'.join(map(json.dumps, entries))}{end}]{end}".encode())
    assert list(accuracy.responses(path)) == entries


def test_a_damaged_response_is_named(tmp_path):
    (tmp_path / "log").write_text('[\n{"qsl_idx": 0, "da')
    with pytest.raises(logs.LogError, match="line 2"):
        list(accuracy.responses(tmp_path / "log"))
