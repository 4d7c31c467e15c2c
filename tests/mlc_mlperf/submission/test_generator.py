import codecs
import json
import os
import shutil
from pathlib import Path

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.submission import staging
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.preprocess import Preprocessing
from mlc_mlperf.submission.reports.rows import summary_rows
from mlc_mlperf.submission.system_identity import SystemOverrides
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.damage import cut
from tests.mlc_mlperf.submission.samples import RUN_LOG, Desk, edit_log, snapshot, write

BASE = "closed/Example"
OFFICIAL = {"format": 1, "official": True, "short": False, "benchmark": "bert-99"}


def refusal(desk, *arguments, **options):
    with pytest.raises(MlperfError) as caught:
        desk.generate(*arguments, **options)
    return "\n".join([str(caught.value), *caught.value.details, caught.value.hint])


def description(desk, name="box"):
    return json.loads(next(desk.root.glob(f"*/*/systems/{name}.json")).read_text())


@pytest.mark.parametrize(
    ("version", "paths"),
    [
        ("v5.0", "code/bert-99 compliance/{}/TEST01 measurements/{}/box.json"),
        ("v6.0", "src/bert-99 results/{}/TEST01 results/{}/measurements.json calibration.md"),
    ],
)
def test_the_tree_has_its_rounds_layout_and_the_results_are_untouched(tmp_path, version, paths):
    desk = Desk(tmp_path, version)
    write(desk.system() / "bert-99/Offline/performance/run_1/console.out", "noise")
    before = snapshot(desk.results)
    desk.generate()
    for path in paths.split():
        assert (desk.root / BASE / path.format("box/bert-99/Offline")).exists()
    assert list(desk.scores().values()) == [1000, 2]
    assert snapshot(desk.results) == before
    assert sorted(os.listdir(tmp_path)) == ["results", "tree", "tree_logs"]


def test_generating_twice_gives_the_same_tree_and_backups(desk):
    desk.system()
    desk.generate()
    before = snapshot(desk.root.parent)
    desk.generate()
    desk.generate(clean=True)
    assert snapshot(desk.root.parent) == before


def test_flags_beat_the_description_and_blanks_stay_blank(desk):
    desk.system(hw_notes="Two fans.", host_processor_caches=None, accelerators_per_node=0)
    identity = SystemOverrides(
        "Acme", category="datacenter,edge", status="preview", hw_notes="Quiet."
    )
    desk.generate("open", identity)
    fields = description(desk)
    assert (fields["submitter"], fields["division"], fields["status"]) == (
        "Acme",
        "open",
        "preview",
    )
    assert (fields["system_type"], fields["hw_notes"]) == ("datacenter,edge", "Two fans. Quiet.")
    assert (fields["host_processor_caches"], fields["accelerators_per_node"]) == ("", "0")


def test_a_system_without_a_description_gets_nothing_from_this_machine(desk):
    (desk.system() / "system_meta.json").unlink()
    desk.generate("closed")
    filled = {key for key, value in description(desk).items() if value}
    assert filled == {"division", "status", "submitter", "system_name", "system_type"}
    assert {each.rule for each in desk.check().errors} == {"system/empty-field"}


def test_complete_sut_info_names_the_system(desk):
    info = {"system_name": "my box", "implementation": "a", "device": "cpu ", "framework": "../b"}
    write(desk.system() / "mlc-sut-info.json", info)
    write(desk.system(name="old box") / "mlc-sut-info.json", {"hardware_name": "x"})
    desk.generate()
    assert {label.split("/")[1] for label in desk.scores()} == {
        "my_box-a-cpu-.._b-default",
        "old_box",
    }
    assert "several machines" in refusal(desk, overrides=SystemOverrides(hw_name="new"))
    desk.generate(overrides=SystemOverrides(hw_name="new"), systems=["box"])
    assert description(desk, "new-a-cpu-.._b-default")["system_name"] == "new"


def test_two_folders_never_share_a_name(desk):
    desk.system(name="a b")
    desk.system(name="a_b")
    assert "would both become" in refusal(desk)


