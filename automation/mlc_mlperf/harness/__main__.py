"""`python -m mlc_mlperf.harness JOB.json` runs one job. `job.py` describes the format."""

from __future__ import annotations

import os
import platform
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from mlc_mlperf.harness import job as jobs
from mlc_mlperf.harness import untimed
from mlc_mlperf.harness.failures import record_failure

if TYPE_CHECKING:
    from mlc_mlperf.harness.dispatch import Abort

# Models are local files, so libraries need neither the network nor progress bars.
QUIET_LIBRARIES = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
# How long PyTorch's idle threads spin before they sleep: enough to bridge the gap between two
# layers. The default is 30 times as long, which starves the working thread on a busy machine.
SPINNING = {"GOMP_SPINCOUNT": "10000"}


def main(job_path: Path) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler cannot interrupt LoadGen
    for name, value in (QUIET_LIBRARIES | SPINNING).items():
        os.environ.setdefault(name, value)
    outcome = jobs.Outcome(versions={"python": platform.python_version()})
    exit_lock = threading.Lock()

    def end(error: BaseException | None = None) -> NoReturn:
        """Write the outcome and exit, from any thread. A LoadGen test cannot be cancelled."""
        with exit_lock:
            try:
                if error:
                    record_failure(error, outcome)
                    print(f"error: {outcome.error}", *outcome.details, sep="\n  ", file=sys.stderr)
                    if outcome.hint:
                        print(f"hint: {outcome.hint}", file=sys.stderr)
                jobs.write_outcome(outcome, job_path)
                sys.stdout.flush()
                os._exit(1 if error else 0)
            except OSError as problem:
                print(f"error: {problem}", file=sys.stderr)
            finally:
                os._exit(1)

    try:
        run_job(jobs.read_job(job_path), outcome, end)
    except Exception as error:
        end(error)
    end()


def run_job(job: jobs.Job, outcome: jobs.Outcome, abort: Abort) -> None:
    """Run a job. Imports are local because its environment may lack what other jobs need."""
    if isinstance(job, jobs.Measure):
        from mlc_mlperf.harness.measure import measure

        measure(job, outcome, abort)
    elif isinstance(job, jobs.Calibrate):
        from mlc_mlperf.harness.calibrate import calibrate

        calibrate(job, outcome, abort)
    elif isinstance(job, jobs.Score):
        outcome.scores = untimed.score(job)
    elif isinstance(job, jobs.CheckImages):
        untimed.check_data(job)
    elif isinstance(job, jobs.Prepare):
        outcome.path = untimed.prepare(job)
    else:
        outcome.path = untimed.convert(job)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        print(f"usage: python -m {jobs.MODULE} JOB.json", file=sys.stderr)
        sys.exit(2)
    main(Path(sys.argv[1]))
