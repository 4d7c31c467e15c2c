"""mlcrun's engine. Names load on first use, so that a cached run imports only what it needs."""

from __future__ import annotations

__version__ = "0.2.0"
MLCFLOW_VERSION = "1.3.8"  # the release whose scripts and commands we run
__all__ = ["Error", "Plan", "Service", "Step", "UsageError", "access"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.cli.access import access
    from mlc.errors import Error, UsageError
    from mlc.run.sealed.plan import Plan
    from mlc.run.sealed.step import Step
    from mlc.run.services.service import Service
else:
    _MODULE_OF = {
        "access": "mlc.cli.access",
        "Error": "mlc.errors",
        "UsageError": "mlc.errors",
        "Plan": "mlc.run.sealed.plan",
        "Service": "mlc.run.services.service",
        "Step": "mlc.run.sealed.step",
    }

    def __getattr__(name):
        from importlib import import_module

        if name in _MODULE_OF:
            return getattr(import_module(_MODULE_OF[name]), name)
        if name in ("action", "script_action", "utils"):
            return import_module(f"mlc.{name}")
        raise AttributeError(f"module 'mlc' has no attribute {name!r}")