def test_a_model_with_its_own_name_needs_a_mapping(desk):
    run = samples.write_run(desk.system({}), "v5.1", "tiny", "offline", benchmark="bert-99")
    assert "model_mapping.json" in refusal(desk, "open")
    write(run / "performance/run_1/model_mapping.json", {"tiny": "bert-99"})
    for name in ("user.conf", "measurements.json"):
        (run / name).rename(run / "performance/run_1" / name)
    write(desk.root / "open/Example/model_mapping.json", {"mine": "resnet"})
    desk.generate("open")
    assert desk.scores() == {"open/box/tiny/offline": 1000}
    mapping = json.loads((desk.root / "open/Example/model_mapping.json").read_text())
    assert mapping == {"mine": "resnet", "tiny": "bert-99"}


def test_files_saved_on_windows_are_read(desk):
    for path in desk.system().rglob("*.*"):
        if path.name != "mlperf_log_accuracy.json":
            path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    desk.generate()
    assert list(desk.scores().values()) == [1000, 2]


@pytest.mark.parametrize("spoil", [cut, Path.unlink, lambda path: path.write_text("")])
@pytest.mark.parametrize(
    "name",
    [
        RUN_LOG,
        samples.RUN_SUMMARY,
        f"accuracy/{samples.SUMMARY}",
        samples.ACCURACY_LOG,
        "measurements.json",
    ],
)
def test_a_spoilt_file_is_refused_by_name_and_the_old_tree_stays(desk, spoil, name):
    system = desk.system()
    desk.generate()
    before = snapshot(desk.root)
    spoil(system / "bert-99/Offline" / name)
    assert f"box/bert-99/Offline/{name}" in refusal(desk, clean=True)
    assert snapshot(desk.root) == before


@pytest.mark.parametrize(
    "marks", [{"official": False, "unofficial_parts": ["model"]}, {"short": True}]
)
def test_a_trial_or_short_run_enters_only_the_open_division(desk, marks):
    write(desk.system() / "bert-99/Offline/mlcrun-result.json", {**OFFICIAL, **marks})
    assert "cannot enter the closed division" in refusal(desk, "closed")
    assert "left out closed/box/bert-99/Offline" in desk.generate(preprocessing=Preprocessing())[0]
    assert not any(result.unofficial for result in desk.check().results)
    desk.generate("open", clean=True)
    assert [each.rule for each in desk.check().warnings] == ["measurements/unofficial"]
    readme = desk.root / "open/Example/measurements/box/bert-99/Offline/README.md"
    assert "Not an MLPerf result" in readme.read_text()
    assert "Not an MLPerf result" in summary_rows(desk.check())[0]["notes"]


@pytest.mark.parametrize("suffix", ["-trial", "-short"])
def test_a_rehearsal_beside_real_runs_stays_out_of_the_real_tree(desk, suffix):
    system = desk.system()
    rehearsal = shutil.copytree(system / "bert-99/Offline", system / f"bert-99{suffix}/Offline")
    write(rehearsal / "mlcrun-result.json", {**OFFICIAL, "short": True})
    for division in ("closed", "open"):
        desk.generate(division)
        assert not list(desk.root.rglob(f"*{suffix}"))
    assert sum(f"{rehearsal} is left out" in note for note in desk.notes) == 2
    desk.generate("open", options=CheckOptions(short_run=True))
    assert list(desk.root.glob(f"open/*/results/box/bert-99{suffix}"))


def test_a_trial_is_known_by_its_measurements_too(desk):
    samples.edit_json(desk.system() / "bert-99/Offline/measurements.json", unofficial="a trial")
    assert "cannot enter the closed division" in refusal(desk)
    samples.edit_json(desk.results / "box/bert-99/Offline/measurements.json", drop="unofficial")
    desk.generate()
    samples.edit_json(next(desk.root.glob("**/Offline/box.json")), unofficial="a trial")
    assert [each.rule for each in desk.check().errors] == ["measurements/unofficial"]


def test_a_tree_of_another_round_leaves_nothing_behind(desk):
    for version in ("v5.1", "v6.0"):
        desk.version = version
        desk.system()
        desk.generate()
    assert len(desk.scores()) == 2 and not (desk.root / BASE / "compliance").exists()


def test_our_own_results_bring_the_harness_source(desk):
    write(desk.system() / "bert-99/Offline/mlcrun-result.json", {**OFFICIAL, "path": "/private"})
    desk.generate()
    assert (desk.root / BASE / "code/bert-99/mlcrun/mlc_mlperf/harness/__init__.py").is_file()
    assert "/private" not in next(desk.root.rglob("mlcrun-result.json")).read_text()
    assert desk.check().problems == []


