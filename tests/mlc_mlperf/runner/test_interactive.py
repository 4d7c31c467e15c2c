"""Interactive: Server under another key, with its own bounds, folder and target."""

import pytest

from mlc_mlperf import logs
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import layout
from mlc_mlperf.runner.system_under_test import SpeedEstimate
from tests.mlc_mlperf.runner.rigs import Formula, plan_for

LLAMA = {"model": "llama3_1-8b", "scenario": "Interactive"}


def test_in_process_loadgen_runs_server_with_the_interactive_bounds(step):
    plan = plan_for("performance-only", **LLAMA, target_qps=100.0)
    folder = step.measure(plan, step.harness(plan, tokens=6))
    log = logs.read_detail(folder / "performance/run_1" / logs.DETAIL)
    bounds = [log.number(f"requested_server_{name}_latency") / 1e6 for name in ("ttft", "tpot")]
    assert (folder.name, log.scenario, bounds) == ("interactive", "Server", [500, 30])
    assert log.number("effective_target_qps") == 100


def test_its_target_is_searched_for_and_stored_apart_from_servers(step):
    folder = step.measure(plan_for("find-performance", **LLAMA), Formula(limit=40))
    assert [path.name for path in layout.target_file(folder).parent.iterdir()] == [
        "interactive.json"
    ]
    assert step.heard("Interactive target: 3") or step.heard("Interactive target: 40")


def test_a_system_that_only_keeps_servers_bounds_is_told_so(step):
    system = Formula()
    system.estimate = lambda scenario: SpeedEstimate(100, 1, 1, first_token_seconds=0.6)
    with pytest.raises(MlperfError, match="Interactive bound of 500 ms"):
        step.measure(plan_for("find-performance", **LLAMA), system)
    step.measure(plan_for("find-performance", model="llama3_1-8b", scenario="Server"), system)
