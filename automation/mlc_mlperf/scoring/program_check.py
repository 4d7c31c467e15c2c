"""Runs one generated program against its tests, as LiveCodeBench does. Only run it in a container.

The job comes on standard input, and the exit status is the result. It needs only Python 3.9.
"""

from __future__ import annotations

import ast
import builtins
import faulthandler
import io
import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

PASSED, FAILED = 40, 41  # unusual statuses, so that a program's own exit is not a pass
# Programs may use these modules' names without importing them. A later module overrides an earlier
# one.
_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
_IMPORTS = [f"from {name} import *" for name in (*_MODULES, "builtins", "typing")]
_PRELUDE = "\n".join([*_IMPORTS, f"import {', '.join(_MODULES)}", ""])
Test = Callable[[str, str], bool]


def function_test(program: str, function: str, names: dict[str, Any]) -> Test:
    """Return a test that calls `function`. Each line of its input is one argument, in JSON."""
    exec(_PRELUDE + program, names)
    solution = names["Solution"]() if "class Solution" in program else SimpleNamespace(**names)

    def test(given: str, expected: str) -> bool:
        result = getattr(solution, function)(*map(json.loads, given.split("\n")))
        return bool((list(result) if isinstance(result, tuple) else result) == json.loads(expected))

    return test


def stdio_test(program: str, names: dict[str, Any]) -> Test:
    """Return a test that feeds standard input and compares standard output.

    As in LiveCodeBench, the program is wrapped in a function, so its variables are not global.
    """
    from unittest.mock import mock_open, patch

    body = ast.parse(program).body
    last = body[-1]
    if isinstance(last, ast.If) and ast.unparse(last.test) == "__name__ == '__main__'":
        body[-1:] = last.body
    imports = [each for each in body if isinstance(each, (ast.Import, ast.ImportFrom))]
    module: Any = ast.parse("def whole_program(): pass")
    module.body[0].body = [each for each in body if each not in imports]
    module.body[:0] = imports
    exec(_PRELUDE + ast.unparse(module), names)

    def test(given: str, expected: str) -> bool:
        _replace_stdin(given)
        printed, opened = _CapturedOutput(), patch("builtins.open", mock_open(read_data=given))
        with redirect_stdout(printed), opened, suppress(SystemExit):
            names["whole_program"]()
        ours, theirs = (text.strip().split("\n") for text in (printed.getvalue(), expected))
        return len(ours) == len(theirs) and all(map(_same_line, ours, theirs))

    return test


class _CapturedOutput(io.StringIO):
    def close(self) -> None:
        """Stay open, because the output is read after the program has ended."""


def _replace_stdin(text: str) -> None:
    """Serve `text` as standard input, with the quirks of LiveCodeBench's stand-in.

    It cannot be iterated, and `buffer.readline` always returns the first line.
    """
    lines, data = text.split("\n"), text.encode()
    unread, first = iter(lines), lines[0].encode() + b"\n"
    whole = {"read": lambda *_: text, "readlines": lambda *_: list(lines)}
    vars(sys.__stdin__).update(whole, readline=lambda *_: next(unread))  # `from sys import stdin`
    buffer = SimpleNamespace(read=lambda *_: data, readline=lambda *_: first)
    sys.stdin = SimpleNamespace(**whole, readline=io.StringIO(text).readline, buffer=buffer)


def _same_line(ours: str, theirs: str) -> bool:
    """Compare as text, or else as exact numbers, so that `5.0` equals `5`."""
    if ours.strip() == theirs.strip():
        return True
    return list(map(Decimal, ours.split())) == list(map(Decimal, theirs.split()))


def main() -> None:
    job, passed = json.load(sys.stdin), False

    def start_clock() -> None:
        faulthandler.dump_traceback_later(job["seconds"], exit=True, file=2)

    names: dict[str, Any] = {"__name__": "solution"}
    try:
        vars(builtins)["quit"] = sys.modules["resource"] = None  # type: ignore[assignment]
        sys.setrecursionlimit(50_000)
        getattr(sys, "set_int_max_str_digits", int)(50_000)
        start_clock()
        program, function = job["program"], job["function"]
        test = function_test(program, function, names) if function else stdio_test(program, names)
        for given, expected in job["tests"]:
            start_clock()
            if not test(given, expected):
                return
        passed = True
    finally:
        os._exit(PASSED if passed else FAILED)  # ignores any exception and any running threads


if __name__ == "__main__":
    main()
