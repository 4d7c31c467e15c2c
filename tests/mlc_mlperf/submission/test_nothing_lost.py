"""Links, edits and odd folders, none of which may cost the user a file or a result."""

import itertools
import os
import shutil

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import load_round
from mlc_mlperf.submission import staging
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.generator import generate
from mlc_mlperf.submission.request import SubmissionRequest
from mlc_mlperf.submission.results_folder import systems_folder
from mlc_mlperf.submission.system_identity import SystemOverrides
from mlc_mlperf.submission.truncation import truncate_tree
from tests.mlc_mlperf.submission import samples
from tests.mlc_mlperf.submission.damage import append
from tests.mlc_mlperf.submission.samples import ACCURACY_LOG, RUN_LOG, snapshot, write
from tests.mlc_mlperf.submission.test_generator import BASE, OFFICIAL, refusal

RUN = f"{BASE}/results/box/bert-99/Offline"


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize("name", [RUN_LOG, ACCURACY_LOG, "accuracy/accuracy.txt"])
def test_a_log_edited_in_the_tree_is_the_users(desk, name):
    desk.system()
    desk.generate()
    append(desk.root / RUN / name, "mine\n")
    assert name in refusal(desk, clean=True)
    desk.generate()
    (kept,) = desk.root.parent.glob(f"tree_logs/replaced-*/{RUN}/{name}")
    assert kept.read_text().endswith("mine\n")


def test_truncating_later_leaves_the_tree_the_generators(desk, tmp_path):
    desk.system()
    desk.generate(truncate=False)
    assert len(truncate_tree(desk.root, tmp_path / "tree_logs", print)) == 4
    desk.generate(clean=True)
    assert len(desk.scores()) == 2


@pytest.mark.parametrize("name", ["closed", BASE, f"{BASE}/results", f"{BASE}/code/bert-99/mlcrun"])
def test_nothing_is_written_through_a_link_in_the_tree(desk, name):
    write(desk.system() / "bert-99/Offline/mlcrun-result.json", OFFICIAL)
    link(desk.root / name, desk.results)
    before = snapshot(desk.results)
    assert f"`{name}` in the submission is a link" in refusal(desk)
    assert snapshot(desk.results) == before and (desk.root / name).is_symlink()


def test_truncation_does_not_reach_the_results_through_a_link(desk, tmp_path):
    link(desk.root / RUN, desk.system() / "bert-99/Offline")
    before = snapshot(desk.results)
    with pytest.raises(MlperfError, match="linked folder"):
        truncate_tree(desk.root, tmp_path / "tree_logs", print)
    assert snapshot(desk.results) == before


def test_a_linked_system_is_read_and_guarded_like_the_results(desk, tmp_path):
    elsewhere = desk.system().rename(tmp_path / "elsewhere")
    link(desk.results / "box", elsewhere)
    desk.generate()
    assert len(desk.scores()) == 2
    desk.root = elsewhere / "tree"
    assert "inside the results" in refusal(desk)
    assert not desk.root.exists()


def test_backups_do_not_go_into_the_results(desk, tmp_path):
    link(tmp_path / "tree_logs", desk.system())
    assert "backups" in refusal(desk)


@pytest.mark.parametrize("name", ["other", "box/resnet50", "box/bert-99/Server"])
def test_a_broken_link_in_the_results_is_named(desk, tmp_path, name):
    desk.system()
    link(desk.results / name, tmp_path / "unmounted")
    assert f"{name}: found a broken link" in refusal(desk)


def test_what_has_no_place_in_a_submission_is_named(desk, tmp_path):
    desk.system(name="aside")
    desk.results /= "valid_results"
    folder = desk.system() / "bert-99/Offline/performance"
    shutil.copytree(folder / "run_1", folder / "run_2")
    write(folder / "run_1/spl.txt", "readings")
    desk.generate()
    lines = [line for line in desk.notes if "left out" in line]
    assert all(word in line for word, line in zip(("aside", "power", "run_2"), lines, strict=True))


def test_one_model_name_cannot_mean_two_benchmarks(desk):
    for name, benchmark in (("a", "bert-99"), ("b", "resnet")):
        system = desk.system({}, name=name)
        samples.write_run(system, "v5.1", "tiny", "Offline", benchmark=benchmark)
        write(system / "model_mapping.json", {"tiny": benchmark})
    assert "two benchmarks" in refusal(desk, "open")


