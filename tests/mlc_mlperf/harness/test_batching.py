import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.harness.batching import Backlog, CostModel, size_within_latency


def drain(backlog):
    return list(iter(lambda: backlog.take(wait=False), None))


def costs(fixed, per_unit):
    model = CostModel()
    for work in (1, 2, 4, 400):
        model.observe(work, fixed + per_unit * work)
    return model


@given(st.lists(st.integers(1, 384), min_size=1), st.integers(1, 9), st.integers(1, 4))
def test_a_query_is_served_once_longest_first_with_little_padding(lengths, batch_size, workers):
    backlog = Backlog(batch_size, workers, padding=0.1)
    backlog.lengths = dict(enumerate(lengths))
    backlog.put([index + 1000 for index in backlog.lengths], list(backlog.lengths))
    served = []
    for ids, indices in drain(backlog):
        assert ids == [index + 1000 for index in indices]
        assert 1 <= len(ids) <= batch_size
        real = [lengths[index] for index in indices]
        assert sum(real) >= 0.8999 * max(real) * len(real)
        served += indices
    assert sorted(served) == list(range(len(lengths)))
    assert [lengths[index] for index in served] == sorted(lengths, reverse=True)


@pytest.mark.parametrize(("workers", "sizes"), [(1, [8]), (2, [4, 4]), (3, [3, 3, 2])])
def test_a_small_query_is_shared_among_the_workers(workers, sizes):
    backlog = Backlog(64, workers)
    backlog.put(list(range(8)), list(range(8)))
    assert [len(ids) for ids, _ in drain(backlog)] == sizes


def test_a_server_keeps_the_order_of_arrival_and_learns_its_batch_size():
    backlog = Backlog(64, 1, latency_bound=0.1)
    for number in range(21):
        backlog.put([number], [number])
    assert backlog.take(wait=False) == ([0], [0])  # nothing is known of the model yet
    backlog.observe([0], 0.015)
    backlog.observe([0, 0], 0.019)
    assert [ids for ids, _ in drain(backlog)] == [[*range(1, 10)], [*range(10, 19)], [19, 20]]


@pytest.mark.parametrize(
    ("lengths", "model", "size"),
    [
        ([1] * 50, costs(0.08, 0), 50),  # over half the bound, but company costs nothing
        ([1] * 50, costs(0, 0.2), 1),  # too slow even alone
        ([1] * 50, costs(0.001, 0.01), 4),
        ([10, 10, 300, 10], costs(0.001, 0.00001), 2),  # the long one would pad the others
    ],
)
def test_a_server_batch_fits_half_the_bound(lengths, model, size):
    assert size_within_latency(lengths, model, bound=0.1) == size
