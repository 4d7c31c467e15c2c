"""`mlc`, with the size and checksums of the model in argv[1] published as GPT-J's."""

import sys
from dataclasses import replace
from pathlib import Path

from mlc.cli.main import main
from mlc_mlperf.benchmarks.assets import Checkpoint
from mlc_mlperf.files import digest
from mlc_mlperf.plugins.benchmark import Benchmark

weights = Path(sys.argv[1], "model.safetensors")
as_published = Benchmark.of


def with_tiny_model(plugin):
    benchmark = as_published(plugin)
    if benchmark.name != "gptj-99":
        return benchmark
    store = replace(benchmark.checkpoints[0].origin, size=weights.stat().st_size)
    checkpoint = Checkpoint(store, {weights.name: digest(weights, "md5")})
    return replace(benchmark, checkpoints=[checkpoint], parameters=store.size // 4)


Benchmark.of = with_tiny_model
sys.exit(main(sys.argv[2:]))
