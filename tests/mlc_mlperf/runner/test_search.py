import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.runner.rate_search import PRECISION, highest_valid_rate
from tests.mlc_mlperf.runner.rigs import FixedDelay, plan_for, read_conf


@given(capacity=st.floats(0.01, 1e6), share=st.floats(0.05, 5))
def test_it_ends_just_below_the_limit_however_wrong_the_estimate(capacity, share):
    limit, tried = capacity * share, []

    def is_valid(rate):
        tried.append(rate)
        return rate <= limit

    assert limit / PRECISION <= highest_valid_rate(is_valid, capacity) <= limit
    assert len(tried) <= 13


def test_it_gives_up_when_a_light_load_is_invalid():
    assert highest_valid_rate(lambda rate: False, 100) is None


@pytest.mark.parametrize(
    ("model", "delay"), [("bert-99", 0.012), ("bert-99", 0.05), ("resnet50", 0.004)]
)
def test_a_valid_run_ends_at_the_known_limit_of_a_system_with_a_fixed_delay(step, model, delay):
    flags = {"scenario": "Server", "execution_mode": "valid", "min_duration": 1.0}
    plan = plan_for("performance-only", model=model, **flags)
    system = FixedDelay(plan, delay)
    folder = step.measure(plan, system)
    found = read_conf(folder / "performance/run_1/user.conf")["target_qps"]
    assert system.keeps_bound(found, seconds=1)
    assert not system.keeps_bound(found * PRECISION, seconds=1)
    assert system.names.count("performance") == 1
