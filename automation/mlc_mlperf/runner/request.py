"""What the user asked of the run script."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import RequestError


@dataclass
class Request:
    flags: dict[str, Any]  # one that is neither given nor has a default is absent
    variations: list[str]  # as typed
    user_dir: Path = Path()
    notes: list[str] = field(default_factory=list)  # for the user, gathered while planning

    @classmethod
    def from_json(cls, text: str, user_dir: Path) -> Request:
        fields = json.loads(text)
        flags = {name: value for name, value in fields["inputs"].items() if value is not None}
        return cls(flags, fields["typed_variations"], user_dir)

    def has(self, variation: str) -> bool:
        return variation in self.variations

    def refuse(self, names: tuple[str, ...], reason: str, hint: str) -> None:
        for name in names:
            if name in self.flags:
                raise RequestError(f"`--{name}` {reason}", hint=f"remove it, or {hint}")

    @property
    def round_tag(self) -> str:
        return next((name for name in self.variations if name[0] == "r" and name[1].isdigit()), "")


def locate(checkpoint: str, user_dir: Path) -> str:
    """A path that exists becomes absolute; anything else may be a hub id or a URL."""
    path = user_dir / os.path.expanduser(checkpoint)
    return os.path.abspath(path) if checkpoint and os.path.exists(path) else checkpoint
