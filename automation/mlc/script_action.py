"""Where programs written for mlcflow look for the exception of a failed run."""

from mlc.errors import ScriptExecutionError

__all__ = ["ScriptExecutionError"]
