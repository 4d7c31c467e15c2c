"""Checking that LoadGen finished writing a log."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from mlc_mlperf.logs import LogError
from mlc_mlperf.submission.files import read_text

END_BYTES = 4096
FINISHED = "the log of a finished run"
# LoadGen ends every summary with its count of errors.
LAST_LINE = re.compile(r"errors encountered during test\.|ERRORS? encountered\. See detailed log\.")


def expect_whole_summary(path: Path) -> None:
    if not LAST_LINE.search(read_text(path)):
        raise LogError(path, "a summary that is cut off before its count of errors", FINISHED)


def expect_whole_responses(log: Path) -> None:
    """Check that an accuracy log is complete. Only its ends are read, since it may be huge."""
    if not log.is_file():
        raise LogError(log, "no such file", FINISHED)
    head, tail = log_ends(log)
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not head:
        raise LogError(log, "an empty file", FINISHED)
    if head.startswith(b"[") and not tail.rstrip().endswith(b"]"):
        raise LogError(log, "a log that is cut off before its closing `]`", FINISHED)


def log_ends(log: Path) -> tuple[bytes, bytes]:
    """Return the first and the last `END_BYTES` of a file."""
    with log.open("rb") as file:
        head = file.read(END_BYTES)
        file.seek(max(log.stat().st_size - END_BYTES, 0))
        return head, file.read(END_BYTES)
