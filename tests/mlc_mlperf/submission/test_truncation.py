import hashlib
import os
import tracemalloc

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.submission.truncation import truncate_tree
from tests.mlc_mlperf.submission.samples import ACCURACY_LOG, responses, snapshot, write

RUN = "closed/Example/results/box/bert-99/Offline"


def add_log(tmp_path, text, scores="f1", run=RUN):
    log = write(tmp_path / "tree" / run / ACCURACY_LOG, text)
    if scores:
        write(log.with_name("accuracy.txt"), scores)
    return log


def truncate(tmp_path):
    return truncate_tree(tmp_path / "tree", tmp_path / "backups", lambda note: None)


def hash_line(text):
    return f"hash={hashlib.sha256(text.encode()).hexdigest()}\n"


def test_a_log_is_hashed_backed_up_and_cut_once(tmp_path):
    text = responses(1000)
    log = add_log(tmp_path, text)
    assert truncate(tmp_path) == [f"{RUN}/{ACCURACY_LOG}"]
    assert log.read_text() == f"{text[:4096]}\n\n...\n\n{text[-4096:]}"
    assert log.with_name("accuracy.txt").read_text() == "f1\n" + hash_line(text)
    assert (tmp_path / "backups" / RUN / ACCURACY_LOG).read_text() == text
    before = snapshot(tmp_path)
    assert truncate(tmp_path) == []
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("count", [1, 100])
def test_a_short_log_is_hashed_and_does_not_grow(tmp_path, count):
    log = add_log(tmp_path, responses(count))
    truncate(tmp_path)
    assert log.read_text() == responses(count)
    assert log.with_name("accuracy.txt").read_text().endswith(hash_line(responses(count)))


def test_a_new_log_replaces_the_hash_and_the_earlier_backup_stays(tmp_path):
    log = add_log(tmp_path, responses(1000))
    truncate(tmp_path)
    log.write_text(responses(2000))
    truncate(tmp_path)
    assert log.with_name("accuracy.txt").read_text() == "f1\n" + hash_line(responses(2000))
    kept = {path.read_text() for path in (tmp_path / "backups").rglob("*.json")}
    assert kept == {responses(1000), responses(2000)}


def test_sampled_tests_are_covered_in_both_layouts_and_test06_is_not(tmp_path):
    runs = [f"{RUN.replace('results', 'compliance')}/TEST01", f"{RUN}/TEST07", f"{RUN}/TEST06"]
    logs = [add_log(tmp_path, responses(1000), "", run) for run in runs]
    truncate(tmp_path)
    assert [log.with_name("accuracy.txt").exists() for log in logs] == [True, True, False]


def test_a_log_that_is_a_link_leaves_its_target_whole(tmp_path):
    log, original = add_log(tmp_path, ""), write(tmp_path / "original.json", responses(1000))
    log.unlink()
    log.symlink_to(original)
    truncate(tmp_path)
    assert (original.read_text(), log.stat().st_size) == (responses(1000), 8199)


@pytest.mark.parametrize(("text", "scores"), [("", "f1"), (responses(999)[:-9], "f1"), ("[]", "")])
def test_an_unfinished_run_is_refused_before_anything_changes(tmp_path, text, scores):
    add_log(tmp_path, responses(1000))
    add_log(tmp_path, text, scores, RUN.replace("Offline", "Server"))
    before = snapshot(tmp_path)
    with pytest.raises(MlperfError) as refusal:
        truncate(tmp_path)
    assert "Server/accuracy/" in refusal.value.details[0]
    assert snapshot(tmp_path) == before


def test_memory_does_not_grow_with_the_log(tmp_path):
    log = add_log(tmp_path, "[")
    os.truncate(log, 64 << 20)
    with log.open("a") as file:
        file.write("]")
    tracemalloc.start()
    truncate(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20 and log.stat().st_size == 8199
