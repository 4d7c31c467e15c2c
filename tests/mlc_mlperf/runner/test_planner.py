import pytest

from mlc_mlperf import rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.runner import layout, plan_summary, provenance
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.planner import make_plan
from tests.mlc_mlperf.plugins.built_in import built_in_offers
from tests.mlc_mlperf.runner.rigs import plan_for, request_for


def test_the_main_command_is_a_greedy_trial_in_the_last_round_that_has_the_model():
    plan = plan_for(model="gptj-99")
    assert (plan.trial, plan.round, plan.beams, plan.framework) == (True, "v5.0", 1, "pytorch")
    assert (plan.scenarios, plan.modes) == (["Offline"], ["performance", "accuracy"])
    assert RunPlan.from_json(plan.to_json()) == plan


@pytest.mark.parametrize(
    ("variations", "flags"),
    [
        *[(name, {}) for name in ("official", "full", "short", "find-performance", "submission")],
        ("", {"execution_mode": "fast"}),
        ("", {"execution_mode": "valid"}),
    ],
)
def test_what_makes_a_run_official_and_that_trial_wins(variations, flags):
    official = plan_for(variations, model="gptj-99", **flags)
    assert (official.trial, official.beams) == (False, 4)
    assert plan_for(f"{variations} trial", model="gptj-99", **flags).trial


@pytest.mark.parametrize(
    ("model", "variations", "flags", "category", "scenarios"),
    [
        ("resnet50", "all-scenarios", {}, "edge", "Offline SingleStream MultiStream"),
        ("llama3_1-8b", "all-scenarios", {}, "datacenter", "Offline Server"),
        ("bert-99.9", "r4.1", {}, "datacenter", "Offline"),
        ("gptj-99", "", {"scenario": "Server"}, "datacenter", "Server"),
        ("gptj-99", "submission", {}, "edge", "Offline SingleStream"),
        ("gptj-99", "submission", {"scenario": "Offline"}, "edge", "Offline"),
    ],
)
def test_category_and_scenarios(model, variations, flags, category, scenarios):
    plan = plan_for(variations, model=model, **flags)
    assert (plan.category, plan.scenarios) == (category, scenarios.split())


def test_a_scenario_that_the_round_dropped_runs_with_a_note():
    request = request_for(model="bert-99", scenario="Server")
    assert make_plan(request).scenarios == ["Server"]
    assert "cannot enter the closed division" in request.notes[0]


@pytest.mark.parametrize(
    ("variations", "flags", "count", "limit"),
    [
        ("", {"test_query_count": 7}, 7, 7),
        ("", {}, 10, 0),  # the whole stand-in set is scored
        ("", {"dataset": "/images"}, 10, 10),
        ("official", {}, 10, 10),
        ("short", {"test_query_count": 9000}, 9000, 500),
        ("short", {"execution_mode": "valid"}, 0, 500),
        ("find-performance full", {"test_query_count": 50}, 50, 0),
        ("submission", {}, 0, 0),
    ],
)
def test_counts(variations, flags, count, limit):
    plan = plan_for(variations, model="resnet50", **flags)
    assert (plan.query_count, plan.sample_limit) == (count, limit)


def test_compliance_is_for_a_closed_submission_or_on_request():
    assert plan_for("submission", division="closed").compliance == ["TEST01", "TEST04"]
    assert plan_for("submission").compliance == []
    assert plan_for(model="llama3_1-8b", compliance=True).compliance == ["TEST06"]


def test_a_scenario_s_own_target_beats_the_general_one():
    flags = {"category": "datacenter", "target_qps": 9.0, "server_target_qps": 5.0}
    plan = plan_for("all-scenarios", model="gptj-99", **flags)
    assert plan.targets == {"Offline": 9.0, "Server": 5.0}


def test_the_first_line_names_a_beam_size_that_is_not_the_rules():
    assert not provenance.expected_notice(plan_for("official", model="gptj-99"))
    line = provenance.expected_notice(plan_for("official", model="gptj-99", beam_size=2))
    assert line == "Unofficial run, not an MLPerf result: beam size 2 in place of 4"


def test_the_official_command_keeps_every_scenario():
    assert ",_all-scenarios " in plan_summary.official_command(plan_for("all-scenarios"), {})


def test_the_host_s_name_is_used_inside_a_container(monkeypatch):
    monkeypatch.setenv("MLC_HOST_NAME", "outside")
    assert make_plan(request_for()).hw_name == "outside"


