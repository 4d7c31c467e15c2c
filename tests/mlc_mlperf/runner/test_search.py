from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.runner.search import PRECISION, highest_valid_rate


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
