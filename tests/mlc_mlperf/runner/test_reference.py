"""The runner with real LoadGen, on the harness's synthetic system."""

import numpy as np
import pytest

from mlc_mlperf import logs, rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import table
from mlc_mlperf.runner.performance import Performance
from mlc_mlperf.runner.phases import read_record
from tests.mlc_mlperf.runner.rigs import plan_for, read_conf


def run_in(folder):
    return Performance.read(folder / "performance/run_1")


@pytest.mark.parametrize("scenario", ["SingleStream", "MultiStream", "Server"])
def test_a_test_run_has_the_queries_asked_for_and_says_why_that_is_invalid(step, scenario):
    flags = {"target_qps": 50.0} if scenario == "Server" else {}
    model = "bert-99" if scenario == "Server" else "resnet50"
    plan = plan_for(
        "performance-only", model=model, scenario=scenario, test_query_count=12, **flags
    )
    system = step.harness(plan, batch_size=8)
    run = run_in(step.measure(plan, system))
    assert run.log["result_query_count"] == 12
    assert run.why_invalid().startswith("12 queries are too few")
    assert run.latency_ms > 0 and run.samples_per_second > 0


def test_token_times_reach_the_metrics(step):
    plan = plan_for("performance-only", model="llama3_1-8b-edge", scenario="SingleStream")
    folder = step.measure(plan, step.harness(plan, tokens=8, delay_ms=5))
    metrics = table.metrics(table.read_results(plan, folder.parent))
    assert {"first_token_ms", "per_token_ms", "tokens_per_second", "latency_ms"} <= set(metrics)
    assert metrics["tokens_per_second"] == pytest.approx(8 * metrics["samples_per_second"], 0.01)


def test_one_query_is_made_two_since_loadgen_has_no_rate_for_it(step):
    flags = {"scenario": "Server", "target_qps": 50.0, "test_query_count": 1}
    plan = plan_for("performance-only", **flags)
    assert run_in(step.measure(plan, step.harness(plan))).samples_per_second > 0


def test_a_slow_token_is_explained(step):
    flags = {"scenario": "Server", "target_qps": 200.0, "test_query_count": 3}
    plan = plan_for("performance-only", model="llama3_1-8b", **flags)
    run = run_in(step.measure(plan, step.harness(plan, tokens=3, delay_ms=110)))
    assert "the time per token reached" in run.why_invalid()
    assert run.why_invalid().endswith("over the bound of 100 ms")


def test_a_target_that_is_too_low_is_corrected(step):
    flags = {"execution_mode": "valid", "min_duration": 1.0, "target_qps": 1.0}
    plan = plan_for("performance-only", **flags)
    folder = step.measure(plan, step.harness(plan, delay_ms=5))
    assert step.heard("the target rate was too low")
    assert run_in(folder).valid
    assert run_in(folder).log.seeds() == rounds.load_round(plan.round).seeds


def test_a_default_batch_that_does_not_fit_is_halved(step):
    plan = plan_for("performance-only", test_query_count=64)
    folder = step.measure(plan, step.harness(plan, batch_size=32, max_batch=10))
    assert step.heard("ran out of GPU memory") == 2
    assert read_record(folder, "performance")["batch_size"] == 8


def test_the_user_s_batch_is_never_changed(step):
    plan = plan_for("performance-only", test_query_count=64, batch_size=32)
    with pytest.raises(MlperfError, match="memory"):
        step.measure(plan, step.harness(plan, batch_size=32, max_batch=10))


def test_a_loadgen_with_another_round_s_seeds_measures_nothing(step):
    plan = plan_for("r5.0")
    with pytest.raises(MlperfError, match="seeds"):
        step.measure(plan, step.harness(plan))
    assert not list(step.root.rglob(logs.DETAIL))


def keeps_bound(rate, seed, seconds, delay, bound):
    """Whether one server with a fixed delay answers all of LoadGen's arrivals in time.

    LoadGen draws each gap from two words of a Mersenne twister, as C++'s library does.
    """
    twister = np.random.RandomState(seed % 2**32)
    clock = wait = queries = 0
    while queries < 460 or clock < seconds:
        if wait + delay > bound:
            return False
        low, high = map(int, twister.randint(2**32, size=2, dtype=np.uint32))
        gap = -np.log(1 - (low + high * 2**32) / 2**64) / rate
        clock, wait, queries = clock + gap, max(0, wait + delay - gap), queries + 1
    return True


@pytest.mark.model
def test_the_server_search_finds_the_limit_of_a_system_with_a_fixed_delay(step):
    """BERT's bound is 130 ms, and a run this short is VALID only if no query is late."""
    flags = {"scenario": "Server", "execution_mode": "valid", "min_duration": 5.0}
    plan = plan_for("performance-only", model="bert-99", **flags)
    folder = step.measure(plan, step.harness(plan, delay_ms=12))
    found = read_conf(folder / "performance/run_1/user.conf")["target_qps"]
    seed = rounds.load_round(plan.round).seeds["schedule_rng_seed"]
    limit = max(rate for rate in range(1, 120) if keeps_bound(rate, seed, 5, 0.012, 0.130)) + 1
    print(f"found {found}; the limit is just under {limit}")
    assert run_in(folder).valid
    assert 0.5 * limit <= found <= limit  # a busy machine adds to the delay