CLOSED = {"division": "closed"}


@pytest.mark.parametrize(
    ("variations", "flags", "words"),
    [
        ("r5.1", {"model": "gptj-99"}, "round v5.1 has no benchmark"),
        ("", {"model": "gptj-99", "framework": "onnxruntime"}, "onnxruntime cannot run gptj-99"),
        ("", {"model": "gptj-99", "scenario": "MultiStream"}, "has no MultiStream"),
        ("", {"model": "llama3_1-8b", "category": "edge"}, "not in the edge category"),
        ("", {"framework": "openvino", "device": "cuda"}, "no device `cuda`"),
        ("", {"framework": "tf"}, "has no trial model"),
        ("", {"framework": "pytorch", "checkpoint": "https://host/a.onnx"}, "pytorch cannot run"),
        ("", {"precision": "float16"}, "no precision `float16`"),
        ("", {"gpu_memory": 80.0}, "`--gpu_memory` describes a GPU"),
        ("", {"derived": True}, "`--derived` applies only to a checkpoint"),
        ("", {"mirror": "http://near"}, "`--mirror` applies only to the official files"),
        ("", {"checkpoint": "a.onnx", "tokenizer": "/t"}, "`--tokenizer` does not apply"),
        ("", {"scenario": "SingleStream", "batch_size": 2}, "`--batch_size` above 1 changes"),
        ("", {"scenario": "SingleStream", "num_workers": 2}, "`--num_workers` above 1 changes"),
        ("accuracy-only", {"target_qps": 5.0}, "`--target_qps` applies only to a performance run"),
        ("compliance", {"compliance": False}, "contradicts `_compliance`"),
        ("", {"tar": True}, "`--tar` applies only to a submission"),
        ("", {"server_target_qps": 5.0}, "is not a target of Offline"),
        ("", {"execution_mode": "valid", "test_query_count": 5}, "applies only in test mode"),
        ("", {"model": "rgat"}, "has no task for `rgat`"),
        ("submission", {"both_tiers": True}, "has one accuracy tier"),
        ("trial r5.0", {"implementation": "nvidia"}, "only MLPerf's own"),
        ("all-scenarios", {"scenario": "Offline"}, "contradicts"),
        ("find-performance", {"target_qps": 5.0}, "`_find-performance` would measure"),
        ("accuracy-only", {"min_duration": 5.0}, "applies only to a performance run"),
        ("performance-only", {"compliance": True}, "TEST01 is judged against"),
        ("submission trial", CLOSED, "a trial cannot enter"),
        ("submission short", CLOSED, "a `_short` run cannot enter"),
        ("submission", {**CLOSED, "min_duration": 5.0}, "the rules allow cannot enter"),
        ("submission", {**CLOSED, "performance_sample_count": 8}, "fewer than 1024 different"),
        ("submission", {**CLOSED, "scenario": "Offline"}, "without all of"),
        ("submission", {**CLOSED, "model": "gptj-99", "beam_size": 2}, "beam size 2 cannot"),
    ],
)
def test_a_flag_that_could_not_take_effect_is_refused(variations, flags, words):
    with pytest.raises(MlperfError, match=words) as caught:
        plan_for(variations, **flags)
    assert caught.value.hint


@pytest.mark.parametrize("offer", built_in_offers("mlperf-benchmark"), ids=lambda o: o["name"])
def test_every_benchmark_has_the_checker_s_name_and_plans_in_each_of_its_rounds(offer):
    row = Benchmark.from_offer(offer)
    having = [each for each in rounds.all_rounds() if each.has(row.name)]
    assert having
    for each in having:
        rules = each.benchmark(row.name)
        assert (rules.name, rules.loadgen_key) == (row.checker_name, row.loadgen_name)
        if row.ability:
            plan = plan_for(f"r{each.name[1:]}-dev all-scenarios", model=row.name)
            assert (plan.round, plan.rules) == (each.name, rules)


def test_every_benchmark_of_every_round_is_offered_once():
    offered = [Benchmark.from_offer(o).checker_name for o in built_in_offers("mlperf-benchmark")]
    assert sorted(offered) == sorted({n for each in rounds.all_rounds() for n in each.benchmarks})


def test_both_categories_have_the_scenarios_of_each():
    plan = plan_for("submission r5.0", category="datacenter,edge", division="closed")
    assert sorted(plan.scenarios) == ["MultiStream", "Offline", "Server", "SingleStream"]


