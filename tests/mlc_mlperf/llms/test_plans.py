"""Plans of the large language models, what LoadGen is told for them, and TEST09."""

from dataclasses import replace

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import conf
from mlc_mlperf.runner.planner import make_plan
from tests.mlc_mlperf.runner.rigs import Formula, Step, plan_for, request_for


def official(variations="", **flags):
    return plan_for(variations, model="gpt-oss-120b", execution_mode="valid", **flags)


def test_offline_has_the_round_s_least_samples_unless_a_trial_is_spared_them():
    def least(plan):
        return conf.performance_settings(plan, "Offline", 1.0)["min_query_count"]

    assert (least(official()), least(official("trial"))) == (6396, 1)


@pytest.mark.parametrize(("test", "samples"), [("TEST07", 990), ("TEST09", 6396)])
def test_each_sample_is_issued_once_and_logged(test, samples):
    settings = conf.audit_settings(official(), test, 6396)
    assert settings["min_query_count"] == samples <= settings["accuracy_log_sampling_target"]
    assert (settings["performance_issue_unique"], settings["min_duration"]) == (1, 0)


@pytest.mark.parametrize("tokens", [1150, 1151, 1406, 1407])
def test_the_mean_length_must_be_within_its_bounds(tmp_path, tokens):
    system = Formula()
    system.answer = lambda test, index: "01000000" * tokens
    plan = replace(official("performance-only", target_qps=100.0), compliance=["TEST09"])
    if tokens in (1150, 1407):
        with pytest.raises(MlperfError, match="fails compliance"):
            Step(tmp_path).measure(plan, system)
    else:
        folder = Step(tmp_path).measure(plan, system)
        assert "TEST PASS" in (folder / "TEST09/verify_output_len.txt").read_text()


def test_the_edge_category_of_mlcommons_docs_is_planned_with_a_note():
    request = request_for(model="llama2-70b-99", category="edge", scenario="SingleStream")
    assert make_plan(request).scenarios == ["SingleStream"]
    assert "cannot enter the closed division" in request.notes[0]
