"""`mlc --version`."""

from __future__ import annotations

from mlc import MLCFLOW_VERSION, __version__
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import Result, report


def version(call: Call) -> Result:
    result = {"return": 0, "version": __version__, "follows_mlcflow": MLCFLOW_VERSION}
    return report(call, result, f"mlcrun {__version__} (follows mlcflow {MLCFLOW_VERSION})")
