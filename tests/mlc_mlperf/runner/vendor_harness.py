"""A vendor's harness, which shares no code with mlcrun's. `--slip` makes it misbehave."""

import ctypes
import os
import sys
import time
from pathlib import Path

import mlperf_loadgen as loadgen

scenario, mode, user_conf, key, *options = sys.argv[1:]
with open(os.environ["TRACE"], "a") as trace:
    print(os.environ["VENDOR_TEST"], *options, file=trace)
if "--slip=crash" in options or os.environ.get("CRASH_IN") == os.environ["VENDOR_TEST"]:
    sys.exit("the card fell off the bus")
if "--slip=silence" in options:
    sys.exit(0)
if "--slip=audit" in options:
    Path("audit.config").unlink(missing_ok=True)


def answer(samples):
    # Only the target 1 can be too low. A machine that was busy while another was measured must not
    # make that one too low as well.
    least = settings.min_duration_ms / 1000 if timed and settings.offline_expected_qps > 1 else 0
    time.sleep(max(least, 0.002 * len(samples)))
    values = [ctypes.c_float(sample.index) for sample in samples]
    pairs = zip(samples, values, strict=True)
    loadgen.QuerySamplesComplete(
        [loadgen.QuerySampleResponse(s.id, ctypes.addressof(value), 4) for s, value in pairs]
    )


settings = loadgen.TestSettings()
settings.scenario = getattr(loadgen.TestScenario, scenario)
timed = mode == "performance" or "--slip=mode" in options
settings.mode = loadgen.TestMode.PerformanceOnly if timed else loadgen.TestMode.AccuracyOnly
settings.FromConfig(user_conf, key, scenario)
if "--slip=rate" in options:
    settings.offline_expected_qps = 250
settings.performance_sample_count_override = 8
if "--slip=mode" in options:
    settings.min_duration_ms, settings.min_query_count = 0, 8
system = loadgen.ConstructSUT(answer, lambda: None)
library = loadgen.ConstructQSL(8, 8, lambda _: None, lambda _: None)
loadgen.StartTest(system, library, settings)
loadgen.DestroyQSL(library)
loadgen.DestroySUT(system)
if not timed and "--slip=score" not in options:
    Path("accuracy.txt").write_text(os.environ.get("SCORE", "accuracy=73.000%, good=73, total=100"))
