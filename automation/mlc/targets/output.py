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

MAX_RESULT_BYTES = 64 << 20


def show(stream: str, data: bytes) -> None:
    target = getattr(sys, stream)
    target.flush()
    if hasattr(target, "buffer"):
        target.buffer.write(data)
    else:  # a notebook's streams take only text
        target.write(data.decode(errors="replace"))
    target.flush()


def without_stop_line(data: bytes) -> bytes:
    """Drop the other `mlc`'s "stopped by" line, since this one reports the interrupt itself."""
    return re.sub(rb"stopped by SIG[A-Z]+; .*\n", b"", data)


class OutputRelay:
    """An `Output` that shows all as it comes, but with `as_data` holds back the result."""

    def __init__(self, *, as_data: bool) -> None:
        self.flags = ["--json"] if as_data else []  # for the other `mlc`
        self._held = bytearray()

    def __call__(self, stream: str, data: bytes) -> None:
        if stream == "stdout" and self.flags:
            self._held += data
            if len(self._held) > MAX_RESULT_BYTES:  # It is no result, but some command's output.
                show("stderr", bytes(self._held))
                self._held.clear()
        else:
            show(stream, data)

    def result(self, status: int) -> Data:
        """Return what it printed under `-j`. A failing exit status overrides that."""
        result = read_result(bytes(self._held))
        if not result:
            show("stderr", bytes(self._held))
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
