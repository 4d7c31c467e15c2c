"""How a program is judged. These programs are our own, so they need no container."""

import json
import subprocess
import sys

import pytest

from mlc_mlperf.scoring import program_check


@pytest.mark.parametrize(
    ("program", "function", "expected", "passes"),
    [
        ("print(input()); print(3.0)", None, "2\n3\n", True),
        ("print(2)", None, "2\n3\n", False),
        ("print(2, 3, 4, sep='\\n')", None, "2\n3\n", False),
        ("import numpy; print(numpy.int64(input()) + 1)", None, "3", True),
        ("def pair(n): return n, n", "pair", "[2, 2]", True),
        ("def pair(n): return n, 3", "pair", "[2, 2]", False),
    ],
)
def test_every_line_or_the_result_must_match(program, function, expected, passes):
    job = {"program": program, "function": function, "tests": [("2", expected)], "seconds": 120}
    command = [sys.executable, "-I", program_check.__file__]
    done = subprocess.run(command, input=json.dumps(job), text=True)
    assert done.returncode == (program_check.PASSED if passes else program_check.FAILED)
