import tarfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mlc.errors import Error
from mlc.home import Home
from mlc.run.diagnosis import causes as diagnosis
from mlc.run.diagnosis.causes import describe_status, diagnose
from mlc.run.diagnosis.evidence import LOOKS
from mlc.run.diagnosis.rules import load_rules, shipped_rules, user_rules_path

# Model-written, after the wording of the tools that print them.
LINES = {
    "gpu-memory": "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
    "kv-cache": "ValueError: No available memory for the cache blocks.",
    "cublas-start": "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED in cublasCreate",
    "old-driver": "CUDA driver version is insufficient for CUDA runtime version",
    "driver-half-upgraded": "Failed to initialize NVML: Driver/library version mismatch",
    "cpu-fallback": "[W:onnxruntime:Default, state.cc:965] Failed to create CUDAExecutionProvider.",
    "no-gpu": "ImportError: libcuda.so.1: cannot open shared object file: No such file",
    "gpu-architecture": "nvcc fatal   : Unsupported gpu architecture 'compute_100'",
    "cuda-library": "ImportError: libcudnn.so.8: cannot open shared object file: No such file",
    "stale-engine": "[TRT] [E] The engine plan file is not compatible with this TensorRT",
    "unknown-system": "Detected system did not match any known systems. Exiting.",
    "nccl": "DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1970, system error",
    "gpu-fault": "CUDA error: uncorrectable ECC error encountered",
    "compiler-killed": "c++: fatal error: Killed signal terminated program cc1plus",
    "host-memory": "  what():  std::bad_alloc",
    "oom-kill": "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch",
    "time-limit": "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***",
    "disk-full": "OSError: [Errno 28] No space left on device",
    "limits": "OSError: [Errno 24] Too many open files",
    "missing-tool": "run.sh: line 3: rclone: command not found",
    "no-root": "sudo: a password is required",
    "old-system-library": "libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by x.so)",
    "wrong-bytes": "md5sum: WARNING: 1 computed checksum did NOT match",
    "web-page": "_pickle.UnpicklingError: invalid load key, '<'.",
    "lfs-pointer": "_pickle.UnpicklingError: invalid load key, 'v'.",
    "gated-refused": "huggingface_hub.errors.GatedRepoError: 403 Client Error. (Request ID: 1)",
    "gated-anonymous": "huggingface_hub.errors.GatedRepoError: 401 Client Error. (Request ID: 1)",
    "throttled": "HTTP request sent, awaiting response... 429 Too Many Requests",
    "dead-link": "HTTP request sent, awaiting response... 404 Not Found",
    "tls": "ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] self-signed certificate",
    "network": "fatal: unable to access the remote: Could not resolve host: example.org",
    "partial-dataset": "INFO:imagenet:reduced image list, 49500 images not found",
    "docker-socket": "permission denied while trying to connect to unix:///var/run/docker.sock",
    "docker-down": "Cannot connect to the Docker daemon at unix:///var/run/docker.sock.",
    "nvidia-runtime": 'could not select device driver "" with capabilities: [[gpu]].',
    "wrong-image": "exec /bin/bash: exec format error",
    "no-terminal": "the input device is not a TTY",
    "permission": "mkdir: cannot create directory '/results/x': Permission denied",
    "pep-668": "error: externally-managed-environment",
    "no-venv": "The virtual environment was not created because ensurepip is not available.",
    "no-wheel": "ERROR: No matching distribution found for tensorflow==2.9",
    "pins-conflict": "ERROR: ResolutionImpossible: for help visit the manual",
    "binary-mismatch": "ValueError: numpy.dtype size changed, may indicate binary incompatibility.",
    "missing-loadgen": "ModuleNotFoundError: No module named 'mlperf_loadgen'",
    "missing-module": "ModuleNotFoundError: No module named 'imp'",
    "too-short": "  Min duration satisfied : NO",
    "too-few-queries": "  Min queries satisfied : NO",
    "too-slow": "  Performance constraints satisfied : NO",
    "early-stopping": "  Early stopping satisfied: NO",
    "audit-config": '"warning_generic_message", "value": "Found Audit Config file (audit.config)."',
    "modified-loadgen": '"value": "Loadgen built with uncommitted changes!"',
    "no-result": "FileNotFoundError: [Errno 2] No such file or directory: 'mlperf_log_summary.txt'",
    "test-run-submitted": "[ERROR] run_1/mlperf_log_detail.txt Test duration less than 600s",
    "accuracy-rejected": "[ERROR] results/bert-99/Offline accuracy not valid",
    "accuracy-log-whole": "[ERROR] accuracy/mlperf_log_accuracy.json is not truncated",
    "incomplete-submission": "[ERROR] no compliance dir for closed/x/results/y/resnet/Offline",
    "invalid-run": "Result is : INVALID",
    "sigkill": "run.sh: line 9:  4242 Killed                  python main.py",
    "sigabrt": "Aborted (core dumped)",
    "sigsegv": "Fatal Python error: Segmentation fault",
    "sigill": "Illegal instruction (core dumped)",
    "sigbus": "Bus error (core dumped)",
    "sigterm": "make: *** [Makefile:37: run] Error 143",
    "sigint": "Portable CM script failed (name = benchmark-program, return code = 33280)",
}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "local").mkdir()
    return Home(str(tmp_path))