@pytest.mark.parametrize(
    ("variations", "division", "scenarios"),
    [
        ("r6.0", "open", "Interactive"),
        ("r6.0 submission", "open", "Interactive"),
        ("r6.0 all-scenarios", "open", "Offline Server Interactive"),
        ("r6.0 submission", "closed", "Offline Interactive"),
        ("r6.0 submission all-scenarios", "closed", "Offline Server Interactive"),
    ],
)
def test_interactive_is_run_only_when_named(variations, division, scenarios):
    plan = plan_for(variations, model="llama3_1-8b", scenario="Interactive", division=division)
    assert (plan.category, plan.scenarios) == ("datacenter", scenarios.split())


def test_interactive_has_a_target_of_its_own_and_only_some_models_have_it():
    flags = {"model": "llama3_1-8b", "scenario": "Interactive", "server_target_qps": 9}
    assert plan_for(**flags).targets == {"Interactive": 9}
    assert plan_for("all-scenarios", **flags).targets == {"Server": 9}
    both = plan_for("all-scenarios", **flags, interactive_target_qps=4)
    assert both.targets == {"Server": 9, "Interactive": 4}
    with pytest.raises(MlperfError, match="gptj-99 has no Interactive scenario"):
        plan_for(model="gptj-99", scenario="Interactive")


@pytest.mark.parametrize(
    ("variations", "flags", "hint"),
    [
        ("", {"model": "llama2-70b-99", "scenario": "MultiStream"}, "Offline, Server, Interactive"),
        ("submission", {"division": "closed", "category": "datacenter"}, "add `_r5.0`"),
        ("official", {"model": "bert-99", "precision": "int8"}, "can be onnxruntime"),
        # The engine replaces the line about the community library, so it stands alone.
        ("official", {"precision": "fp8"}, "it has float32\n"),
    ],
)
def test_a_refusal_names_what_would_work(variations, flags, hint):
    with pytest.raises(MlperfError) as caught:
        plan_for(variations, **flags)
    assert hint in caught.value.hint


def test_the_keys_of_a_system_description_may_be_in_any_letter_case(tmp_path):
    (path := tmp_path / "system.json").write_bytes(b'\xef\xbb\xbf{"Cooling":\r\n"air"}\r\n\r\n')
    assert plan_for(system_description=str(path)).description_fields == {"cooling": "air"}


def test_a_description_s_blank_field_is_skipped_and_its_misspelt_key_is_refused(tmp_path):
    (path := tmp_path / "system.json").write_text('{"cooling": "", "rack": "b"}')
    assert plan_for(system_description=str(path)).description_fields == {"rack": "b"}
    path.write_text('{"accelerator_per_node": 8}')
    with pytest.raises(MlperfError, match="unknown key") as caught:
        plan_for(system_description=str(path))
    assert "`accelerators_per_node`" in caught.value.hint


def test_a_server_with_the_default_model_is_told_which_benchmarks_it_can_run():
    with pytest.raises(MlperfError, match="cannot run resnet50, the default `--model`") as caught:
        plan_for(framework="endpoint")
    assert "llama3_1-8b" in caught.value.hint and "bert" not in caught.value.hint


@pytest.mark.parametrize(("text", "words"), [(None, "there is no file"), ('{"a": 1,}', "line 1")])
def test_a_description_that_cannot_be_read_names_its_flag(tmp_path, text, words):
    if text:
        (tmp_path / "s.json").write_text(text)
    with pytest.raises(MlperfError, match=f"`--system_description`: .*{words}"):
        plan_for(system_description=str(tmp_path / "s.json"))


def test_a_run_that_is_too_short_stays_out_of_a_real_tree(tmp_path):
    whole, brief = plan_for("submission"), plan_for("submission", min_duration=5.0)
    assert layout.submission_name(brief, tmp_path) == "submission"
    (tmp_path / "submission/closed/Acme/results/box/resnet50/offline").mkdir(parents=True)
    assert layout.submission_name(brief, tmp_path) == "short_submission"
    assert layout.submission_name(whole, tmp_path) == "submission"


def test_a_scenario_whose_data_is_too_small_for_the_checker_says_so():
    for scenario, count in (("Interactive", 1), ("Server", 0)):
        request = request_for("official", model="qwen3-vl-235b-a22b", scenario=scenario)
        make_plan(request)
        assert sum("has only 8,000 samples" in note for note in request.notes) == count
