"""`mlc`, with the size and checksums of the model in argv[1] published as GPT-J's."""

import sys
from dataclasses import replace
from pathlib import Path

from mlc.cli.main import main
from mlc_mlperf.benchmarks import BENCHMARKS, assets
from mlc_mlperf.files import digest

weights = Path(sys.argv[1], "model.safetensors")
store = replace(assets.GPTJ.origin, size=weights.stat().st_size)
checkpoint = assets.Checkpoint(store, {weights.name: digest(weights, "md5")})
BENCHMARKS["gptj-99"] = replace(
    BENCHMARKS["gptj-99"], checkpoints={"pytorch": checkpoint}, parameters=store.size // 4
)
sys.exit(main(sys.argv[2:]))
