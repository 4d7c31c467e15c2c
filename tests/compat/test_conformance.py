"""The black-box cases whose answers were recorded from mlcflow."""

import shutil
import subprocess
import sys

from tests.site import BIN, ROOT

FOLDER = ROOT / "tests/compat"


def check(*arguments):
    command = [sys.executable, FOLDER / "check.py", "--mlc", BIN / "mlc", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_recorded_case_passes():
    done = check()
    assert (done.returncode, done.stdout) == (0, "83 passed, 0 failed\n")


def test_an_answer_that_differs_fails_the_check(tmp_path):
    cases = shutil.copytree(FOLDER / "cases", tmp_path / "cases") / "cache.yaml"
    cases.write_text(cases.read_text().replace("echo payload", "echo other"))
    done = check("--cases", cases.parent, "-k", "cache/hit-restores")
    assert done.returncode == 1
    assert done.stdout.endswith("0 passed, 1 failed\n")