@pytest.mark.parametrize("given", ["..", "box", "box/bert-99"])
def test_a_results_folder_at_the_wrong_depth_gets_the_right_one(desk, given):
    desk.system()
    with pytest.raises(MlperfError) as caught:
        systems_folder((desk.results / given).resolve(), "valid")
    assert f"--results_dir={desk.results}" in caught.value.hint.split()


def test_a_template_is_mentioned_until_it_is_filled_in(desk):
    desk.system()
    for _ in range(2):
        desk.generate()
    write(desk.root / BASE / "calibration.md", "ours")
    desk.generate()
    assert sum("calibration.md is a template" in line for line in desk.notes) == 2


def test_a_cut_off_log_is_seen_behind_a_byte_order_mark(desk):
    write(desk.system() / "bert-99/Offline" / ACCURACY_LOG, '\ufeff[\n{ "seq_id" : 0')
    assert "cut off" in refusal(desk)
    assert not desk.root.exists()


@pytest.mark.parametrize("beside", [True, False])
def test_a_draft_is_the_tree_as_it_will_be(desk, monkeypatch, beside):
    desk.system()
    desk.generate("open", SystemOverrides("Other"))
    desk.generate()
    write(desk.root / "notes.txt", "a stray file")
    monkeypatch.setattr(os, "access", lambda *_: beside)
    with generate(
        SubmissionRequest(desk.results, desk.root, load_round(desk.version)), print
    ) as draft:
        drafted = snapshot(draft.root)
        draft.install()
    assert drafted == snapshot(desk.root)


def test_a_relative_link_to_the_source_holds_in_the_draft(desk, tmp_path):
    desk.system()
    write(tmp_path / "source/main.py", "pass")
    link(desk.root / BASE / "code/bert-99", "../../../../source")
    with generate(
        SubmissionRequest(desk.results, desk.root, load_round(desk.version)), print
    ) as draft:
        assert check_tree(draft.root, load_round(desk.version)).errors == []


def test_the_backup_of_an_earlier_run_stays(desk):
    log = desk.system() / "bert-99/Offline" / ACCURACY_LOG
    desk.generate()
    write(log, samples.responses(500))
    desk.generate()
    folder = (desk.root.with_name("tree_logs") / RUN / ACCURACY_LOG).parent
    assert (folder / log.name).read_text() == samples.responses(500)
    assert sorted(path.read_text().count("seq_id") for path in folder.iterdir()) == [400, 500]


@pytest.mark.parametrize("clean", [False, True])
@pytest.mark.parametrize("name", ["calibration.md", "code/bert-99/new.py"])
def test_a_file_saved_during_the_check_is_not_swapped_away(desk, name, clean):
    desk.system()
    desk.generate()
    for log in desk.results.glob(f"*/*/*/{ACCURACY_LOG}"):
        write(log, samples.responses(500))
    backups = snapshot(desk.root.with_name("tree_logs"))
    request = SubmissionRequest(desk.results, desk.root, load_round(desk.version), clean=clean)
    with generate(request, print) as draft:
        write(desk.root.parent / "saved", "mine").replace(desk.root / BASE / name)
        write(desk.root / "open/Other/notes.md", "no part of the swap")
        before = snapshot(desk.root)
        with pytest.raises(MlperfError, match="changed while") as caught:
            draft.install()
    assert list(caught.value.details) == [f"{BASE}/{name}"]
    assert snapshot(desk.root.with_name("tree_logs")) == backups
    assert snapshot(desk.root) == before


@pytest.mark.parametrize("renames", range(4))
def test_what_the_user_does_after_a_killed_swap_costs_nothing(desk, monkeypatch, renames):
    desk.system()
    desk.generate("open-closed")
    before = snapshot(desk.root)
    move, calls = staging._move, itertools.count()

    def killed(source, target):
        if next(calls) == renames:
            raise KeyboardInterrupt
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(staging, "_move", killed)
        patch.setattr(staging.StagingArea, "clear", lambda self: None)
        desk.generate("open-closed")
    shutil.rmtree(desk.root.with_name(".tree.mlcrun-draft"))
    for division in ("open", "closed"):
        write(desk.root / division / "Example/later.md", "mine")
    with staging.open_staging(desk.root, desk.notes.append):
        pass
    assert before.items() <= snapshot(desk.root).items()
    assert len(list(desk.root.parent.glob("tree*/**/later.md"))) == 2
    assert any("interrupted-" in line for line in desk.notes) == (renames > 0)
