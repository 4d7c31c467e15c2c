import csv
import json
import shutil

import pytest

from mlc_mlperf.compare.measurement import AccuracyScore
from mlc_mlperf.runner.phases import RECORD
from tests.browser import MARKUP
from tests.mlc_mlperf.compare.runs import measured
from tests.mlc_mlperf.runner.rigs import Formula, Step, plan_for
from tests.mlc_mlperf.submission.samples import RUN_LOG, edit_json, edit_log, write

OFFLINE = ("resnet", "Offline")


@pytest.fixture
def old(tmp_path):
    return tmp_path / "old"


@pytest.fixture
def new(tmp_path):
    return tmp_path / "new"


def test_a_ratio_above_one_is_better_for_rates_and_latencies(old, new, compare):
    for folder, rate, latency, framework in ((old, 100, 4e6, "v1"), (new, 150, 2e6, "v2")):
        measured(folder, rate, framework=framework)
        measured(folder, latency, scenario="SingleStream", framework=framework)
    measured(new, 1, model="bert-99", framework="v2")
    done = compare(new, baseline=old, fail_below=1.5)
    assert done.ratios == {OFFLINE: 1.5, ("resnet", "SingleStream"): 2} and not done.error
    assert {k: v for k, v in done.rows[1].items() if "differs" in k} == {
        "differs.framework": "v1 -> v2"
    }
    assert (done.rows[-1]["role"], done.rows[-1]["benchmark"]) == ("unpaired result", "bert-99")
    assert "ratio of 0.5 is below 0.97" in compare(old, baseline=new, fail_below=0.97).error


def test_a_short_stream_is_compared_by_the_percentile_that_both_have(old, new, compare):
    percentile = "result_90__00_percentile_latency_ns"
    edit_log(measured(old, 9e6, scenario="SingleStream") / RUN_LOG, **{percentile: 6e6})
    edit_log(measured(new, None, scenario="SingleStream") / RUN_LOG, **{percentile: 3e6})
    row = compare(new, baseline=old).rows[1]
    assert (row["ratio"], row["unit"], row["latency_p90_ms"]) == (2, "p90 latency (ms)", 3)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda run: edit_log(run / RUN_LOG, result_validity="INVALID"), "it is INVALID"),
        (lambda run: write(run / "accuracy/accuracy.txt", "accuracy=70.0%"), "misses the accuracy"),
        (lambda run: edit_json(run / "measurements.json", unofficial="Trial run"), "is a trial"),
    ],
)
def test_a_faster_run_can_still_be_a_regression(old, new, compare, damage, words):
    measured(old, 100)
    damage(measured(new, 200))
    assert words in compare(new, baseline=old, fail_below=0.97).error
    assert not compare(new, baseline=old).error


@pytest.mark.parametrize(
    ("after", "exceeds"),
    [([120, 121, 119], True), ([103, 99, 101], False), ([103, 105, 140], False), ([80], True)],
)
def test_repeats_say_whether_a_difference_exceeds_the_spread(old, new, compare, after, exceeds):
    measured(old, 98, 102, 100)
    measured(new, *after)
    done = compare(new, baseline=old)
    assert done.rows[1]["exceeds_spread"] is exceeds
    assert done.ratios[OFFLINE] == sorted(after)[len(after) // 2] / 100
    assert f"{'exceeds' if exceeds else 'within'} the spread" in done.text


def test_a_run_keeps_its_repeats_and_fewer_are_not_measured_again(tmp_path, compare):
    step, system = Step(tmp_path), Formula()
    step.measure(plan_for("performance-only"), system)
    folder = step.measure(plan_for("performance-only", repeats=3), system)
    step.measure(plan_for("performance-only", repeats=2), system)
    step.measure(plan_for("performance-only"), system)
    assert len(system.tests) == 4
    assert [row["repeats"] for row in compare(folder).rows] == [3]


def test_a_submission_takes_the_first_repeat(desk):
    measured(desk.results, 100, 900)
    desk.generate("open")
    assert list(desk.scores().values()) == [100] and not list(desk.root.rglob("run_2"))


def test_each_system_is_paired_with_its_own_baseline(old, new, compare):
    for name, before, after in (("a", 100, 110), ("b", 1000, 500)):
        measured(old, before, name=name)
        measured(new, after, name=name)
    rows = compare(new, baseline=old).rows
    assert [row["ratio"] for row in rows if "ratio" in row] == [1.1, 0.5]
    assert compare(old, baseline=old / "a").ratios == {OFFLINE: 10}
    assert compare(old / "a", baseline=old).ratios == {OFFLINE: 0.1}


def test_logs_of_no_known_benchmark_pair_only_where_they_fit(old, new, tmp_path, compare):
    bare = shutil.copytree((measured(old, 100) / RUN_LOG).parent, tmp_path / "x/y/logs")
    measured(new, 200)
    assert compare(new, baseline=bare).ratios == {OFFLINE: 2}
    measured(new, 300, model="bert-99")
    assert compare(new, baseline=bare).ratios == {OFFLINE: 2}
    (old / "box/resnet50").rename(old / "box/before")
    assert compare(new, baseline=old).ratios == {OFFLINE: 2}
    assert "nothing could" in compare(new, baseline=old, model="bert-99", fail_below=1).error


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"fail_below": 0}, "`--fail_below` needs `--baseline`"),
        ({"baseline": "."}, "`--baseline` needs `--results`"),
        ({"division": "open"}, "`--division` needs `--published`"),
        ({"published": "v9.9"}, "there is no round"),
        ({"published": "nothing.json"}, "neither a round nor a file"),
        ({"results": ["nowhere"]}, "there is no `"),
        ({"results": ["."]}, "found no result"),
        ({"html": "."}, "not a plain file"),
    ],
)
def test_a_request_that_cannot_be_answered_says_why(compare, flags, words):
    assert words in compare(**flags).error


