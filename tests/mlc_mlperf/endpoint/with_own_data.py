"""`mlc`, with the checksum of the file in argv[1] published as that of Llama 3.1 8B's data set."""

import sys
from dataclasses import replace
from pathlib import Path

from mlc.cli.main import main
from mlc_mlperf.files import digest
from mlc_mlperf.plugins.benchmark import Benchmark

data = Path(sys.argv[1])
as_published = Benchmark.of


def with_own_data(plugin):
    benchmark = as_published(plugin)
    if benchmark.name != "llama3_1-8b":
        return benchmark
    dataset = replace(benchmark.dataset, checksums={data.name: digest(data, "md5")})
    return replace(benchmark, dataset=dataset)


Benchmark.of = with_own_data
sys.exit(main(sys.argv[2:]))
