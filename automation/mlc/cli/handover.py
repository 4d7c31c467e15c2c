"""What the commands share that hand a request to an `mlc` somewhere else."""

from __future__ import annotations

import codecs
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from mlc.cli.call import Call
from mlc.cli.commands import dispatch
from mlc.cli.listing import Result, say
from mlc.errors import Error
from mlc.resolve.engine_flags import CARRIED

# Flags of the targets that lie between here and the script.
TARGET_PREFIXES = ("docker_", "apptainer_", "slurm_")


def own_request(call: Call) -> dict[str, Any]:
    """The request without `-j`, which each command passes on in its own way."""
    return {key: value for key, value in call.request.items() if key not in {"j", "json", *CARRIED}}


def script_flags(request: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in request.items() if not key.startswith(TARGET_PREFIXES)}


def progress(call: Call) -> Callable[[str], None]:
    """Prints a line to stderr; under `--silent`, only a warning."""
    silent = call.switch("silent", "s")
    return lambda text: say(text) if not silent or text.startswith("warning") else None


def pull_repos() -> None:
    with redirect_stdout(sys.stderr):
        if problem := dispatch(Call("pull", "repo", [], {})).get("error"):
            raise Error(problem, hint="mend that, or leave out the flag that pulls the repos")


class Relay:
    """Shows the other `mlc`'s output as it comes, but holds back a JSON result."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._wants_result = call.json or call.from_api
        self._held = bytearray()
        self._decoders = {
            stream: codecs.getincrementaldecoder("utf-8")("replace")
            for stream in ("stdout", "stderr")
        }
        self.flags = ["--json"] if self._wants_result else []

    def __call__(self, stream: str, data: bytes) -> None:
        if stream == "stdout" and self._wants_result:
            self._held += data
        else:
            print(
                self._decoders[stream].decode(data), end="", file=getattr(sys, stream), flush=True
            )

    def result(self, status: int, amend: Callable[[Any], Any] = lambda result: result) -> Result:
        try:
            result = dict(amend(json.loads(self._held)))
        except ValueError:
            result = {"return": status, "error": f"exit status {status}"} if status else {}
        if self._call.json:
            print(json.dumps({"return": status, **result}, indent=2))
        return {**result, "return": status}
