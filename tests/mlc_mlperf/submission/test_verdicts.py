"""The verdict files of compliance tests, and the bounds on a scorer's output."""

import shutil

import pytest

from mlc_mlperf.submission.reports.text import full_text
from tests.mlc_mlperf.submission.damage import append, substitute
from tests.mlc_mlperf.submission.samples import ACCURACY_LOG, VERDICT_FILES, Desk, write

MODELS = {"TEST07": "gpt-oss-120b", "TEST08": "dlrm-v3", "TEST09": "gpt-oss-120b"}


def submit(tmp_path, model, version="v6.0"):
    desk = Desk(tmp_path, version)
    desk.system({model: ["Offline", "Server"]}, category="datacenter")
    desk.generate()
    return desk, desk.root / "closed/Example/results/box" / model / "Offline"


def broken(desk):
    return [(each.rule, "/".join(each.file.split("/")[6:])) for each in desk.check().errors]


@pytest.mark.parametrize("version", ["v6.0", "v6.1"])
@pytest.mark.parametrize("test", MODELS)
def test_a_test_passes_only_by_its_own_verdict_file(tmp_path, test, version):
    desk, run = submit(tmp_path, MODELS[test], version)
    name = f"{test}/{VERDICT_FILES[test]}"
    assert len(desk.scores()) == 2 and desk.check().results[0].tests[test] == "passed"
    write(run / test / "verify_performance.txt", "TEST PASS\n")
    write(run / name, "Verifying.\nTEST FAIL\n")
    assert broken(desk) == [("compliance/verdict", name)]
    assert f"Offline: {test} failed" in full_text(desk.check())
    assert [result.scenario for result in desk.check().accepted_results] == ["Server"]
    write(run / name, "")
    assert broken(desk) == [("compliance/files", name)]
    (run / name).unlink()
    assert broken(desk) == [("compliance/files", name)]
    shutil.rmtree(run / test)
    assert broken(desk) == [("compliance/missing", test)]


@pytest.mark.parametrize(
    ("model", "test", "passes"),
    [
        ("gpt-oss-120b", "TEST07", True),
        ("dlrm-v3", "TEST08", False),
        ("3d-unet-99", "TEST01", False),
    ],
)
def test_some_verdicts_must_be_a_line_of_their_own(tmp_path, model, test, passes):
    desk, run = submit(tmp_path, model)
    write(run / test / "verify_accuracy.txt", "Result: TEST PASS\n")
    assert desk.check().results[0].accepted == passes
    write(run / test / "verify_accuracy.txt", "Result:\r\n TEST PASS\r\n")
    assert desk.check().results[0].accepted


@pytest.mark.parametrize("test", ["TEST07", "TEST09"])
def test_a_sampled_tests_log_is_truncated(tmp_path, test):
    _, run = submit(tmp_path, MODELS[test])
    assert "\n...\n" in (run / test / ACCURACY_LOG).read_text()
    assert (run / test / "accuracy/accuracy.txt").read_text().startswith("hash=")


def test_a_metric_with_only_an_upper_limit_is_held_to_it(tmp_path):
    desk, run = submit(tmp_path, "gpt-oss-120b")
    assert desk.check().results[0].accuracy == {"exact_match": "83.1"}
    substitute(run / "accuracy/accuracy.txt", "5000.0", "11000.0")
    assert broken(desk) == [("accuracy/upper-limit", "accuracy/accuracy.txt")]


def test_a_later_score_does_not_hide_one_that_misses_the_target(tmp_path):
    desk, run = submit(tmp_path, "gpt-oss-120b")
    append(
        write(run / "accuracy/accuracy.txt", "{'exact_match': 8.0}\n"),
        "{'exact_match': 83.1}\nhash=a\n",
    )
    assert broken(desk) == [("accuracy/target", "accuracy/accuracy.txt")]