@pytest.fixture
def find(tmp_path, home):
    def look(*lines, status=None):
        (tmp_path / "log").write_text("\n".join(lines), errors="surrogateescape", newline="")
        return diagnose(str(tmp_path / "log"), status, home)

    return look


def test_every_rule_has_a_sample():
    assert set(LINES) == {rule.id for rule in shipped_rules()}


@pytest.mark.parametrize("rule", LINES)
def test_each_failure_is_recognised_in_any_case(find, rule):
    for line in (LINES[rule], LINES[rule].upper()):
        finding = find("starting", line, "done")
        assert (finding.id, finding.line, finding.line_number) == (rule, line.strip(), 2)


def test_the_first_cause_beats_its_fallout(find):
    cublas = [f"[TRT] [E] CUBLAS_STATUS_NOT_INITIALIZED ({n})" for n in range(150)]
    fallout = ["Traceback (most recent call last):", LINES["missing-module"], LINES["sigsegv"]]
    finding = find("loading", *cublas, *fallout, status=-11)
    assert (finding.id, finding.line) == ("cublas-start", cublas[0])


def test_an_abort_gives_way_to_the_exception_behind_it(find):
    lines = ("terminate called after throwing an instance of 'x'", LINES["host-memory"], "Aborted")
    assert find(*lines, status=134).id == "host-memory"
    assert find(lines[0], lines[2], status=134).line == lines[0]


def test_a_kill_is_the_cause_of_what_is_missing_after_it(find):
    assert find(LINES["sigkill"], LINES["no-result"], status=1).id == "sigkill"


def test_an_invalid_run_is_explained_by_what_it_missed(find):
    assert (
        find(LINES["invalid-run"], "  Min duration satisfied : Yes", LINES["too-few-queries"]).id
        == "too-few-queries"
    )


def test_a_warning_is_never_the_cause(find):
    warning = "10:00: W tensorflow/dso_loader.cc:64] libcuda.so.1: cannot open shared object file"
    assert find(warning, LINES["disk-full"]).id == "disk-full"
    assert find(warning, status=-9).id == "sigkill"
    assert find(warning, status=1) is None


WORK = "loading the model"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["I loader: opened libcuda.so.1", LINES["cublas-start"]], "cublas-start"),
        ([LINES["permission"], LINES["gpu-memory"]], "gpu-memory"),
        ([LINES["missing-tool"], WORK, LINES["missing-module"]], "missing-module"),
        ([LINES["missing-tool"], WORK, "Traceback:", "  File x", "KeyError: 'a'"], None),
        ([LINES["missing-tool"], *[WORK] * 8], None),
        ([LINES["missing-tool"], "CM error: script failed", *["advice"] * 12], "missing-tool"),
        (["  traceback : Signal 9 (SIGKILL) received by PID 3"], "sigkill"),
        ([LINES["missing-module"], "Successfully installed imp-1", "make: Error 2"], None),
        ([LINES["network"], WORK, "CalledProcessError: git returned exit status 1"], "network"),
        ([LINES["network"], *['12.3   File "a.py", line 1', "12.3     go()"] * 20], "network"),
        ([LINES["partial-dataset"], "INFO:main:starting TestScenario.Offline"], None),
        ([LINES["gpu-memory"], "retrying with 4", WORK, LINES["disk-full"]], "disk-full"),
        ([LINES["gpu-memory"], *[WORK] * 9, "No errors encountered during test."], None),
        ([LINES["too-slow"], *[WORK] * 60, "No errors encountered during test."], "too-slow"),
        ([LINES["too-slow"], WORK, "Result is : VALID"], None),
        ([LINES["too-slow"], WORK, LINES["sigkill"]], "sigkill"),
        ([LINES["too-slow"], WORK, "KeyError: 'a'"], None),
    ],
)
def test_an_error_that_the_program_got_past_is_no_cause(find, lines, cause):
    finding = find(*lines, status=1)
    assert (finding and finding.id) == cause


