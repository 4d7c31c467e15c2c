"""Rules at the very point where a result stops passing."""

import shutil

import pytest

from mlc_mlperf.rounds import load_round
from mlc_mlperf.submission.preprocess import Preprocessing
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.damage import substitute
from tests.mlc_mlperf.submission.samples import NOON, RUN_LOG, edit_json, edit_log, write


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


@pytest.mark.parametrize(
    "fields", [{"messages": [{"cmd": "stop", "reply": "Error"}]}, {"uuid": {"client": "other"}}]
)
def test_both_sides_of_a_power_session_heard_the_same(desk, power, fields):
    edit_json(power / "client.json", **fields)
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


@pytest.mark.parametrize(("gap", "broken"), [(0.7, set()), (0.9, {"power/clock"})])
def test_the_power_servers_clock_may_be_a_little_off(desk, power, gap, broken):
    phases = [[NOON + gap + offset, 0] for offset in (-20, -10, 610, 620)]
    edit_json(power / "server.json", phases={"ranging": phases, "testing": phases})
    assert rules(desk) == broken


def test_an_inferred_multistream_query_takes_the_energy_of_eight(desk):
    samples.write_run(desk.system({}), "v5.1", "resnet50", "SingleStream", power=True)
    desk.generate(preprocessing=Preprocessing())
    power = {result.scenario: result.power.value for result in desk.check().accepted_results}
    assert power == {"SingleStream": 400, "MultiStream": 3200, "Offline": 200}


@pytest.mark.parametrize(
    ("key", "rule"),
    [
        ("effective_min_query_count", "performance/offline-samples"),
        ("result_samples_per_second", "performance/log"),
    ],
)
def test_an_offline_run_of_nothing_is_no_result(desk, key, rule):
    edit_log(desk.system() / "bert-99/Offline" / RUN_LOG, **{key: 0})
    assert rules(desk) == {rule}


@pytest.mark.parametrize("check", ["First token", "EOS", "Sample length"])
def test_each_check_of_test06_counts(desk, check):
    system = desk.system({"llama2-70b-99": ["Offline", "Server"]}, category="datacenter")
    verdict = system / "llama2-70b-99/Server/TEST06/verify_accuracy.txt"
    substitute(verdict, f"{check} check pass: True", f"{check} check pass: False")
    assert rules(desk) == {"compliance/verdict"}


def test_a_scenario_is_spelled_officially_or_in_lower_case(desk):
    desk.version = "v6.0"
    desk.system()
    desk.generate()
    run = desk.root / "closed/Example/results/box/bert-99/Offline"
    run.rename(run.with_name("OFFLINE"))
    assert [each.rule for each in desk.check().errors] == ["coverage/scenario"]


def test_a_link_must_also_lead_somewhere_from_the_root(desk):
    desk.system()
    desk.generate()
    (desk.root / "closed/Example/notes.md").symlink_to("calibration.md")
    assert [each.rule for each in desk.check().errors] == ["tree/link"]
