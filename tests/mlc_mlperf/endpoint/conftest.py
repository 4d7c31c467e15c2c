from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.mlc_mlperf.endpoint.servers import running, workload_for, write_tokenizer
from tests.mlc_mlperf.harness.bench import Bench


@pytest.fixture(scope="session")
def tokenizer_file(tmp_path_factory):
    return write_tokenizer(tmp_path_factory.mktemp("model"))


@pytest.fixture
def serve(tokenizer_file):
    """Starts a scripted server that has the same tokenizer as the harness."""
    with ExitStack() as stack:
        yield lambda **script: stack.enter_context(
            running(**{"tokenizer": tokenizer_file} | script)
        )


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def measure(bench, tokenizer_file):
    """Runs one LoadGen test of the servers. `options` are the backend's."""

    def run(*servers, scenario="Offline", mode="performance", conf=None, fails=False, **options):
        beams = options.pop("beams", 1)
        workload = replace(workload_for(servers, tokenizer_file.parent, **options), beams=beams)
        return bench.measure(workload, scenario, mode, conf, fails=fails)

    return run
