"""Reads and checks the facts of plug-ins: benchmarks, backends, implementations and devices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from mlc_mlperf.errors import MlperfError

BENCHMARK_TAG = "mlperf-benchmark"
BACKEND_TAG = "mlperf-backend"
Kind = TypeVar("Kind", bound="PluginFacts")


@dataclass(frozen=True)
class Plugin:
    """One name that a script offers. `from_offer` also accepts the result of `asdict`."""

    name: str
    value: str = ""  # what selects it: `REPO:NAME` if another plug-in has the bare name
    script: str = ""
    repo: str = ""
    builtin: bool = False
    folder: str = ""
    meta_path: str = ""
    digest: str = ""
    description: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)  # the names of all its flags
    choices: dict[str, list[Any]] = field(default_factory=dict)  # of those flags that have any
    paths: list[str] = field(default_factory=list)  # the flags whose type is `path`
    new_env_keys: list[str] = field(default_factory=list)  # what its script may export
    inputs: dict[str, Any] = field(default_factory=dict)  # its own flags, with their defaults
    given: list[str] = field(default_factory=list)
    tuning: dict[str, Any] = field(default_factory=dict)  # the given flags with `tuning: true`

    @classmethod
    def from_offer(cls, offer: Mapping[str, Any]) -> Plugin:
        """Build one from what `step.offer` or `step.offers` returns."""
        if offer.get("problem"):
            raise MlperfError(offer["problem"], hint="fix that file; `mlc lint` checks it")
        known = {each.name: offer.get(each.name) for each in fields(cls)}
        return cls(**{name: value for name, value in known.items() if value is not None})

    @property
    def flag_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.inputs.items() if value is not None}


@dataclass(frozen=True)
class PluginFacts(ABC):
    """The base of each kind of plug-in. A subclass's fields are the keys of its `facts`."""

    plugin: Plugin

    @classmethod
    @abstractmethod
    def of(cls: type[Kind], plugin: Plugin) -> Kind:
        """Read and check the plug-in's facts."""

    @classmethod
    def from_offer(cls: type[Kind], offer: Mapping[str, Any]) -> Kind:
        return cls.of(Plugin.from_offer(offer))
