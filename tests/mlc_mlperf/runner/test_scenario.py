"""Reruns, retries and resumption, on a system whose logs are worked out and not timed."""

import json
from dataclasses import replace

import pytest

from mlc_mlperf import logs
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import layout, table
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.phases import PhaseStore
from tests.mlc_mlperf.runner.rigs import Formula, plan_for, read_conf

VALID = {"execution_mode": "valid"}
SERVER = {**VALID, "scenario": "Server"}


def rate_in(folder):
    return PerformanceLog.read(folder / "performance/run_1").samples_per_second


def test_a_finished_run_is_shown_again_until_a_setting_changes(step):
    system = Formula()
    folder = step.measure(plan_for(), system)
    assert folder.relative_to(step.root).parts == (
        *("v6.1", "test_results", "box-mlcrun-cpu-onnxruntime-v1-default_config"),
        *("resnet50", "offline"),
    )
    step.measure(plan_for(), system)
    assert system.names == ["performance", "accuracy"]
    assert step.heard("--rerun") == 1
    step.measure(plan_for("performance-only", target_qps=3.0), system)
    step.measure(plan_for("accuracy-only", rerun=True), system)
    assert system.names == ["performance", "accuracy"] * 2


@pytest.mark.parametrize("flag", ["rerun", "clean"])
def test_a_failed_run_leaves_the_good_one(step, flag):
    folder = step.measure(plan_for(), Formula(rate=100))
    with pytest.raises(RuntimeError):
        step.measure(plan_for(**{flag: True}), Formula(rate=50, fails_at="performance"))
    assert rate_in(folder) == 100


def test_clean_replaces_only_this_request_s_results(step):
    other = step.measure(plan_for(scenario="SingleStream"), Formula())
    step.measure(plan_for(), Formula())
    folder = step.measure(plan_for("performance-only", clean=True), Formula(rate=50))
    assert (rate_in(folder), rate_in(other)) == (50, 100)
    assert (folder / "accuracy/accuracy.txt").exists()
    assert not (layout.work_folder(folder) / "previous").exists()


def test_a_swap_that_was_cut_short_is_finished(step, monkeypatch):
    folder = step.measure(plan_for(), Formula(rate=100))

    def die(self, phase, retire=PhaseStore.retire):
        retire(self, phase)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PhaseStore, "retire", die)
        step.measure(plan_for(rerun=True), Formula(rate=50))
    step.measure(plan_for(), Formula(fails_at=0))
    assert rate_in(folder) == 50


def test_one_folder_never_mixes_two_models(step):
    step.measure(plan_for(), Formula(name="a"))
    folder = step.measure(plan_for("performance-only"), Formula(name="b"))
    assert not (folder / "accuracy").exists()
    assert (layout.work_folder(folder) / "previous/accuracy/accuracy.txt").exists()


def test_two_checkpoints_of_the_same_name_keep_their_own_results(step):
    plans = [plan_for(checkpoint=f"{owner}/final") for owner in ("one", "other")]
    folders = {step.measure(plan, Formula(), parts=["unofficial model"]) for plan in plans}
    assert len(folders) == 2


def test_a_stopped_run_resumes_and_a_new_performance_run_outdates_its_audits(step):
    plan = plan_for(compliance=True, **VALID)
    with pytest.raises(RuntimeError):
        step.measure(plan, Formula(fails_at="TEST04"))
    system = Formula()
    folder = step.measure(plan, system)
    assert system.names == ["TEST04"]
    step.measure(plan_for("performance-only", rerun=True, **VALID), system)
    assert not list(folder.glob("TEST*"))


@pytest.mark.parametrize("estimates", [True, False])
@pytest.mark.parametrize(
    ("scenario", "low", "high"),
    [("Offline", 100, 110), ("SingleStream", 3, 5), ("Server", 57, 60)],
)
def test_a_valid_run_finds_its_own_target(step, scenario, low, high, estimates):
    system = Formula(estimates=estimates)
    step.measure(plan_for("performance-only", scenario=scenario, **VALID), system)
    assert system.names.count("performance") == 1
    assert low <= system.tests[-1].target <= high


