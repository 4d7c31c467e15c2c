"""The result of a run, as `-j` prints it and `mlc.access` returns it."""

from __future__ import annotations

from mlc.resolve.values import copy_data, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.run.frame import Frame


def result_of(frame: Frame) -> Data:
    """Return what `-j` prints for a finished frame, with its secrets not yet masked."""
    given, session = frame.invocation.request.variables, frame.session
    return {
        "return": 0,
        "env": merge(copy_data(given.env), frame.new_env),
        "new_env": frame.new_env,
        "state": merge(copy_data(given.state), frame.new_state),
        "new_state": frame.new_state,
        "deps": frame.meta["deps"],
        "metrics": session.metrics,
        "run": session.record.path,
    }
