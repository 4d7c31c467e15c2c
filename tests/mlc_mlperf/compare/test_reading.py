import csv
import json
import shutil

import pytest

from mlc_mlperf.compare.cells import target_cell
from mlc_mlperf.compare.measurement import AccuracyScore, Measurement
from mlc_mlperf.compare.reading import read_measurements
from mlc_mlperf.rounds import load_round, round_names
from tests.mlc_mlperf.compare.runs import measured
from tests.mlc_mlperf.submission.samples import DETAIL, RUN_LOG, SUMMARY, write
from tests.site import ROOT

RELEASED = ROOT / "tests/released/0.1.0"


def read(path):
    readings = read_measurements([path])
    assert readings.unreadable == readings.warnings == []
    return readings.measurements


def test_every_level_of_a_released_home_gives_its_one_run():
    home = RELEASED / "home"
    (log,) = home.glob(f"local/results/*/test_results/*/*/*/{RUN_LOG}")
    levels = [path for path in (log, log.with_name(SUMMARY), *log.parents) if home in path.parents]
    for path in [*levels, log.parents[2] / "accuracy", RELEASED / "submission"]:
        (run,) = read(path)
        assert (run.benchmark, run.scenario, run.is_trial) == ("gptj-99", "Offline", True)
        assert run.model == "SmolLM2-135M-Instruct (trial)" and "stand-in" in run.unofficial
        assert (run.scores[0].value, run.meets_target) == (24.507, None)


@pytest.mark.parametrize("version", round_names())
def test_a_submission_of_every_round_equals_the_results_that_it_was_made_from(
    desk, compare, version
):
    desk.version = version
    desk.system()
    desk.generate()
    done = compare(desk.root, baseline=desk.results, fail_below=1)
    assert done.ratios == {("bert-99", "Offline"): 1, ("bert-99", "SingleStream"): 1}
    for run in read(desk.root):
        assert (run.round.name, run.description["system_name"]) == (version, "box")
        assert run.all_settings["weight_data_types"] == "int8" and run.meets_target


@pytest.mark.parametrize("version", ["4.1", "5.0", "5.1", "6.0"])
def test_real_results_have_the_figures_of_mlcommons_checker(shared, published, version):
    figures = {
        (run.system, run.path.parent.name, run.scenario): run.figure(run.metrics[0]).median
        for run in read(published(f"round-{version}") / "closed")
    }
    with (shared / f"mlperf/results/expected/round-{version}.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if "/s" in row["Units"] or "ms" in row["Units"]]
    expected = {
        (r["Platform"], r["Model"], r["Scenario"].lower()): float(r["Result"]) for r in rows
    }
    found = {(system, model, name.lower()): v for (system, model, name), v in figures.items()}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("archive", ["layouts", "round-4.1", "round-5.1"])
def test_a_real_summary_alone_says_what_its_detailed_log_does(published, tmp_path, archive):
    logs = [log for log in published(archive).rglob(RUN_LOG) if "TEST" not in str(log)]
    assert len(logs) > 10
    for log in logs:
        (whole,) = read(shutil.copyfile(log, tmp_path / "renamed.log"))
        (brief,) = read(shutil.copyfile(log.with_name(SUMMARY), tmp_path / "summary.txt"))
        assert (brief.scenario, brief.validity) == (whole.scenario, whole.validity)
        assert brief.metrics[0] == whole.metrics[0]
        rounded = pytest.approx(whole.values(whole.metrics[0]), rel=1e-5, abs=0.005)
        assert brief.values(brief.metrics[0]) == rounded
        assert brief.percentiles == whole.percentiles
        assert brief.settings["LoadGen"].keys() == whole.settings["LoadGen"].keys()


def test_a_damaged_run_is_named_and_the_others_are_read(tmp_path, compare):
    good = measured(tmp_path / "a", 100)
    cut = measured(tmp_path / "a", 100, name="cut") / RUN_LOG
    cut.write_text(cut.read_text()[:300])
    write(good.parents[1] / "system_meta.json", "{")
    (good.parents[1] / "loop").symlink_to(tmp_path / "a")
    done = compare(tmp_path / "a")
    assert [row["value"] for row in done.rows] == [100]
    assert str(cut) in done.warnings and "system_meta.json" in done.warnings
    assert "cannot be read" in compare(tmp_path / "a", baseline=good, fail_below=0.5).error


def test_a_linked_model_is_a_result_of_its_own(tmp_path):
    model = measured(tmp_path, 100, model="bert-99").parent
    model.with_name("bert-99.9").symlink_to(model)
    assert [run.benchmark for run in read(tmp_path)] == ["bert-99", "bert-99.9"]


def test_logs_with_a_prefix_are_separate_runs(tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        log = measured(tmp_path / "made", value) / RUN_LOG
        write(tmp_path / "logs" / f"{name}_{DETAIL}", log.read_text())
    assert [run.runs[0]["result_samples_per_second"] for run in read(tmp_path / "logs")] == [1, 2]


def test_a_run_is_read_whatever_its_line_ends_and_letter_case(tmp_path):
    folder = measured(tmp_path, 100)
    (before,) = read(tmp_path)
    description = folder.parents[1] / "system_meta.json"
    write(description, {k.upper(): v for k, v in json.loads(description.read_text()).items()})
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    folder.parent.rename(folder.parent.with_name("ResNet50"))
    (after,) = read(tmp_path)
    assert (after.title, after.runs, after.scores) == (before.title, before.runs, before.scores)
    assert after.settings == before.settings and after.scores


def test_a_target_is_not_met_by_some_of_its_metrics(tmp_path):
    round = load_round("v5.0")
    run = Measurement(tmp_path, "Offline", [], round, rules=round.benchmark("gptj-99"))
    run.scores = [AccuracyScore("ROUGE1", 50, minimum=42)]
    assert run.meets_target is None
    assert target_cell(run).text == "not scored: ROUGE2, ROUGEL, GEN_LEN"
    run.scores = [AccuracyScore("ROUGE1", 5, minimum=42)]
    assert run.meets_target is False