def test_find_performance_stores_a_target_for_the_full_run(step):
    step.measure(plan_for("find-performance", scenario="Server"), Formula())
    system = Formula()
    step.measure(plan_for("full performance-only", **SERVER), system)
    assert system.names == ["performance"]
    assert 57 <= system.tests[0].target <= 60


def test_a_stopped_search_carries_on(step):
    first, second = Formula(fails_at=2), Formula()
    with pytest.raises(RuntimeError):
        step.measure(plan_for(**SERVER), first)
    step.measure(plan_for(**SERVER), second)
    assert len(first.names) == 2
    assert not set(first.names) & set(second.names)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"target_qps": 1.0}, "before the minimum of 600 s, since the target rate was too low"),
        ({"scenario": "SingleStream", "target_latency": 500.0}, "target latency was too high"),
        ({"scenario": "Server", "target_qps": 90.0}, "40.0 ms at the 99th percentile, over the"),
    ],
)
def test_an_invalid_run_is_explained_and_corrected(step, flags, words):
    system = Formula()
    folder = step.measure(plan_for("performance-only", **flags, **VALID), system)
    assert step.heard(words)
    assert system.names.count("performance") == 2
    assert PerformanceLog.read(folder / "performance/run_1").valid


def test_a_hopeless_server_target_is_not_run(step):
    system = Formula()
    step.measure(plan_for("performance-only", target_qps=10_000.0, **SERVER), system)
    assert max(test.target for test in system.tests) < 100
    assert step.heard("would be INVALID")


def test_two_retries_and_no_more(step):
    class Tiring(Formula):
        def run(self, test):
            self.limit = 1 if test.name == "performance" else 60
            super().run(test)

    system = Tiring()
    with pytest.raises(MlperfError, match="the Server run is INVALID"):
        step.measure(plan_for(**SERVER), system)
    assert system.names.count("performance") == 3
    assert not list(step.root.glob("*/valid_results/*/*/*/performance"))


def test_only_valid_mode_retries(step):
    plan, system = plan_for(execution_mode="fast", target_qps=1.0), Formula()
    folder = step.measure(plan, system)
    assert system.names == ["performance", "accuracy"]
    settings = read_conf(folder / "performance/run_1/user.conf")
    assert (settings["min_duration"], settings["min_query_count"]) == (120_000, 4916)
    lines = table.render(plan, table.read_results(plan, folder.parent), official=True)
    assert "Offline is INVALID: it ended before the minimum of 120 s" in "\n".join(lines)
    assert "Offline's top-1 is below its target of 75.6954." in lines


@pytest.mark.parametrize(
    ("model", "scenario", "scores", "said"),
    [
        ("llama2-70b-99", "Offline", {"TOKENS_PER_SAMPLE": 400}, "is above its limit"),
        ("qwen3-vl-235b-a22b", "Offline", {"F1_HIERARCHICAL": 0.781}, "is below its target"),
        ("qwen3-vl-235b-a22b", "Interactive", {"F1_HIERARCHICAL": 0.781}, ""),
    ],
)
def test_a_score_is_held_to_both_limits_of_its_scenario(model, scenario, scores, said):
    plan = plan_for("accuracy-only", model=model, scenario=scenario, **VALID)
    result = table.ScenarioResult(scenario, None, scores, {}, 0)
    last = table.render(plan, [result], official=True)[-1]
    assert said in last and bool(last) == bool(said)


def test_one_slow_query_stops_a_server_run_before_it_starts(step):
    system = Formula(rate=50)
    with pytest.raises(MlperfError, match=r"one query alone takes 20\.0 ms, over .* 15 ms"):
        step.measure(plan_for(**SERVER), system)
    assert not system.tests


def test_whatever_is_unofficial_is_named_in_each_file(step):
    folder = step.measure(plan_for(compliance=True), Formula(), parts=["stand-in model toy"])
    assert folder.parent.name == "resnet50-trial"
    for name in (
        *("README.md", "mlcrun-result.json", "TEST04/verify_performance.txt"),
        "TEST04/performance/run_1/audit.config",
        *("performance/run_1/user.conf", "performance/run_1/measurements.json"),
    ):
        assert "stand-in model toy" in (folder / name).read_text()
    result = json.loads((folder / "mlcrun-result.json").read_text())
    assert (result["official"], result["benchmark"], result["round"]) == (False, "resnet", "v6.1")


