"""Giving every failure one shape: an Error that knows which scripts led to it."""

from __future__ import annotations

import errno
import os

from mlc.errors import Error, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def as_error(failure: Exception, chain: Sequence[str] = (), log: str = "") -> Error:
    error = failure if isinstance(failure, Error) else _converted(failure)
    if not error.chain:
        error.chain, error.log = list(chain), error.log or log
    return error


def _converted(failure: Exception) -> Error:
    if hasattr(failure, "hint"):
        # The packages beside the engine cannot import its classes, so they imitate them.
        kind = UsageError if getattr(failure, "exit_code", 1) == UsageError.exit_code else Error
        return kind(str(failure), hint=str(failure.hint), details=getattr(failure, "details", ()))
    if isinstance(failure, OSError) and failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        where = f" while writing {failure.filename}" if failure.filename else ""
        return Error(
            f"the disk is full{where} ({failure.strerror})",
            hint="free some space (`mlc prune cache`), or point MLC_REPOS at a larger disk",
        )
    if isinstance(failure, OSError) and failure.args and isinstance(failure.args[0], list):
        source, _, reason = failure.args[0][0]  # `shutil.copytree` lists what it could not copy.
        return Error(f"cannot copy {source}: {reason}", hint="check the path and the free space")
    if isinstance(failure, OSError) and failure.filename:
        return Error(
            f"{failure.filename}: {failure.strerror}", hint="check that path and who may use it"
        )
    return Error(
        f"{type(failure).__name__}: {failure}",
        details=_origin(failure),
        hint="run again with `--verbose` for the traceback",
    )


def _origin(failure: Exception) -> list[str]:
    """Where it was raised: the last line of a script's own code, or else the last line of all."""
    import traceback

    if isinstance(failure, SyntaxError) and os.path.isfile(failure.filename or ""):
        return [f"raised at {failure.filename}:{failure.lineno}"]
    frames = traceback.extract_tb(failure.__traceback__)
    hooks = [frame for frame in frames if os.path.basename(frame.filename) == "customize.py"]
    return [f"raised at {frame.filename}:{frame.lineno}" for frame in (hooks or frames)[-1:]]
