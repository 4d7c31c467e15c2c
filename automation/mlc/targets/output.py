"""What an `mlc` somewhere else sends back: its output, and its `-j` result."""

from __future__ import annotations

import json
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.resolve.values import Data

    Output = Callable[[str, bytes], object]  # given "stdout" or "stderr", and some of it
    Say = Callable[[str], None]  # given a line of progress


def show(stream: str, data: bytes) -> None:
    target = getattr(sys, stream)
    target.flush()
    if hasattr(target, "buffer"):
        target.buffer.write(data)
    else:  # a notebook's streams take only text
        target.write(data.decode(errors="replace"))
    target.flush()


def less_stop_line(data: bytes) -> bytes:
    """After an interrupt here, it is this `mlc` that says so, and with the user's own signal."""
    return re.sub(rb"stopped by SIG[A-Z]+; .*\n", b"", data)


class Answer:
    """An `Output` that shows all as it comes, but with `as_data` holds back the result."""

    def __init__(self, *, as_data: bool) -> None:
        self.flags = ["--json"] if as_data else []  # for the other `mlc`
        self._held = b""

    def __call__(self, stream: str, data: bytes) -> None:
        if stream == "stdout" and self.flags:
            self._held += data
        else:
            show(stream, data)

    def result(self, status: int) -> Data:
        """What it printed under `-j`. A failure counts even where it printed none, or a success."""
        result = read_result(self._held)
        if not result:
            show("stderr", self._held)
        if status and not result.get("return"):
            return {**result, "return": status, "error": f"the run ended with exit status {status}"}
        return {"return": 0, **result}


def read_result(printed: bytes) -> Data:
    """The output of `-j`, or nothing from a process that ended before it had written that."""
    try:
        result = json.loads(printed)
    except ValueError:
        return {}
    return result if isinstance(result, dict) else {}
