"""Turns an exception into the error and the hint of a job's outcome."""

from __future__ import annotations

import re
import traceback

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import as_plugin_error
from mlc_mlperf.harness.job import Outcome

_OUT_OF_GPU_MEMORY = re.compile(
    r"\b[A-Z]{3,4}( backend| error:| failure \d+:)? out of memory|_STATUS_ALLOC_FAILED"
    r"|BFCArena.*Failed to allocate memory|OOM when allocating.*GPU",
    re.DOTALL,
)
_MISSING_MODULE = re.compile(r"No module named '(\w+)")
_PACKAGES = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "mlperf_loadgen": "mlcommons-loadgen",
    "rouge_score": "rouge-score",
}


def record_failure(error: BaseException, outcome: Outcome) -> None:
    text = "\n".join([str(error), *getattr(error, "details", [])])
    outcome.out_of_gpu_memory = bool(_OUT_OF_GPU_MEMORY.search(text))
    if not isinstance(error, MlperfError) and (blamed := as_plugin_error(error)):
        traceback.print_exception(error)
        error = blamed
    if isinstance(error, MlperfError):
        outcome.error, outcome.hint, outcome.details = str(error), error.hint, error.details
    elif missing := _MISSING_MODULE.search(text):
        package = _PACKAGES.get(missing[1], missing[1])
        outcome.error = f"the benchmark's Python lacks the package `{package}`"
        outcome.hint = "install it there, or leave `--python` out to have an environment made"
    else:
        traceback.print_exception(error)
        first_line = text.strip().partition("\n")[0]
        outcome.error = f"the harness failed with {type(error).__name__}: {first_line}"
    if outcome.out_of_gpu_memory:
        outcome.error = f"the GPU ran out of memory at batch size {outcome.batch_size}"
        outcome.hint = "lower `--batch_size`, or use `--precision=float16`"