def test_the_logs_of_published_valid_runs_have_no_cause(shared, tmp_path, home):
    with tarfile.open(shared / "mlperf/results/round-6.1.tar.xz") as tar:
        logs = (m for m in tar if m.isfile() and m.name.endswith(("detail.txt", "summary.txt")))
        texts = [tar.extractfile(member).read() for member in logs]
    valid = [text for text in texts if b"INVALID" not in text]
    assert any(b"Found Audit Config file" in text for text in valid)
    for text in valid:
        (tmp_path / "log").write_bytes(text)
        assert diagnose(str(tmp_path / "log"), None, home) is None


def test_an_error_quotes_no_event_line(site):
    customize = """
        def run(step):
            events = 'yes "@mlc {note: CUDA out of memory}" | head -3000'
            step.run(["sh", "-c", f"{events}; echo last words; {events} | head -9; exit 3"])
    """
    site.script("talks", customize=customize, sealed=True)
    said = site.run("t,talks", code=1).stderr
    assert "| last words" in said
    assert "CUDA" not in said


def test_an_unreachable_index_is_not_taken_for_a_missing_wheel(find):
    retry = "WARNING: Retrying after connection broken: Temporary failure in name resolution"
    assert find(retry, LINES["no-wheel"]).id == "network"


@pytest.mark.parametrize(
    "line",
    [
        "ConnectionError: ('Connection aborted.', RemoteDisconnected())",
        "a skilled worker was killed in the second act",
        "\tlibcuda.so.1 => /usr/lib/libcuda.so.1 (0x00007f)",
        "Results=4, NoResults=0",
        "error: pathspec 'x' did not match any file(s) known to git",
        "max locked memory           (kbytes, -l) 8192",
        "make: *** [all] Error 2",
        "I dso_loader.cc:44] Successfully opened dynamic library libcuda.so.1",
        "E cuda_driver.cc:328] failed call to cuInit: no CUDA-capable device is detected",
        "Volatile uncorrectable ECC errors: 0",
        "    except ModuleNotFoundError:",
        "+ docker run --oom-kill-disable image",
        "libgomp.so.1: cannot allocate memory in static TLS block",
        "some weights were newly initialized because the shapes did not match",
        'INFO: 127.0.0.1:4 - "GET /metrics HTTP/1.1" 404 Not Found',
        "installed a handler for SIGSEGV",
        "pcieport 0000:00:1c.0: PCIe Bus Error: severity=Corrected",
        "make: [clean] Error 127 (ignored)",
    ],
)
def test_innocent_lines_are_no_finding(find, line):
    assert find(line, status=1) is None


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("SIGKILL", (-9, 137, 35072)),
        ("SIGABRT", (-6, 134, 34304)),
        ("SIGSEGV", (-11, 139, 35584)),
        ("SIGILL", (-4, 132, 33792)),
        ("SIGTERM", (-15, 143)),
    ],
)
def test_a_signal_is_named_however_its_status_arrives(find, home, name, statuses):
    for status in statuses:
        assert name in describe_status(status)
        assert name in find("no clue", status=status).cause
        assert name in diagnose("no-such-log", status, home).cause


def test_plain_statuses(find):
    assert (describe_status(3), describe_status(255)) == ("exit status 3", "exit status 255")
    assert find("", status=32512).id == "missing-tool"
    assert find("a worker died with <Signals.SIGABRT: 6>").id == "sigabrt"
    assert find("a worker died with <Signals.SIGABRT: 6>", status=-9).id == "sigkill"


def test_an_empty_summary_is_a_failure(tmp_path, home):
    (tmp_path / "mlperf_log_summary.txt").touch()
    assert diagnose(str(tmp_path / "mlperf_log_summary.txt"), None, home).id == "no-result"


def test_the_shown_line_is_short_and_free_of_terminal_codes(find):
    noisy = "\udcff 1%\r 2%\r\x1b[31m" + "x" * 5000 + " No space left on device\x1b[0m" + "y" * 5000
    line = find(noisy).line
    assert "No space left on device" in line
    assert len(line) < 310
    assert "\x1b" not in line


