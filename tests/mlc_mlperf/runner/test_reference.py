"""The runner with real LoadGen, on the harness's synthetic system."""

import re
from dataclasses import replace
from functools import partial

import pytest
from PIL import Image

from mlc_mlperf import logs, rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import table
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.phases import read_record
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.rate_search import PRECISION
from mlc_mlperf.runner.scenario import run_scenario
from mlc_mlperf.runner.system_under_test import ResultMetadata
from mlc_mlperf.submission.files import read_object
from mlc_mlperf.submission.names import DESCRIPTION
from tests.mlc_mlperf.runner.rigs import FixedDelay, Formula, plan_for


def run_in(folder):
    return PerformanceLog.read(folder / "performance/run_1")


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
    late = run.log.get("result_perf_constraints_met") is False  # as on a busy machine
    assert ("over the bound" if late else "12 queries are too few") in run.why_invalid()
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
    flags = {"scenario": "Server", "target_qps": 200.0, "test_query_count": 2}
    plan = plan_for("performance-only", model="llama3_1-8b", **flags)
    run = run_in(step.measure(plan, step.harness(plan, tokens=3, delay_ms=300)))
    assert "the time per token reached" in run.why_invalid()
    assert run.why_invalid().endswith("over the bound of 100 ms")


def test_a_target_that_is_too_low_is_explained(step):
    flags = {"execution_mode": "fast", "target_qps": 0.001, "min_query_count": 1}
    plan = plan_for("performance-only", **flags)
    assert (
        "the target rate was too low"
        in run_in(step.measure(plan, step.harness(plan))).why_invalid()
    )


def test_a_target_above_what_the_delay_allows_gives_a_valid_run(step):
    flags = {"execution_mode": "valid", "min_duration": 0.5, "target_qps": 210.0}
    plan = plan_for("performance-only", **flags)
    run = run_in(step.measure(plan, step.harness(plan, delay_ms=5)))
    assert run.valid
    assert run.log.seeds() == rounds.load_round(plan.round).seeds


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


def test_the_simulated_queue_is_no_stricter_than_loadgen(step):
    """A busy machine only adds to the delay, so what the simulation rejects is always INVALID."""
    flags = {"scenario": "Server", "execution_mode": "fast", "min_duration": 1.0}
    plan = plan_for("performance-only", model="bert-99", target_qps=90.0, **flags)
    queue = FixedDelay(plan, 0.012)
    assert not queue.keeps_bound(90, seconds=1)
    run = run_in(step.measure(plan, step.harness(plan, delay_ms=12)))
    assert "over the bound of 130 ms" in run.why_invalid()
    assert run.log["result_scheduled_samples_per_sec"] == pytest.approx(
        460 / queue.arrivals(90, seconds=1)[-1], rel=0.01
    )


def test_a_stream_that_runs_out_of_queries_is_tried_again(step):
    """LoadGen logs this as an error. It prepares two queries here, for a run of three seconds."""
    flags = {"execution_mode": "valid", "min_duration": 3.0, "min_query_count": 2}
    plan = plan_for("performance-only", scenario="SingleStream", target_latency=9e6, **flags)
    system = step.harness(plan)
    system.run = partial(first_by_loadgen, [system.run, Formula(rate=1).run])
    assert run_in(step.measure(plan, system)).valid
    assert step.heard("since the target latency was too high") == 1


def first_by_loadgen(runs, test):
    runs.pop(0)(test)


def test_the_search_ends_between_a_valid_and_an_invalid_run_of_loadgen(step):
    """A busy machine lowers the limit, but never raises it above that of the simulated queue."""
    plan = plan_for("trial find-performance", model="bert-99", scenario="Server", min_duration=0.3)
    folder = step.measure(plan, step.harness(plan, delay_ms=1.5))
    found = read_record(folder, "performance")["target"]
    tried = re.findall(r"search at ([\d.]+) queries a second: (\w+)", "\n".join(step.said))
    assert found == max(float(rate) for rate, verdict in tried if verdict == "VALID")
    lowest_invalid = min(float(rate) for rate, verdict in tried if verdict == "INVALID")
    assert found < lowest_invalid <= found * PRECISION
    assert FixedDelay(plan, 0.0015).keeps_bound(found, seconds=0)


def test_broken_images_are_named_before_anything_is_measured(step, tmp_path):
    Image.effect_noise((300, 300), 50).save(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:-2000])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "val_map.txt").write_text("good.jpg 1\ncut.jpg 2\nempty.jpg 3\n")
    plan = plan_for(dataset=str(tmp_path))
    system = step.harness(plan)
    system.workload = replace(system.workload, task="imagenet", dataset=plan.dataset)
    with pytest.raises(MlperfError, match="cannot read 2 of the 3 images") as caught:
        step.measure(plan, system)
    assert [line.partition(":")[0] for line in caught.value.details] == ["cut.jpg", "empty.jpg"]
    assert not list(step.root.rglob(logs.DETAIL))


@pytest.mark.parametrize(("scenario", "key"), [("SingleStream", "ss"), ("MultiStream", "ms")])
def test_a_stream_of_a_brief_submission_is_long_enough_to_have_a_figure(step, scenario, key):
    plan = replace(plan_for("submission short", scenario=scenario), modes=["performance"])
    run = run_in(step.measure(plan, step.harness(plan, batch_size=8)))
    assert run.valid and run.log[f"early_stopping_latency_{key}"] > 0


def test_an_outside_backend_s_own_version_describes_the_system(step, monkeypatch):
    monkeypatch.setattr(RunPlan, "has_outside_runtime", True)
    plan, folder = plan_for("performance-only"), step.root / "r/test_results/box/model/offline"
    metadata = ResultMetadata(description={"framework": "synthetic default"})
    run_scenario(plan, "Offline", step.harness(plan), folder, step, metadata)
    name, version = read_object(folder.parents[1] / DESCRIPTION)["framework"].split()
    assert name == "synthetic" and version != "default"
