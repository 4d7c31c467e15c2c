import json

import pytest

from tests.nvidia_smi import H200, plug_in

CRASH = (
    "CUBLAS_STATUS_NOT_INITIALIZED\n" * 150
    + "Traceback (most recent call last):\nSegmentation fault\n"
)


@pytest.fixture(autouse=True)
def no_daemon(site):
    site.env["DOCKER_HOST"] = f"unix://{site.root}/docker.sock"


def test_a_log_reads_as_one_finding_with_who_holds_the_gpu(site):
    plug_in(site, H200, processes=[{"pid": 77, "used_memory": 143000, "process_name": "train"}])
    (site.cwd / "crash,1.log").write_text("loading\n" + CRASH)
    out = site.mlc("doctor", "crash,1.log").stdout
    assert (out.count("CUBLAS_STATUS"), out.count("hint:")) == (1, 1)
    assert "crash,1.log:2:" in out
    assert "process 77 (train) holds 143000 MiB" in out


def test_a_failed_step_gets_the_same_finding(site):
    site.script(
        "crash", run='cat "$MLC_TMP_CURRENT_SCRIPT_PATH/out"\nkill -SEGV $$', files={"out": CRASH}
    )
    err = site.run("t,crash", code=1).stderr.rpartition("error:")[2]
    assert "SIGSEGV" in err
    assert "cuBLAS or cuDNN could not start" in err
    assert err.count("hint:") == 1


def test_a_status_explains_a_log_that_just_stops(site):
    (site.cwd / "log").write_text("loading\n")
    assert "no known failure" in site.mlc("doctor", "log").stdout
    [finding] = json.loads(site.mlc("doctor", "log", "--status=-9", "-j").stdout)["list"]
    assert finding["id"] == "sigkill"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["absent.log"], 1, "missing"),
        (["."], 1, "folder"),
        (["a", "b"], 2, "one log"),
        (["a", "--status=bad"], 2, "not an exit status"),
    ],
)
def test_bad_requests(site, words, code, said):
    assert said in site.mlc("doctor", *words, code=code).stderr


def test_a_machine_without_docker_is_healthy(site):
    plug_in(site, H200, H200)
    checks = {row["name"]: row for row in json.loads(site.mlc("doctor", "-j").stdout)["list"]}
    assert checks["gpu"]["fact"].startswith("2 x NVIDIA H200")
    assert checks["docker"]["status"] == "note"


def test_a_problem_fails_the_check(site):
    plug_in(site, fails="Failed to initialize NVML: Driver/library version mismatch")
    assert "reboot" in site.mlc("doctor", code=1).stdout