@pytest.mark.parametrize(
    ("variations", "flags", "short"),
    [("", VALID, False), ("", {**VALID, "min_duration": 9.0}, True), ("official", {}, True)],
)
def test_a_run_that_was_cut_down_is_recorded_as_short(step, variations, flags, short):
    plan = plan_for(variations, **flags)
    folder = step.measure(plan, Formula())
    assert json.loads((folder / "mlcrun-result.json").read_text())["short"] is short
    lines = table.render(plan, table.read_results(plan, folder.parent), official=True)
    assert ("shorter than the rules allow" in "".join(lines)) is ("min_duration" in flags)


@pytest.mark.parametrize(
    ("text", "words"),
    [("{", "is damaged"), ('{"format": 2}', "newer"), ('{"target": "x"}', "no usable target")],
)
def test_a_bad_stored_target_is_named(step, text, words):
    folder = step.measure(plan_for("performance-only", **VALID), Formula())
    layout.target_file(folder).write_text(text)
    with pytest.raises(MlperfError, match=words):
        step.measure(plan_for(rerun=True, **VALID), Formula())


def test_a_log_that_was_cut_off_is_no_result(step):
    class Cut(Formula):
        def _values(self, test):
            return {"effective_scenario": "Offline"}

    with pytest.raises(logs.LogError, match="result_validity"):
        step.measure(plan_for(), Cut())


@pytest.mark.parametrize(("count", "whole_passes"), [(50, False), (20_000, True)])
def test_a_language_model_keeps_whole_passes_unless_its_run_is_cut_down(step, count, whole_passes):
    flags = {"model": "gptj-99", "scenario": "SingleStream", "min_query_count": count, **VALID}
    plan = plan_for("performance-only", **flags)
    settings = read_conf(step.measure(plan, Formula()) / "performance/run_1/user.conf")
    assert ("sample_concatenate_permutation" not in settings) is whole_passes
    assert plan.is_shorter_than_rules is not whole_passes
    assert settings["target_latency"] == 10  # a margin would multiply the length of the run


class Drifting(Formula):
    """LoadGen's clocks disagree in its first `bad` runs."""

    def __init__(self, bad):
        super().__init__()
        self.bad = bad

    def run(self, test):
        super().run(test)
        if len(self.tests) <= self.bad:
            said = "PerfClock and system_clock differ by more than 1%!  pc_sc_ratio: 0.909091"
            record = {"key": "error_runtime", "value": said, "metadata": {"is_error": True}}
            with (test.output_dir / logs.DETAIL).open("a") as log:
                log.write(f"{logs.MARKER} {json.dumps(record)}\n")


def test_a_run_whose_clocks_disagree_is_repeated_once(step):
    plan = plan_for("performance-only", target_qps=100.0)
    with pytest.raises(MlperfError, match="PerfClock"):
        step.measure(plan, Drifting(bad=2))
    system = Drifting(bad=1)
    assert PerformanceLog.read(step.measure(plan, system) / "performance/run_1").valid
    assert system.names == ["performance", "performance"]


def test_too_few_queries_are_blamed_on_the_flag_and_not_tried_again(step):
    class Slow(Formula):
        def _values(self, test):
            return super()._values(test) | {"result_query_count": 20, "result_validity": "INVALID"}

    system, flags = Slow(), {"scenario": "MultiStream", "target_latency": 5.0, **VALID}
    with pytest.raises(MlperfError, match="20 queries are too few") as caught:
        step.measure(plan_for("performance-only", min_query_count=20, **flags), system)
    assert "`--min_query_count` to 662" in caught.value.hint and len(system.tests) == 1


def test_no_target_is_stored_for_a_system_that_keeps_a_rate_of_its_own(step):
    class Stubborn(Formula):
        def run(self, test):
            super().run(replace(test, target=5.0))

    with pytest.raises(MlperfError, match="ran at 5 queries a second where 70 were asked for"):
        step.measure(plan_for(**SERVER), Stubborn())
    assert not list(step.root.glob("*/targets"))
