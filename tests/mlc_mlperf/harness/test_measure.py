"""Real LoadGen against the synthetic model."""

import signal
from dataclasses import replace

import numpy as np
import pytest

from mlc_mlperf.harness import job as jobs
from mlc_mlperf.harness.workload import BackendCode
from tests.mlc_mlperf.harness.bench import Bench, synthetic

SCENARIOS = ["Offline", "Server", "SingleStream", "MultiStream"]
TOKENS = {"loadgen_model": "llama3_1-8b"}
# The first worker to reach its third step kills itself, in the middle of a batch of answers.
DIES_ONCE = """
import contextlib, itertools, os, pathlib, signal
from mlc_mlperf.frameworks.synthetic import Echo, load_language_model, load_network, version

steps, run = itertools.count(1), Echo.run

def run_or_die(self, feeds):
    if next(steps) == 3:
        with contextlib.suppress(FileExistsError):
            pathlib.Path(__file__).with_name("died").mkdir()
            os.kill(os.getpid(), signal.SIGKILL)
    return run(self, feeds)

Echo.run = run_or_die
"""


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("workers", [1, 3])
def test_each_sample_gets_its_own_answer(bench, scenario, workers):
    workload = synthetic(workers, batch_size=4, samples=53, delay_ms=2)
    conf = {"target_qps": 2000, "performance_sample_count_override": 16}
    run = bench.measure(workload, scenario, "accuracy", conf)
    assert run.responses == {index: np.float32(index).tobytes() for index in range(53)}
    assert run.detail["effective_scenario"] == scenario
    assert len(run.outcome.samples_per_worker) == workers
    assert min(run.outcome.samples_per_worker) > 0
    assert run.events[-1].done == run.events[-1].total >= 53


def test_a_performance_run_is_valid_and_reports_progress(bench):
    run = bench.measure(synthetic(samples=10), conf={"min_query_count": 5000})
    assert run.detail["result_validity"] == "VALID"
    assert run.detail["effective_performance_sample_count"] == 10
    assert run.events[-1] == jobs.Event(5000, 5000)
    assert run.outcome.versions["loadgen"] == run.detail["loadgen_version"].split()[0]
    assert not (run.folder / "mlperf_log_trace.json").exists()


def test_a_sample_limit_keeps_the_first_samples_and_they_score(bench):
    workload = replace(synthetic(), sample_limit=7)
    run = bench.measure(workload, mode="accuracy")
    assert bench.score(workload, run) == {"accuracy": 100.0, "good": 7, "total": 7}
    assert (run.folder / "accuracy.txt").read_text() == "accuracy=100.000%, good=7, total=7\n"


@pytest.mark.parametrize(("scenario", "workers"), [("Server", 2), ("SingleStream", 1)])
def test_first_tokens_and_token_counts_reach_loadgen(bench, scenario, workers):
    workload = synthetic(workers, batch_size=4, samples=12, tokens=5, delay_ms=1)
    run = bench.measure(workload, scenario, "accuracy", {"target_qps": 500}, **TOKENS)
    assert run.detail["requested_use_token_latencies"]
    assert len(run.accuracy_log) == 12
    for entry in run.accuracy_log:
        tokens = np.arange(5, dtype=np.int32) + entry["qsl_idx"]
        assert bytes.fromhex(entry["data"]) == tokens.tobytes()
        assert bytes.fromhex(entry["token_data"]) == tokens[0].tobytes()
        assert entry["token_count"] == 5


def test_timing_tokens_of_a_model_that_has_none_is_refused(bench):
    run = bench.measure(synthetic(), "SingleStream", fails=True, **TOKENS)
    assert "generates none" in run.outcome.error


@pytest.mark.parametrize(("scenario", "workers"), [("Offline", 1), ("MultiStream", 2)])
def test_a_failure_inside_the_test_ends_it_with_an_outcome(bench, scenario, workers):
    workload = synthetic(workers, batch_size=8, max_batch=2)
    outcome = bench.measure(workload, scenario, "accuracy", fails=True).outcome
    assert (outcome.out_of_gpu_memory, outcome.batch_size) == (True, 8)
    assert "--batch_size" in outcome.hint


def test_a_brief_test_is_not_warmed_up_with_a_larger_batch_than_it_runs(bench):
    run = bench.measure(synthetic(batch_size=128, max_batch=16), conf={"min_query_count": 16})
    assert run.outcome.samples_per_worker == [16]


def test_the_wrong_seeds_stop_a_run_before_it_measures(bench):
    run = bench.measure(synthetic(), seeds={"qsl_rng_seed": 1}, fails=True)
    assert "does not have this round's seeds" in run.outcome.error
    assert not (run.folder / "mlperf_log_detail.txt").exists()


def test_only_the_audit_config_that_the_job_names_counts(bench):
    audit = bench.root / "audit.config"
    audit.write_text("*.*.mode = 2\n*.*.performance_issue_same = 1\n")
    assert not bench.measure(synthetic()).detail["effective_performance_issue_same"]
    assert bench.measure(synthetic(), audit_config=str(audit)).detail[
        "effective_performance_issue_same"
    ]
    assert "gone" in bench.measure(synthetic(), audit_config="gone", fails=True).outcome.error


def started(bench, job, folder):
    """The harness, once it has answered some samples."""
    process = bench.start(job, folder)
    events = filter(None, map(jobs.parse_event, process.stdout))
    next(event for event in events if event.done)
    return process


def test_ctrl_c_ends_a_test_that_loadgen_would_keep_running(bench):
    job, folder = bench.test_job(synthetic(delay_ms=5), "Server", conf={"min_duration": 600_000})
    with started(bench, job, folder) as process:
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT


@pytest.mark.parametrize("tokens", [0, 4])
def test_a_killed_worker_costs_no_sample_and_repeats_none(bench, tmp_path, tokens):
    (tmp_path / "backend.py").write_text(DIES_ONCE)
    workload = replace(
        synthetic(2, batch_size=3, samples=30, tokens=tokens),
        backend_plugin=BackendCode(str(tmp_path / "backend.py")),
    )
    run = bench.measure(workload, mode="accuracy", **(TOKENS if tokens else {}))
    assert any("SIGKILL" in event.note for event in run.events)
    assert run.detail["effective_test_mode"] == "AccuracyOnly"
    assert len(run.accuracy_log) == run.outcome.sample_count
    assert bench.score(workload, run)["accuracy"] == 100


def test_calibration_never_finds_a_model_faster_than_its_delay(bench):
    workload = synthetic(2, batch_size=4, delay_ms=5, tokens=3)
    outcome = bench.run(jobs.Calibrate(workload, seconds=0.2)).outcome
    assert outcome.query_seconds >= outcome.fastest_seconds >= 0.015
    assert min(outcome.first_token_seconds, outcome.per_token_seconds) >= 0.004
    assert 0 < outcome.samples_per_second <= 2 * 4 / 0.015


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"device": "cuda"}, "has no device `cuda`"),
        ({"precision": "int4"}, "has no precision `int4`"),
        ({"framework": "caffe"}, "has no framework `caffe`"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(bench, change, complaint):
    assert complaint in bench.measure(replace(synthetic(), **change), fails=True).outcome.error