def test_the_command_lists_compares_and_sets_its_exit_code(site):
    def mlcr(*flags, code=0):
        return site.mlc("compare,mlperf", *flags, command="mlcr", code=code)

    assert "There is no result" in mlcr().stdout
    home = site.home / "local/results/v5.1/valid_results"
    measured(home, 100)
    assert str(home / "box") in mlcr().stdout
    measured(site.cwd / "a", 96)
    measured(site.cwd / "b", 1, model="bert-99")
    flags = [f"--baseline={home}", "--results=a,b"]
    assert (
        json.loads(mlcr(*flags, "--fail_below=0.95", "-j").stdout)["metrics"]["lowest_ratio"]
        == 0.96
    )
    assert "0.960" in mlcr(*flags, "--fail_below=0.97", "--html=r.html", code=1).stdout
    assert {path.name for path in site.cwd.glob("r.*")} == {"r.html", "r.csv", "r.json"}
    assert (
        "nothing could be paired" in mlcr(flags[0], "--results=b", "--fail_below=0", code=1).stderr
    )


def test_the_page_tells_runs_apart_and_keeps_text_as_text(old, new, compare, browser):
    for folder, rate, precision in ((old, 100, "float32"), (new, 200, "int8")):
        run = measured(folder, rate, name="=box", framework=f"{MARKUP}\x1b{precision}")
        fields = {"weight_data_types": precision, "starting_weights_filename": "mine.onnx"}
        edit_json(run / "measurements.json", **fields, unofficial="Trial run: stand-in data set")
        run.parent.rename(run.parents[1] / "resnet50-trial-d6e7c0")
    done = compare(new, baseline=old)
    browser.open(done.html)
    assert browser.texts(".bars .name") == [
        "baseline: =box · mine.onnx (trial) · float32",
        "#1: =box · mine.onnx (trial) · int8",
    ]
    short, long = (bar.size["width"] for bar in browser.shown(".bars rect"))
    assert long == pytest.approx(2 * short, abs=2)
    assert browser.texts("#notices p") == ["Trial run: stand-in data set"]
    assert any(MARKUP in text for text in browser.texts("td")) and "\x1b" not in done.text
    with done.html.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["label"][:5] for row in csv.DictReader(file)] == ["'=box"] * 2


def test_a_failure_that_is_not_a_low_ratio_is_not_blamed_on_noise(old, new, compare):
    measured(old, 100)
    edit_log(measured(new, 200) / RUN_LOG, result_validity="INVALID")
    error = compare(new, baseline=old, fail_below=0.97).error
    assert "also fails for" in error and "noise" not in error
    assert "(the baseline is INVALID)" in compare(old, baseline=new, fail_below=0.97).error


def test_a_damaged_run_fails_the_check_only_if_it_is_among_those_chosen(old, new, compare):
    measured(old, 100)
    measured(new, 100)
    write(measured(new, 1, model="bert-99", scenario="Server") / RUN_LOG, ":::MLLOG {")
    for flags in ({}, {"model": "bert-99"}, {"scenario": "Server"}):
        assert "bert-99/Server" in compare(new, baseline=old, fail_below=1, **flags).warnings
    assert "cannot be read" in compare(new, baseline=old, fail_below=1).error
    for flags in ({"model": "resnet50"}, {"scenario": "Offline"}):
        assert not compare(new, baseline=old, fail_below=1, **flags).error


def test_a_folder_that_is_its_own_baseline_gets_a_warning(old, new, compare):
    measured(old, 100)
    measured(new, 100)
    assert "the same runs" in compare(old, baseline=old, fail_below=1).warnings
    assert not compare(new, baseline=old, fail_below=1).warnings


@pytest.mark.parametrize(
    ("before", "after", "exceeds"),
    [
        ([100, 100, 110], [105, 115, 115], False),
        ([59, 60, 61, 100], [20, 21, 22, 58], True),
        ([59, 60, 61, 100], [20, 21, 58], False),
        ([59, 60, 61, 62], [20, 21, 22, 59], False),
    ],
)
def test_ranges_must_not_overlap_and_with_four_repeats_that_is_enough(
    old, new, compare, before, after, exceeds
):
    measured(old, *before)
    measured(new, *after)
    assert compare(new, baseline=old).rows[1]["exceeds_spread"] is exceeds


