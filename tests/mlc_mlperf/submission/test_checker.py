import shutil
from dataclasses import replace

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import load_round, round_names
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.options import parse_options
from mlc_mlperf.submission.tree import Place
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.damage import DAMAGES, HARMLESS, Targets
from tests.mlc_mlperf.submission.samples import RUN_LOG, Desk, edit_json, edit_log, write
from tests.site import ROOT


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A tree and its targets for an old round, and for one with the merged layout."""
    trees = {}
    for version, model in (("v4.1", "resnet50"), ("v6.1", "3d-unet-99")):
        desk = Desk(tmp_path_factory.mktemp("sound"), version)
        scenarios = ["Offline", "Server"] if model == "resnet50" else ["Offline"]
        system = desk.system(
            {model: scenarios, "llama2-70b-99.9": ["Server"]}, category="datacenter"
        )
        samples.write_run(system, version, "llama2-70b-99.9", "Offline", power=True)
        desk.generate()
        plain = Place(desk.root, load_round(version), "closed", "Example", "box", model, "Offline")
        llm = replace(plain, model="llama2-70b-99.9", scenario="Server")
        server = replace(plain, scenario="Server") if model == "resnet50" else llm
        trees[version] = Targets(plain, server, llm, replace(llm, scenario="Offline"))
    return trees


def copy_of(targets, folder):
    return targets.at(shutil.copytree(targets.offline.root, folder / "tree"))


@pytest.mark.parametrize("damage", DAMAGES, ids=lambda damage: damage.name)
def test_a_broken_rule_is_named_with_its_file_values_and_fix(sound, damage, tmp_path):
    targets = copy_of(sound["v4.1" if "v4.1" in damage.rounds else "v6.1"], tmp_path)
    damage.apply(targets)
    verdict = check_tree(targets.offline.root, targets.offline.round)
    problem = next(each for each in verdict.errors if each.rule == damage.rule)
    assert not verdict.passed
    assert all((problem.file, problem.found, problem.wanted, problem.fix))


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_passes(sound, change, tmp_path):
    targets = copy_of(sound["v4.1"], tmp_path)
    HARMLESS[change](targets)
    assert check_tree(targets.offline.root, targets.offline.round).errors == []


def test_the_manual_names_every_rule_on_which_we_are_stricter():
    section = (ROOT / "docs/reference/submission.md").read_text().partition("stricter")[2]
    rules = {damage.rule for damage in DAMAGES if damage.lenient}
    assert {rule for rule in rules if f"`{rule}`" not in section} == set()


def test_all_problems_are_listed_at_once_and_sound_results_keep_their_rows(sound, tmp_path):
    targets = copy_of(sound["v4.1"], tmp_path)
    names = {"dot-file", "low-accuracy", "schedule-seed", "test01-slow", "first-token"}
    chosen = [damage for damage in DAMAGES if damage.name in names]
    for damage in chosen:
        damage.apply(targets)
    before = samples.snapshot(targets.offline.root)
    verdict = check_tree(targets.offline.root, targets.offline.round)
    assert sorted(each.rule for each in verdict.errors) == sorted(each.rule for each in chosen)
    assert {each.place for each in verdict.accepted_results} == {targets.server, targets.powered}
    assert samples.snapshot(targets.offline.root) == before


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("no-test01", "--skip_compliance"),
        ("edited-readings", "--skip-power-check"),
        ("empty-field", "--skip-meaningful-fields-emptiness-check"),
        ("root-file", "--skip-empty-files-check,--skip_extra_files_in_root_check"),
        ("first-token", "--scenarios-to-skip Server"),
    ],
)
def test_an_option_of_the_official_checker_turns_its_rule_off(sound, name, option, tmp_path):
    targets = copy_of(sound["v4.1"], tmp_path)
    next(damage for damage in DAMAGES if damage.name == name).apply(targets)
    assert check_tree(targets.offline.root, targets.offline.round, parse_options(option)).passed


def test_an_unknown_option_is_refused_with_the_nearest():
    with pytest.raises(MlperfError, match="no option") as refusal:
        parse_options("--skip-powr-check")
    assert "--skip-power-check" in refusal.value.hint


@pytest.mark.parametrize("version", round_names())
def test_each_round_takes_its_own_seeds_and_no_other(tmp_path, version):
    desk = Desk(tmp_path, version)
    desk.system()
    desk.generate()
    for other in round_names():
        errors = check_tree(desk.root, load_round(other)).errors
        fixes = [each.fix for each in errors if each.rule == "performance/seed"]
        assert (len(fixes), bool(errors)) == ((0, False) if other == version else (2, True))
        assert all(f"--version={version}" in fix for fix in fixes)


def test_power_is_the_mean_of_positive_readings_inside_the_window(desk):
    system = desk.system({})
    for scenario in ("Offline", "SingleStream", "MultiStream"):
        samples.write_run(system, "v5.1", "resnet50", scenario, power=True)
    desk.generate()
    power = {result.scenario: result.power for result in desk.check().accepted_results}
    assert (power["Offline"].value, power["Offline"].efficiency) == (200, 5)
    assert (power["SingleStream"].value, power["SingleStream"].unit) == (400, "millijoules")
    assert power["MultiStream"].efficiency == 20


def test_power_far_below_the_ranging_run_is_refused(desk):
    run = samples.write_run(desk.system(), "v5.1", "bert-99", "Offline", power=True)
    samples.write_power(run / "performance", ranging_watts=211)
    desk.generate()
    assert [each.rule for each in desk.check().errors] == ["power/ranging"]


def test_interactive_is_enough_and_has_its_own_token_bounds(desk):
    system = desk.system({"llama2-70b-99": ["Offline", "Interactive"]}, category="datacenter")
    desk.generate()
    assert desk.scores()["closed/box/llama2-70b-99/Interactive"] == 24000
    slow = {"result_first_token_99__00_percentile_latency_ns": 10**9}
    edit_log(system / "llama2-70b-99/Interactive" / RUN_LOG, **slow)
    desk.generate()
    assert [each.rule for each in desk.check().errors] == ["performance/ttft"]


def test_open_waives_targets_scenarios_and_tests_but_not_the_length_of_a_run(desk):
    run = desk.system({"resnet50": ["Offline"]}) / "resnet50/Offline"
    write(run / "accuracy/accuracy.txt", "accuracy=12.5%\n")
    desk.generate("open")
    assert desk.scores() == {"open/box/resnet50/Offline": 1000}
    edit_log(run / RUN_LOG, effective_min_duration_ms=0)
    desk.generate("open")
    assert not desk.check().passed
    assert [each.rule for each in desk.check(short_run=True).warnings] == ["performance/duration"]
    desk.generate("closed")
    assert "performance/duration" in {each.rule for each in desk.check(short_run=True).errors}


def test_sample_images_are_copied_and_required(desk):
    model = (
        desk.system({"stable-diffusion-xl": ["Offline", "SingleStream"]}) / "stable-diffusion-xl"
    )
    (model / "Offline/accuracy/images/2747.png").unlink()
    desk.generate()
    (problem,) = desk.check().errors
    assert (problem.rule, "2747" in problem.wanted) == ("accuracy/samples", True)


def test_the_network_division_needs_its_fields_and_the_sut_name(desk):
    system = desk.system(is_network=True)
    desk.generate("network")
    rules = {each.rule for each in desk.check().errors}
    assert rules == {"system/field", "performance/network", "compliance/network"}
    names = load_round("v5.1").system_fields["network"]
    edit_json(system / "system_meta.json", **dict.fromkeys(names, "true"))
    for log in system.rglob(samples.DETAIL):
        edit_log(log, sut_name="A Network SUT")
    desk.generate("network")
    assert len(desk.scores()) == 2


def test_a_folder_without_results_does_not_pass(desk):
    desk.root.mkdir()
    assert [each.rule for each in desk.check().errors] == ["tree/no-results"]


def test_a_submitter_that_is_not_there_is_told_who_is(desk):
    desk.system()
    desk.generate()
    (problem,) = desk.check(submitter="example").errors
    assert problem.fix == "give --submitter one of Example"


@pytest.mark.parametrize(("name", "rules"), [("H200", ["system/accelerators"]), ("N/A", [])])
def test_a_named_accelerator_with_a_count_of_zero_gets_a_warning(desk, name, rules):
    desk.system(accelerator_model_name=name, accelerators_per_node="0")
    desk.generate()
    assert [each.rule for each in desk.check().warnings] == rules
