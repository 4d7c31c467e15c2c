import subprocess
import sys

import psutil
import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.pool import WorkerPool
from tests.mlc_mlperf.harness.pool_subjects import Subject
from tests.site import ROOT, wait_until


def test_every_worker_works_and_results_keep_their_order():
    with WorkerPool(Subject, workers=3) as pool:
        pool.broadcast("set_offset", 100)
        assert list(pool.map("add", range(12))) == list(range(100, 112))
        assert min(pool.broadcast("count_additions")) >= 1
        assert pool.call(1, "consult", 2, callback=lambda number: number * 10) == 50
        pids = pool.pids
    assert not any(map(psutil.pid_exists, pids))


def test_a_dead_worker_is_replaced_with_its_state_and_the_batch_is_repeated(tmp_path):
    notes = []
    with WorkerPool(Subject, workers=1, on_note=notes.append) as pool:
        pool.broadcast("set_offset", 7)
        assert list(pool.map("die_once", [tmp_path / "died"])) == [7]
    assert notes == ["worker 0 was killed by SIGKILL; starting another and repeating its batch"]


def test_a_batch_that_always_kills_fails_and_the_pool_goes_on():
    with WorkerPool(Subject, workers=1) as pool:
        with pytest.raises(MlperfError, match="worker 0 was killed by SIGKILL"):
            list(pool.map("die", [1]))
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            list(pool.map("divide", [0]))
        assert list(pool.map("divide", [4])) == [0.25]


def test_a_model_that_cannot_load_keeps_its_hint():
    with pytest.raises(MlperfError, match="no such model") as caught:
        WorkerPool(Subject, (True,), workers=2)
    assert caught.value.hint == "name another"


def test_each_worker_sees_one_of_the_granted_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, 5")
    with WorkerPool(Subject, workers=2, device_variable="CUDA_VISIBLE_DEVICES") as pool:
        assert pool.broadcast("gpu") == ["3", "5"]
    with pytest.raises(MlperfError, match="worker 2 has no GPU"):
        WorkerPool(Subject, workers=3, device_variable="CUDA_VISIBLE_DEVICES")


def test_a_busy_worker_ends_when_its_parent_is_killed(tmp_path):
    marker = tmp_path / "pid"
    program = (
        "import sys; sys.path.append(sys.argv[2])\n"
        "from mlc_mlperf.harness.pool import WorkerPool\n"
        f"from {Subject.__module__} import Subject\n"
        "WorkerPool(Subject, workers=1).call(0, 'hang', sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", program, marker, ROOT]) as parent:
        try:
            wait_until(lambda: marker.exists() and marker.read_text())
            worker = psutil.Process(int(marker.read_text()))
        finally:
            parent.kill()
    wait_until(lambda: has_ended(worker))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
