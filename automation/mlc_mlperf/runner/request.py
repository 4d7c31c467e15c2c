"""The flags and variations given to the run script, and the plug-ins that are available."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import RequestError
from mlc_mlperf.plugins import BACKEND_TAG, BENCHMARK_TAG, Plugin

Offer = dict[str, Any]
# Each kind of plug-in, by the flag that chooses it.
TAGS = {
    "model": BENCHMARK_TAG,
    "framework": BACKEND_TAG,
    "implementation": "mlperf-implementation",
    "device": "mlperf-device",
}


@dataclass
class RunRequest:
    flags: dict[str, Any]  # only those that are given or have a default
    variations: list[str]  # as typed
    offers_with: Callable[[str], list[Offer]]  # the engine's `step.offers`
    # The chosen plug-ins by flag, with the values of their own flags.
    chosen: dict[str, Offer] = field(default_factory=dict)
    user_dir: Path = Path()
    notes: list[str] = field(default_factory=list)  # for the user, gathered while planning
    # Returns the data types of a model's weights and inputs. The script supplies it.
    read_types: Callable[[Path], tuple[str, str]] = field(default=lambda path: ("", ""))

    @classmethod
    def from_json(
        cls, text: str, offers_with: Callable[[str], list[Offer]], user_dir: Path
    ) -> RunRequest:
        fields = json.loads(text)
        flags = {name: value for name, value in fields["inputs"].items() if value is not None}
        chosen = {flag: offer for flag, offer in fields.get("offers", {}).items() if offer}
        return cls(flags, fields["typed_variations"], offers_with, chosen, user_dir)

    def has(self, variation: str) -> bool:
        return variation in self.variations

    def refuse(self, names: tuple[str, ...], reason: str, hint: str) -> None:
        """Raise if any of these flags was given. `reason` completes a sentence about the flag."""
        for name in names:
            if name in self.flags:
                raise RequestError(f"`--{name}` {reason}", hint=f"remove it, or {hint}")

    def offers(self, flag: str) -> list[Offer]:
        return self.offers_with(TAGS[flag])

    def plugin(self, flag: str, value: str) -> Plugin | None:
        """Return the plug-in that `--FLAG=VALUE` selects, if there is one."""
        found = self.chosen.get(flag)
        if not found or found["value"] != value:
            found = next((offer for offer in self.offers(flag) if offer["value"] == value), None)
        return Plugin.from_offer(found) if found else None

    @property
    def round_tag(self) -> str:
        return next(filter(re.compile(r"r\d+\.\d+(-dev)?").fullmatch, self.variations), "")


def absolute_if_local(checkpoint: str, user_dir: Path) -> str:
    """Make an existing path absolute. Anything else may be a hub id or a URL, and is unchanged."""
    path = user_dir / os.path.expanduser(checkpoint)
    return os.path.abspath(path) if checkpoint and os.path.exists(path) else checkpoint