def test_a_large_log_is_streamed(tmp_path, home, monkeypatch):
    monkeypatch.setattr(diagnosis, "BLOCK_BYTES", 1 << 14)
    log = tmp_path / "log"
    log.write_text("sample 123 took 4.5 ms\n" * 200_000 + LINES["nccl"])
    load_rules(home)
    tracemalloc.start()
    finding = diagnose(str(log), None, home)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (finding.id, finding.line_number) == ("nccl", 200_001)
    assert peak < log.stat().st_size / 10


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12)))
def test_noise_moves_a_finding_but_never_changes_it(find, monkeypatch, noise):
    monkeypatch.setattr(diagnosis, "BLOCK_BYTES", 64)
    finding = find(*noise, LINES["disk-full"], *noise)
    assert (finding.line, finding.line_number) == (LINES["disk-full"], len(noise) + 1)


@pytest.mark.parametrize("look", LOOKS)
def test_each_look_at_the_machine_gives_lines(home, look):
    facts = LOOKS[look](home)
    assert all(fact and "\n" not in fact for fact in facts)
    assert facts or look in ("gpu_memory", "gpu_versions", "cuda_libraries")


def test_a_users_rules_add_and_replace(find, home):
    text = """\ufeffrules:
      - {match: Licence server down, cause: no licence, hint: call the help desk}
      - {id: disk-full, match: [No space left], cause: scratch is full, hint: use /big}
      - {status: 42, cause: the answer, hint: ask again}
    """
    Path(user_rules_path(home)).write_text(text, newline="\r\n")
    assert find("LICENCE SERVER DOWN").hint == "call the help desk"
    assert find(LINES["disk-full"]).cause == "scratch is full"
    assert find("", status=42).cause == "the answer"
    assert find(LINES["nccl"]).id == "nccl"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("- a", "no list named `rules`"),
        ("{format: 2, rules: []}", "format 2"),
        ("rules: [{match: x, cause: y}]", "rule 1 is incomplete"),
        ("rules: [{mach: x, cause: y, hint: z}]", "unknown key `mach`"),
        ("rules: [{match: [404], cause: y, hint: z}]", "not a piece of text"),
        ("rules: [{match: x, pattern: '(', cause: y, hint: z}]", "no regular expression"),
        ("rules: [{match: x, look: sky, cause: y, hint: z}]", "unknown look"),
    ],
)
def test_a_mistake_in_them_is_named_and_hides_no_failure(find, home, text, complaint):
    Path(user_rules_path(home)).write_text(text)
    with pytest.raises(Error, match=complaint):
        load_rules(home)
    finding = find(LINES["nccl"])
    assert finding.id == "nccl"
    assert complaint in finding.details(home)[-1]


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("sigkill", "make: *** [Makefile:45: run_harness] Killed"),
        ("sigkill", "srun: error: n1: task 0: Killed"),
        ("sigabrt", "make[1]: *** [Makefile:37: generate_engines] Aborted (core dumped)"),
        ("sigabrt", "srun: error: n1: task 3: Aborted (core dumped)"),
        (
            "gpu-memory",
            "[TRT] [E] 2: [buffer.cpp::resize::145] Error Code 2: OutOfMemory (no more)",
        ),
        ("gpu-memory", "OOM when allocating tensor with shape[8] on /job:localhost/device:GPU:0"),
    ],
)
def test_the_wording_of_other_tools(find, rule, line):
    assert find(line, status=2).id == rule


def test_only_a_steps_last_process_explains_its_failure(site):
    customize = """
        def run(step):
            step.run(["sh", "-c", "echo CUDA out of memory; exit 1"], check=False)
            step.run(["sh", "-c", "echo $0; exit 1", step.inputs["say"]])
    """
    site.script("two", customize=customize, sealed=True, inputs={"say": {}})
    assert "line 4: Disk quota" in site.run("t,two", "--say=Disk quota exceeded", code=1).stderr
    assert "cause:" not in site.run("t,two", "--say=something new", code=1).stderr


def test_commands_in_other_logs_hide_no_cause(find):
    assert find(LINES["missing-module"], "$ pip install it", status=1).id == "missing-module"
    assert find("$ make", LINES["disk-full"], "$ exit").id == "disk-full"
