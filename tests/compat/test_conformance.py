"""The black-box cases whose answers were recorded from mlcflow."""

import subprocess
import sys

from tests.site import BIN


def test_every_recorded_case_passes(shared):
    command = [sys.executable, shared / "compat/check", "--mlc", BIN / "mlc"]
    check = subprocess.run(command, capture_output=True, text=True, check=False)
    assert check.returncode == 0, check.stdout
    assert check.stdout.endswith(" passed, 0 failed\n")
