"""Generated programs, in containers of the tests' own Docker engine."""

import base64
import json
import pickle
import shutil
import socket
import sys
import zlib

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.scoring import programs
from mlc_mlperf.scoring.programs import Sandbox
from tests.engines import StandIn
from tests.mlc_mlperf.llms.cases import channels
from tests.mlc_mlperf.llms.logs import trial_rows, write_rows
from tests.targets.docker.daemon import BASE_IMAGE, Daemon

pytestmark = [pytest.mark.daemon, pytest.mark.xdist_group("programs")]
SUM = "print(sum(map(int, input().split())))"
LARGEST = "class Solution:\n    def largest(self, numbers: List[int]): return max(numbers)"


@pytest.fixture(scope="module", autouse=True)
def daemon():
    with Daemon() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", running.host)
        patch.setenv("DOCKER_CONFIG", str(running.folder / "config"))
        yield running
        assert not running.client.containers.list()


def block(program):
    return f"```python\n{program}\n```"


@pytest.mark.parametrize(
    ("program", "passes"),
    [
        ("if __name__ == '__main__':\n    print('5.0 ')\n    exit()", True),
        ("from sys import stdin\nprint(gcd(5, 5 * int(stdin.readline()[0])))", True),
        ("print(5.0001)", False),
        ("import os; os._exit(0)", False),
        ("while True:\n    try: pow(9, 9**9)\n    except BaseException: pass", False),
    ],
)
def test_a_program_must_print_the_expected_lines_in_time(program, passes):
    assert (
        Sandbox(BASE_IMAGE, 60 if passes else 1).passes(program, [("2 3\n", "5\n")], None) is passes
    )


def test_a_program_has_no_network_no_files_of_the_host_and_limited_memory(daemon, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        program = f"""
import glob, os, pathlib, socket
print(socket.socket().connect_ex({listener.getsockname()}) != 0, socket.if_nameindex())
print(os.path.exists({str(tmp_path)!r}), os.access('/usr', os.W_OK), os.getuid())
limits = glob.glob('/sys/fs/cgroup/memory.max') + glob.glob('/sys/fs/cgroup/*/memory.limit_in_*')
print(pathlib.Path(limits[0]).read_text().strip())
"""
        expected = f"True [(1, 'lo')]\nFalse False 65534\n{4 * 2**30}"
        assert Sandbox(BASE_IMAGE).passes(program, [("", expected)], None)


def test_the_default_image_is_built_and_then_runs_programs(daemon, monkeypatch):
    """From the tests' base image, since the real one needs a network."""
    monkeypatch.setattr(programs, "DOCKERFILE", f"FROM {BASE_IMAGE}\nENV BUILT=yes\n")
    sandbox = Sandbox(programs.DEFAULT_IMAGE)
    sandbox.check()
    program = "import os; print(os.environ['BUILT'], os.environ['OMP_NUM_THREADS'])"
    assert sandbox.passes(program, [("", "yes 1")], None)


def test_each_benchmark_picks_its_block_and_then_writes_the_overall_score(score):
    rows, flags = trial_rows("deepseek-r1")[4::5], {"run_code": True, "code_image": BASE_IMAGE}
    answers = [(0, channels(block("print(5)"), block(SUM))), (1, block(LARGEST))]
    assert score("deepseek-r1", rows, answers, **flags)["exact_match"] == 50
    assert score("gpt-oss-120b", rows, answers, **flags)["exact_match"] == 100


def test_published_tests_are_found_by_their_id_and_their_pickle_runs_no_code(score, tmp_path):
    def graded(private, truth="q1"):
        packed = base64.b64encode(zlib.compress(pickle.dumps(private))).decode()
        problem = {"question_id": "q1", "public_test_cases": "[]", "private_test_cases": packed}
        tests = write_rows(tmp_path / "tests/test2.jsonl", [problem]).parent
        rows = [{"dataset": "livecodebench", "ground_truth": truth}]
        flags = {"run_code": True, "code_image": BASE_IMAGE, "code_tests": str(tests)}
        return score("deepseek-r1", rows, [(0, block(SUM))], **flags)["exact_match"]

    assert graded(json.dumps([{"input": "1 1", "output": "3"}])) == 0
    with pytest.raises(MlperfError, match="not in LiveCodeBench's form") as refusal:
        graded(print)
    assert "builtins.print" in refusal.value.details[0]
    with pytest.raises(MlperfError, match="no tests for 1 of the problems"):
        graded("[]", "q2")


def test_an_engine_that_does_not_answer_is_an_error_and_no_score_of_zero(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(MlperfError, match="does not run in a container"):
        Sandbox(BASE_IMAGE).check()


def test_a_finished_run_is_graded_when_asked_and_not_measured_again(site, daemon, tokenizer_file):
    model = shutil.copytree(tokenizer_file.parent, site.root / "model")
    (model / "model.safetensors").touch()
    answers = {"two integers": block(SUM), "largest number": block("print(9)")}
    engine = StandIn(site.root / "vllm", "vllm", tokenizer=str(tokenizer_file), answers=answers)
    site.env["DOCKER_HOST"] = daemon.host
    command = (
        *("run-mlperf,inference,_trial,_accuracy-only", "--model=deepseek-r1", "--device=cpu"),
        *("--framework=vllm", f"--checkpoint={model}", f"--server_program={engine.program}"),
        f"--python={sys.executable}",
    )
    assert "exact_match" not in site.run(*command).stdout
    graded = site.run(*command, "--run_code", f"--code_image={BASE_IMAGE}")
    assert "exact_match" in graded.stdout and len(engine.starts()) == 1
    (scores,) = site.home.glob("local/results/*/test_results/*/*/offline/accuracy/accuracy.txt")
    assert "{'exact_match': 10.0, " in scores.read_text()

    flags = ("--run_code", f"--code_image={BASE_IMAGE}", command[-1])
    scores.unlink()
    site.run("process,mlperf,accuracy", command[1], f"--result_dir={scores.parent}", *flags)
    assert "{'exact_match': 10.0, " in scores.read_text()
