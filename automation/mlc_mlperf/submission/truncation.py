"""Cutting accuracy logs down to their two ends, with a hash and a backup of the whole."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import digest, replacing, write_text
from mlc_mlperf.logs import ACCURACY, LogError
from mlc_mlperf.submission.backups import back_up
from mlc_mlperf.submission.files import is_within, read_text
from mlc_mlperf.submission.log_completeness import END_BYTES, expect_whole_responses, log_ends
from mlc_mlperf.submission.names import SCORES
from mlc_mlperf.submission.tree import DIVISIONS

MAX_LOG_BYTES = 10 * 1024
GAP = b"\n\n...\n\n"
HASH_LINE = re.compile(r"^hash=\w+$\n?", re.MULTILINE)
SAMPLED_TESTS = ("TEST01", "TEST07", "TEST09")


def accuracy_logs(root: Path, submitter: str = "") -> list[Path]:
    """Return the accuracy logs of the results and of the compliance tests, in either layout."""
    patterns = ["results/*/*/*", *(f"*/*/*/*/{test}" for test in SAMPLED_TESTS)]
    return sorted(
        log
        for division in DIVISIONS
        for base in (root / division).glob("*")
        if submitter in ("", base.name)
        for pattern in patterns
        for log in base.glob(f"{pattern}/accuracy/{ACCURACY}")
        if log.relative_to(base).parts[0] in ("results", "compliance")
    )


def truncate_tree(
    root: Path, backups: Path, note: Callable[[str], None], submitter: str = ""
) -> list[str]:
    """Truncate each log that needs it, and return their names. If one is unusable, none changes."""
    pending, defects = [], []
    for log in accuracy_logs(root, submitter):
        try:
            scores = _scores_beside(log)
            if log.stat().st_size > MAX_LOG_BYTES or not HASH_LINE.search(scores):
                expect_whole_responses(log)
                _expect_inside(log, root)
                pending.append((log, scores))
        except LogError as error:
            defects.append(f"{os.path.relpath(error.path, root)}: {error.found}")
    if defects:
        raise MlperfError(
            "some accuracy logs cannot be truncated",
            details=defects,
            hint="repeat or score those accuracy runs, or copy their files again",
        )
    for log, scores in pending:
        name = log.relative_to(root)
        if log.stat().st_size <= MAX_LOG_BYTES and GAP in log.read_bytes():
            note(f"{name} was cut already, so its hash covers only what is left of it")
        _truncate(log, scores, backups / name)
    return [str(log.relative_to(root)) for log, _ in pending]


def _expect_inside(log: Path, root: Path) -> None:
    """Refuse a log in a linked folder, which may be the user's original results."""
    if not is_within(log.parent, root):
        raise MlperfError(
            f"`{log.relative_to(root)}` is in a linked folder, outside the submission",
            details=[f"truncating it would change {log.resolve()}"],
            hint="replace the link by a copy of the folder",
        )


def _scores_beside(log: Path) -> str:
    """Return the text of the accuracy.txt beside a log. A compliance test may not have one yet."""
    path = log.with_name(SCORES)
    if log.parents[1].name in SAMPLED_TESTS and not (path.exists() and path.stat().st_size):
        return ""
    return read_text(path)


def _truncate(log: Path, scores: str, backup: Path) -> None:
    """Back up, hash and truncate a log, in an order that lets a second run finish the job."""
    checksum = digest(log)
    back_up(log, backup)
    kept = HASH_LINE.sub("", scores).rstrip("\n")
    write_text(log.with_name(SCORES), (f"{kept}\n" if kept else "") + f"hash={checksum}\n")
    # A shorter log would grow, since its two ends overlap.
    if log.stat().st_size > 2 * END_BYTES + len(GAP):
        with replacing(log) as draft:
            draft.write_bytes(GAP.join(log_ends(log)))
