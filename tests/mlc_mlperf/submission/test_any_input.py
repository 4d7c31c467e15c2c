"""Whatever a file holds, the answer is a verdict or an error that names a file, never a crash."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.logs import read_detail
from mlc_mlperf.submission.files import files_under
from mlc_mlperf.submission.options import parse_options
from mlc_mlperf.submission.preprocess import Preprocessing
from mlc_mlperf.submission.reports.summary import write_summaries
from mlc_mlperf.submission.reports.text import full_text
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import Desk, edit_json, edit_log

ODD_VALUES = (None, 0, -1, 1.5, 10**400, float("inf"), True, "", "²", "\x00=x", [], [[1]], {"a": 1})
ODD_FILES = (b"", b"\xff\xfe{\x00", b"[]", b"{}", b"null", b"[" * 9999, b":::MLLOG 1", b"Time,")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("sound"), "v6.1")
    samples.write_run(desk.system({}), "v6.1", "bert-99", "SingleStream", power=True)
    desk.generate(preprocessing=Preprocessing())
    return desk.root.parent


def spoil(folder, random):
    path = folder / random.choice(files_under(folder))
    way = random.choice(["value", "value", "value", "content", "folder"])
    if way == "value" and path.name == samples.DETAIL:
        key = random.choice(list(read_detail(path).values))
        edit_log(path, **{key: random.choice(ODD_VALUES)})
    elif way == "value" and path.suffix == ".json" and "accuracy" not in path.name:
        key = random.choice(list(json.loads(path.read_text())))
        edit_json(path, **{key: random.choice(ODD_VALUES)})
    elif way == "folder":
        path.unlink()
        path.mkdir()
    else:
        path.write_bytes(random.choice(ODD_FILES))


def spoilt_copy(sound, folder, part, random):
    desk = Desk(folder, "v6.1")
    spoil(shutil.copytree(sound / part, folder / part), random)
    return desk


@settings(max_examples=25)
@given(random=st.randoms(use_true_random=True))
def test_any_tree_gets_a_verdict_and_reports(sound, tmp_path_factory, random):
    desk = spoilt_copy(sound, tmp_path_factory.mktemp("tree"), "tree", random)
    verdict = desk.check()
    write_summaries(verdict, desk.results)
    assert all(problem.file in full_text(verdict) for problem in verdict.errors)
    assert len(verdict.accepted_results) == 2 or not verdict.passed


@settings(max_examples=15)
@given(random=st.randoms(use_true_random=True))
def test_any_results_give_a_tree_or_a_hint(sound, tmp_path_factory, random):
    desk = spoilt_copy(sound, tmp_path_factory.mktemp("results"), "results", random)
    try:
        desk.generate(preprocessing=Preprocessing())
    except MlperfError as error:
        assert error.hint and not list(desk.root.glob("*"))
    else:
        assert desk.check().results


@given(text=st.text("-_=, '\"skipcomplanceServer"))
def test_any_options_are_read_or_refused(text):
    try:
        options = parse_options(text)
    except MlperfError as error:
        assert "option" in str(error)
    else:
        assert set(options.skips) <= {"--skip_compliance"}
