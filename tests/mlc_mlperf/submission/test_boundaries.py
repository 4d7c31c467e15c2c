"""Rules at the very point where a result stops passing."""

import shutil

import pytest

from mlc_mlperf.rounds import load_round
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.samples import NOON, edit_json, write


def rules(desk):
    desk.generate()
    return {each.rule for each in desk.check().errors}


def scores(f1):
    return f'{{"exact_match": 83.6, "f1": {f1}}}\n'


@pytest.fixture
def power(desk):
    run = samples.write_run(desk.system(), "v5.1", "bert-99", "Offline", power=True)
    return run / "performance/power"


@pytest.mark.parametrize(("short_by", "broken"), [(0, set()), (1e-9, {"accuracy/target"})])
def test_a_score_may_equal_its_target(desk, short_by, broken):
    target = load_round("v5.1").benchmark("bert-99").accuracy_min["F1"]
    write(desk.system() / "bert-99/Offline/accuracy/accuracy.txt", scores(target - short_by))
    assert rules(desk) == broken


@pytest.mark.parametrize(
    ("f1", "passes"), [(89.0, False), (89.2, True), (90.8, True), (91.0, False)]
)
def test_differing_responses_may_score_one_percent_apart(desk, f1, passes):
    test = desk.system() / "bert-99/Offline/TEST01"
    write(test / "verify_accuracy.txt", "TEST FAIL\n")
    write(test / "accuracy/baseline_accuracy.txt", scores(90.0))
    write(test / "accuracy/compliance_accuracy.txt", scores(f1))
    assert rules(desk) == (set() if passes else {"compliance/accuracy"})


def test_both_sides_of_a_power_session_heard_the_same(desk, power):
    edit_json(power / "client.json", messages=[{"cmd": "stop", "reply": "Error"}])
    assert rules(desk) == {"power/session"}


@pytest.mark.parametrize(("shift", "passes"), [(9, True), (11, False), (-11, False), (-3600, True)])
def test_a_run_lies_inside_its_power_phase_but_for_summer_time(desk, power, shift, passes):
    phases = [[NOON + shift + offset, 0] for offset in (-20, -10, 610, 620)]
    for side in ("client", "server"):
        edit_json(power / f"{side}.json", phases={"ranging": phases, "testing": phases})
    assert rules(desk) == (set() if passes else {"power/clock"})


def test_a_scenario_has_one_folder(desk):
    desk.version = "v6.0"
    desk.system()
    desk.generate()
    model = desk.root / "closed/Example/results/box/bert-99"
    if (model / "offline").exists():
        pytest.skip("this file system ignores letter case")
    shutil.copytree(model / "Offline", model / "offline")
    assert [each.rule for each in desk.check().errors] == ["coverage/twice"]
