import json
import subprocess
import sys

import pytest

from mlc_mlperf import stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness import job as jobs
from mlc_mlperf.harness.failures import record_failure


def test_a_job_survives_its_file_and_clears_an_old_outcome(tmp_path):
    path = tmp_path / "job.json"
    job = jobs.Score(jobs.Workload("squad", "tf", "módel.pb", options={"a": 1}), "log", "txt")
    jobs.write_outcome(jobs.Outcome(error="old"), path)
    jobs.write_job(job, path)
    assert (jobs.read_job(path), jobs.read_outcome(path)) == (job, None)

    path.write_text(json.dumps({"format": stored.FORMAT + 1}))
    with pytest.raises(MlperfError, match="newer mlcrun"):
        jobs.read_job(path)


@pytest.mark.parametrize("line", ["", "Loading", "@mlc {", "@mlc 3", '@mlc {"other": 1}'])
def test_other_output_is_no_event(line):
    assert jobs.parse_event(line) is None


def test_what_scripts_import_needs_only_the_standard_library():
    modules = "mlc_mlperf.harness.job, mlc_mlperf.tasks.datasets, mlc_mlperf.trial_data.images"
    program = f"import sys, {modules}; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("error", "message", "hinted"),
    [
        (ModuleNotFoundError("No module named 'cv2'"), "`opencv-python-headless`", True),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "at batch size 32", True),
        (MlperfError("no", details=["BFCArena: Failed to allocate memory"]), "size 32", True),
        (RuntimeError("CUBLAS_STATUS_NOT_INITIALIZED\nmore"), "RuntimeError: CUBLAS", False),
    ],
)
def test_a_failure_has_a_hint_only_when_its_cause_is_known(error, message, hinted):
    outcome = jobs.Outcome(batch_size=32)
    record_failure(error, outcome)
    assert message in outcome.error
    assert bool(outcome.hint) == hinted


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"kind": "measure"}, "`kind` in .* one of Measure"),
        ({"scenario": "offline"}, "`scenario` in .* one of Offline"),
        ({"mode": ["accuracy"]}, "`mode` in .* one of performance"),
        ({"workload": {"task": "bert", "framework": "tf"}}, "`task` in .* one of gptj"),
        ({"workload": "synthetic"}, "keys of a `Measure` job"),
        ({"output": "logs"}, "keys of a `Measure` job"),
    ],
)
def test_a_slip_in_a_written_job_is_named(tmp_path, slip, said):
    path, workload = tmp_path / "job.json", jobs.Workload("synthetic", "synthetic")
    jobs.write_job(jobs.Measure(workload, "Offline", "accuracy", "bert", "user.conf", "logs"), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | slip))
    with pytest.raises(MlperfError, match=said):
        jobs.read_job(path)
