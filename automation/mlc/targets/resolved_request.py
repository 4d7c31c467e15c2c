"""What can be known of a request here, before it is handed to another process or machine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlc.errors import Error
from mlc.run.events import Listener
from mlc.run.prepare import unknown_flags
from mlc.run.requests import plan_request, prepare_request
from mlc.targets.inputs import Inputs, meta_with_chosen_offers

if TYPE_CHECKING:
    from mlc.targets.output import Say


class ResolvedRequest:
    """The script that a request means. Making one checks the request's flags."""

    def __init__(self, request: dict[str, Any], say: Say = lambda _: None) -> None:
        frame = prepare_request(request, [_Warnings(say)])
        self.script = frame.script
        self.inputs = Inputs(meta_with_chosen_offers(frame))
        self.cached = frame.cached
        self.has_dependencies = bool(frame.meta["deps"] or frame.meta["prehook_deps"])
        self.unknown_flags = {} if self.script.sealed else unknown_flags(frame)
        # The paths that a default or a variation gives it.
        self.default_paths = [
            str(value)
            for name, value in frame.inputs.items()
            if value and name not in request and self.inputs.kind(name) == "path"
            if not self.inputs.is_written(name)
        ]
        self.kind = (frame.script.path, *frame.variations.names, *self.default_paths)


class _Warnings(Listener):
    def __init__(self, say: Say) -> None:
        self._say = say

    def message(self, level: str, text: str) -> None:
        if level in ("note", "warning"):
            self._say(f"{level}: {text}")


def is_measurement(request: dict[str, Any]) -> bool:
    """Whether a request measures something. An open script shows that by a benchmark tag."""
    try:
        scripts = [node.script for node in plan_request(request).walk() if node.script]
    except Error:
        return True  # It needs hardware that this machine lacks, as benchmarks do.
    return any(
        script.meta.get("measures")
        or (not script.sealed and any(tag.startswith("benchmark") for tag in script.tags))
        for script in scripts
    )
