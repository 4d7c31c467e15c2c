import json
import os
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from mlc_mlperf import logs
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner.compliance import token_checks
from mlc_mlperf.runner.performance import PerformanceLog
from tests.mlc_mlperf.runner.rigs import Formula, plan_for

AUDITED = {"compliance": True, "execution_mode": "valid"}


def faults_of(step, system, **flags):
    try:
        step.measure(plan_for(**AUDITED, **flags), system)
    except MlperfError as error:
        return " ".join(error.details)
    return ""


@pytest.mark.parametrize("scenario", ["Offline", "SingleStream"])
@pytest.mark.parametrize(
    ("rate", "failing"), [(105, []), (85, ["TEST01"]), (115, ["TEST01", "TEST04"])]
)
def test_speed_tolerances(step, scenario, rate, failing):
    system = Formula()
    system.audited_rate = rate
    faults = faults_of(step, system, scenario=scenario)
    assert [test for test in ("TEST01", "TEST04") if test in faults] == failing


def test_server_audits_run_a_little_below_the_target(step):
    system = Formula()
    assert not faults_of(step, system, scenario="Server", target_qps=50.0)
    assert [test.target for test in system.tests[-2:]] == [48, 48.5]


@pytest.mark.parametrize(("score", "passes"), [(None, False), (74.5, True), (70, False)])
def test_responses_that_differ_pass_only_if_they_score_alike(step, score, passes):
    class Varying(Formula):
        def score(self, log, text):
            assert len(json.loads(log.read_text())) == 4
            text.write_text(f"accuracy={75 if 'baseline' in text.name else score}%\n")
            return score is not None

    system = Varying()
    system.answer = lambda test, index: "01" if test.name == "TEST01" and index == 2 else "00"
    assert ("1 of 4 responses differ" not in faults_of(step, system)) is passes


def test_only_a_failed_test_is_repeated(step):
    system = Formula()
    system.audited_rate = 85
    assert faults_of(step, system)
    again = Formula()
    assert not faults_of(step, again)
    assert again.names == ["TEST01"]


@pytest.mark.parametrize(
    ("first", "answer", "count", "failing"),
    [
        (5, [5, 6, 2], 3, []),
        (7, [5, 6, 2], 3, ["First token"]),
        (5, [5, 2, 2], 3, ["EOS"]),
        (5, [5, 6, 2], 4, ["Sample length"]),
    ],
)
def test_token_checks(tmp_path, first, answer, count, failing):
    entry = {
        "data": struct.pack("<3i", *answer).hex(),
        "token_data": struct.pack("<i", first).hex(),
        "token_count": count,
    }
    (tmp_path / "log").write_text(f"[\n{json.dumps(entry)}\n]\n")
    checks = token_checks(tmp_path / "log", "Server", frozenset({2}))
    assert [name for name, passed in checks.items() if not passed] == failing


def audit(step, tests, model="resnet50", variations="", scenario="Offline", count=70, **options):
    """Real LoadGen on a system whose time goes in waiting, and so hardly varies."""
    flags = {"target_qps": 50.0} if scenario == "Server" else {}
    plan = plan_for(variations, model=model, scenario=scenario, test_query_count=count, **flags)
    plan = replace(plan, compliance=tests)
    return step.measure(plan, step.harness(plan, batch_size=8, samples=count, **options))


def test_test04_catches_a_system_that_caches_answers(step):
    """The real run sleeps for 3 s and the audited one not at all, so no busy machine evens them."""
    options = {"sample_delay_ms": 125, "cache_answers": 1}
    folder = audit(step, ["TEST04"], variations="performance-only", count=32, **options)
    assert "as if it were cached" in (folder / "TEST04/verify_performance.txt").read_text()


def test_test04_repeats_a_sample_that_is_loaded(step):
    plan = replace(plan_for("performance-only"), compliance=["TEST04"])
    folder = step.measure(plan, step.harness(plan, samples=2))
    log = PerformanceLog.read(folder / "TEST04/performance/run_1").log
    assert (log["effective_performance_issue_same_index"], log.errors) == (1, [])


def test_test05_runs_with_other_seeds(step):
    folder = audit(step, ["TEST05"], variations="performance-only", count=4)
    runs = [PerformanceLog.read(folder / test / "performance/run_1") for test in (".", "TEST05")]
    real, audited = (set(run.log.seeds().values()) for run in runs)
    assert len(real | audited) == 6


def test_test01_compares_real_responses(step):
    folder = audit(step, ["TEST01"])
    assert "compared = 70\nresponses that differ = 0\nTEST PASS" in (
        (folder / "TEST01/verify_accuracy.txt").read_text()
    )


@pytest.fixture
def verify(tmp_path):
    """Runs MLCommons' own verification, and returns the folder of its verdicts."""
    if not (repo := os.environ.get("MLC_TEST_INFERENCE_REPO")):
        pytest.skip("set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference")

    def run(test, *args):
        script = Path(repo, "compliance", test, "run_verification.py")
        command = [sys.executable, "-B", script, "-o", tmp_path / "theirs", *args]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "theirs" / test

    return run


@pytest.mark.outside
@pytest.mark.parametrize("scenario", ["Offline", "SingleStream"])
@pytest.mark.parametrize("caches", [0, 1])
def test_mlcommons_verification_agrees_on_test01_and_test04(step, verify, scenario, caches):
    tests = ["TEST04"] if caches else ["TEST01", "TEST04"]
    folder = audit(
        step, tests, scenario=scenario, count=200, sample_delay_ms=30, cache_answers=caches
    )
    for test in tests:
        theirs = verify(test, "-r", folder, "-c", folder / test / "performance/run_1")
        verdicts = list(theirs.glob("verify_*.txt"))
        assert verdicts
        for path in (*verdicts, *(folder / test).glob("verify_*.txt")):
            assert ("TEST FAIL" if caches else "TEST PASS") in path.read_text(), path


@pytest.mark.outside
@pytest.mark.parametrize("scenario", ["Offline", "Server"])
def test_mlcommons_verification_agrees_on_test06(step, verify, scenario):
    folder = audit(step, ["TEST06"], "llama3_1-8b", "performance-only", scenario, tokens=6)
    theirs = verify("TEST06", "-c", folder / "TEST06/accuracy", "-s", scenario)
    ours = (folder / "TEST06/verify_accuracy.txt").read_text()
    assert ours == (theirs / "verify_accuracy.txt").read_text()
    assert "TEST06 verification complete" in ours
    assert len(json.loads((folder / "TEST06/accuracy" / logs.ACCURACY).read_text())) >= 70
