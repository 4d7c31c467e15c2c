"""Where programs written for mlcflow look for `access`."""

from mlc import access

__all__ = ["access"]
