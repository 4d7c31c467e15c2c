import pytest

from mlc_mlperf.harness.job import Workload
from mlc_mlperf.harness.system_under_test import with_defaults


@pytest.mark.parametrize(
    ("task", "scenario", "fields", "batch_and_streams"),
    [
        ("imagenet", "Offline", {"threads": 2}, (1, 2)),
        ("squad", "MultiStream", {"threads": 64}, (1, 8)),
        ("squad", "Offline", {"threads": 12}, (1, 6)),
        ("squad", "Offline", {"threads": 2, "batch_size": 4}, (4, 1)),
        ("squad", "Offline", {"threads": 2, "workers": 2}, (1, 1)),
        ("squad", "Server", {"threads": 2}, (8, 1)),
        ("squad", "SingleStream", {"threads": 2, "batch_size": 1}, (1, 1)),
        ("imagenet", "Offline", {"threads": 2, "device": "cuda"}, (128, 1)),
        ("gptj", "Offline", {"threads": 2, "beams": 4}, (4, 1)),
    ],
)
def test_cores_take_a_sample_each_only_where_latency_allows(
    task, scenario, fields, batch_and_streams
):
    workload = with_defaults(Workload(task, "pytorch", **fields), scenario)
    assert (workload.batch_size, workload.streams) == batch_and_streams
    assert workload.threads == fields["threads"]


@pytest.mark.parametrize(("asked", "used"), [(0, 8), (1, 1)])
def test_openvino_is_called_from_one_thread(asked, used):
    workload = with_defaults(
        Workload("imagenet", "openvino", threads=8, batch_size=asked), "Offline"
    )
    assert (workload.batch_size, workload.streams) == (used, 1)
