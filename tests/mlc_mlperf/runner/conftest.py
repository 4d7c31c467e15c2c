import pytest

from tests.mlc_mlperf.runner.rigs import Step


@pytest.fixture
def step(tmp_path):
    return Step(tmp_path)