def test_an_official_baseline_is_preferred_to_a_trial_of_the_same_system(old, new, compare):
    edit_json(measured(old, 1) / "measurements.json", unofficial="Trial run")
    measured(old, 100, name="other")
    measured(new, 96.99)
    error = compare(new, baseline=old, fail_below=0.97).error
    assert "(resnet50, Offline): its ratio of 0.9699 is below 0.97" in error


def test_a_threshold_in_per_cent_gets_a_hint(old, new, compare):
    measured(old, 100)
    measured(new, 120)
    error = compare(new, baseline=old, fail_below=97).error
    assert "--fail_below=0.97" in error and "worse" not in error


def test_two_trials_show_no_target_and_a_framework_s_version_once(old, new, compare):
    for folder, framework, numpy in ((old, "acme 1.0", "2.0"), (new, "other 3.0", "2.1")):
        stack = f"{framework}, numpy {numpy}"
        run = measured(folder, 100, framework=framework, other_software_stack=stack)
        edit_json(run / "measurements.json", unofficial="Trial run")
    done = compare(new, baseline=old)
    assert {key for key in done.rows[1] if "differs" in key} == {
        "differs.framework",
        "differs.numpy",
    }
    assert "accuracy target is" not in done.text


def test_a_damaged_baseline_does_not_let_its_result_pass_against_another(old, new, compare):
    measured(old, 100, name="small")
    write(measured(old, 1000, name="large") / RUN_LOG, ":::MLLOG {")
    measured(new, 500, name="large")
    assert "cannot be read" in compare(new, baseline=old, fail_below=0.97).error


def test_unnamed_logs_of_different_data_sets_are_not_paired(old, new, tmp_path, compare):
    logs = [(old / "a", "resnet50", 100), (new / "b", "resnet50", 90), (new / "c", "bert-99", 500)]
    for folder, model, rate in logs:
        run = measured(tmp_path / "made", rate, model=model)
        write(folder / "mlperf_log_detail.txt", (run / RUN_LOG).read_text())
    rows = compare(new, baseline=old).rows
    roles = [(row["role"], row["label"]) for row in rows]
    assert roles == [("baseline", "a"), ("result", "b"), ("unpaired result", "c")]


def test_among_baselines_the_most_alike_wins_and_then_the_latest(old, new, compare):
    for name, rate, framework, day in (("a", 10, "v1", 1), ("b", 20, "v1", 2), ("c", 40, "v0", 3)):
        run = measured(old, rate, name=name, framework=framework)
        edit_log(run / RUN_LOG, test_datetime=f"2026-01-0{day}T00:00:00Z")
    measured(new, 100, framework="v1")
    assert compare(new, baseline=old).ratios == {OFFLINE: 5}


def test_a_model_is_paired_with_the_baseline_of_the_same_model(old, new, compare):
    for folder, model, rate in ((old, "large", 10), (old, "small", 50), (new, "small", 100)):
        made = measured(folder, rate).parent
        write(made.parent / "model_mapping.json", {"large": "resnet50", "small": "resnet50"})
        made.rename(made.with_name(model))
    assert compare(new, baseline=old).ratios == {OFFLINE: 2}


def test_figures_and_percentiles_are_medians_of_the_valid_repeats(old, compare):
    run = measured(old, 900, 10, 20, 60)
    for log, latency in zip(sorted(run.glob("perf*/*/*detail.txt")), (1, 9, 5, 4), strict=True):
        edit_log(log, result_99__00_percentile_latency_ns=latency * 1e6)
    edit_log(run / RUN_LOG, result_validity="INVALID")
    (row,) = compare(old).rows
    assert (row["value"], row["highest"], row["latency_p99_ms"]) == (20, 60, 5)
    assert row["validity"] == "3 of 4 VALID"


def test_a_score_on_part_of_the_data_is_not_held_to_the_target(old, compare):
    run = measured(old, 100)
    assert compare(old).rows[0]["meets_accuracy_target"] is True
    write(run / "accuracy" / RECORD, {"limited": True})
    assert compare(old).rows[0]["meets_accuracy_target"] is None


def test_a_target_includes_both_of_its_bounds():
    verdicts = [AccuracyScore("length", value, 2, 3).meets_target for value in (1, 2, 3, 4)]
    assert verdicts == [False, True, True, False]


def test_results_are_listed_best_first_and_coloured_by_their_ratio(old, new, compare):
    measured(old, 100)
    measured(new, 50, name="a")
    measured(new, 200, name="b")
    done = compare(new, baseline=old)
    assert [row.get("ratio") for row in done.rows] == [None, 2, 0.5]
    assert done.metrics == {"pairs": 2, "lowest_ratio": 0.5, "highest_ratio": 2}
    page = done.html.read_text()
    assert '"good">2.000<' in page and '"bad">0.500<' in page


@pytest.mark.parametrize(("repeats", "advised"), [(1, 5), (5, 10)])
def test_a_regression_s_hint_asks_for_more_repeats_than_were_made(
    old, new, compare, repeats, advised
):
    measured(old, *[100] * repeats)
    measured(new, *[50] * repeats)
    assert f"`--repeats={advised}`" in compare(new, baseline=old, fail_below=0.97).error
