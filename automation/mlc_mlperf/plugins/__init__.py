"""Plug-ins as mlcrun's own Python sees them: their facts, checked, and which go together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from mlc_mlperf.errors import MlperfError

BENCHMARK_TAG = "mlperf-benchmark"
BACKEND_TAG = "mlperf-backend"


@dataclass(frozen=True)
class Plugin:
    """One name that a script offers. `asdict` gives JSON that `from_offer` takes back."""

    name: str
    value: str = ""  # as a flag takes it: `REPO:NAME` where the bare name means another plug-in
    script: str = ""
    repo: str = ""
    builtin: bool = False
    folder: str = ""
    meta_path: str = ""
    digest: str = ""
    description: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)  # the names of all that it declares
    choices: dict[str, list[Any]] = field(default_factory=dict)  # of those flags that have any
    paths: list[str] = field(default_factory=list)  # those flags that name something to read
    inputs: dict[str, Any] = field(default_factory=dict)  # its own flags, with their defaults
    given: list[str] = field(default_factory=list)
    tuning: dict[str, Any] = field(default_factory=dict)  # the given flags that tune it

    @classmethod
    def from_offer(cls, offer: Mapping[str, Any]) -> Plugin:
        """`offer` comes from the engine, as from `step.offer`."""
        if offer.get("problem"):
            raise MlperfError(offer["problem"], hint="mend that file; `mlc lint` checks it")
        known = {each.name: offer.get(each.name) for each in fields(cls)}
        return cls(**{name: value for name, value in known.items() if value is not None})

    @property
    def flag_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.inputs.items() if value is not None}