def test_a_run_replaces_only_its_own_systems(desk):
    first = desk.system(name="first")
    desk.generate()
    own = {
        "calibration.md": "ours",
        "code/bert-99/main.py": "pass",
        "code/bert-99/README.md": "ours",
    }
    for name, text in own.items():
        write(desk.root / BASE / name, text)
    shutil.rmtree(first)
    second = desk.system({"resnet50": ["Offline"]}, name="second")
    desk.generate()
    shutil.rmtree(second)
    desk.system(name="second")
    write(desk.root / BASE / "measurements/second/notes.md", "a note")
    desk.generate()
    assert {label.rsplit("/", 1)[0] for label in desk.scores()} == {
        "closed/first/bert-99",
        "closed/second/bert-99",
    }
    assert {name: (desk.root / BASE / name).read_text() for name in own} == own
    assert "closed/second/resnet50/Offline was in the submission and is not any more" in desk.notes
    assert next(desk.root.parent.glob("tree_logs/replaced-*/**/notes.md")).read_text() == "a note"


def test_clean_removes_what_the_generator_made_earlier(desk):
    old = desk.system(name="old")
    desk.generate("open")
    shutil.rmtree(old)
    desk.system()
    desk.generate(clean=True)
    assert os.listdir(desk.root) == ["closed"]
    assert "open/old/bert-99/Offline was in the submission and is not any more" in desk.notes


@pytest.mark.parametrize(
    "name", ["thesis.pdf", f"{BASE}/calibration.md", f"{BASE}/code/bert-99/a.py"]
)
def test_clean_refuses_a_folder_with_files_of_the_users(desk, name):
    desk.system()
    desk.generate()
    write(desk.root / name, "mine")
    before = snapshot(desk.root)
    assert name in refusal(desk, clean=True)
    assert snapshot(desk.root) == before


def test_the_tree_and_the_results_may_not_hold_each_other(desk):
    desk.system()
    before = snapshot(desk.results)
    (desk.results.parent / "link").symlink_to(desk.results)
    for root in (desk.results.parent, desk.results, desk.results.parent / "link/box/tree"):
        desk.root = root
        assert "the results" in refusal(desk, clean=True)
    assert snapshot(desk.results) == before


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("renames", range(4))
def test_a_swap_that_stops_halfway_is_undone(desk, monkeypatch, renames, killed):
    system = desk.system()
    desk.generate("open-closed")
    before = snapshot(desk.root)
    edit_log(system / "bert-99/Offline" / RUN_LOG, result_samples_per_second=7.0)
    move, calls = staging._move, iter(range(100))

    def failing(source, target):
        if next(calls) == renames:
            raise OSError("no space left")
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(staging, "_move", failing)
        if killed:
            patch.setattr(staging.StagingArea, "clear", lambda self: None)
        desk.generate("open-closed")
    if killed:
        with staging.open_staging(desk.root, print):
            pass
    assert snapshot(desk.root) == before
    assert sorted(os.listdir(desk.root.parent)) == ["results", "tree", "tree_logs"]


def test_a_description_as_people_type_it(desk):
    system = desk.system(division=" Closed", status="Available ", submitter="Example ")
    samples.edit_json(system / "bert-99/Offline/measurements.json", retraining=False)
    desk.generate()
    (problem,) = desk.check().errors
    assert 'write "false", in quotes' in problem.fix
    (system / "system_meta.json").write_text("{}", encoding="utf-16")
    assert "save it as UTF-8" in refusal(desk)


def test_names_and_keys_in_another_letter_case_give_the_same_tree(desk):
    system = desk.system()
    desk.generate()
    expected = snapshot(desk.root)
    for path in (system / "system_meta.json", *system.rglob("measurements.json")):
        write(path, {key.title(): value for key, value in json.loads(path.read_text()).items()})
    (system / "bert-99").rename(system / "BERT-99")
    desk.root = desk.root.with_name("second")
    desk.generate()
    assert snapshot(desk.root) == expected


def test_a_given_description_fills_in_one_machine_and_flags_beat_it(desk):
    desk.system(cooling="not detected", host_networking="Ethernet")
    given = {"cooling": "air", "host_networking": "not detected", "status": "rdi"}
    desk.generate("open", SystemOverrides(status="preview", description=given))
    assert [description(desk)[key] for key in given] == ["air", "Ethernet", "preview"]
    desk.system(name="other")
    assert "several machines" in refusal(desk, overrides=SystemOverrides(description=given))
