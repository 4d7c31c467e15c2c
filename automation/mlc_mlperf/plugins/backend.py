"""The facts that a backend plug-in declares in its meta.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from mlc_mlperf.harness.code import CONNECT, LOADERS
from mlc_mlperf.harness.plugin_facts import CPU, BackendCode
from mlc_mlperf.plugins import Plugin, PluginFacts
from mlc_mlperf.plugins.code_check import check_code, locate_code
from mlc_mlperf.plugins.facts import bad_fact, check_facts, standard_precisions
from mlc_mlperf.plugins.packages import Packages, checked_table

Ability = Literal["network", "generate", "transcribe", "lock-step"]
Feature = Literal["beams", "min-tokens", "sampling", "ids-in", "ids-out", "chat", "pictures"]

HUB = "hub"  # a folder in the hub's layout
STATE_DICT = "state-dict"  # a file of PyTorch weights, with any suffix
# Suffixes of graphs and compiled engines. These files are never state dicts.
_COMPILED = (".onnx", ".xml", ".pb", ".gguf", ".tflite", ".engine", ".plan")


@dataclass(frozen=True)
class LockStepFacts:
    """Facts that apply only to the ability `lock-step`."""

    precisions: list[str] = field(default_factory=list)
    # The tags of a script that converts a hub folder, and exports MLC_LLM_GRAPH.
    converter: str = ""


@dataclass(frozen=True)
class Backend(PluginFacts):
    abilities: list[Ability]
    code: str = "backend.py"
    features: list[Feature] = field(default_factory=list)
    devices: list[str] = field(default_factory=lambda: [CPU])
    precisions: list[str] = field(default_factory=lambda: ["float32"])
    # Precisions that work only for a `--checkpoint` already stored in them.
    stored_precisions: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=lambda: [HUB])
    # The file types that `convert` takes, in order of preference, with the packages for each.
    converts: dict[str, Packages] = field(default_factory=dict)
    converter: str = ""  # by default `code`
    converts_to_precision: bool = False  # if so, each `--precision` is converted separately
    requirements: Packages = field(default_factory=Packages)
    device_requirements: dict[str, Packages] = field(default_factory=dict)
    # Packages, of which the first that is installed gives the version.
    version_of: list[str] = field(default_factory=list)
    thread_safe: bool = False
    batch_sizes: dict[str, int] = field(default_factory=dict)  # by a benchmark's `task`
    options: dict[str, Any] = field(default_factory=dict)
    asynchronous: bool = False
    needs_weights: bool = True  # otherwise only the tokenizer is fetched
    remote: bool = False  # the model runs on a machine that mlcrun cannot see
    service: str = ""  # the tags of a server to start
    lock_step: LockStepFacts = field(default_factory=LockStepFacts)

    @classmethod
    def of(cls, plugin: Plugin) -> Backend:
        read = check_facts(cls, plugin)
        backend = replace(
            read,
            precisions=standard_precisions(read.precisions),
            stored_precisions=standard_precisions(read.stored_precisions),
            reads=[name.lower() for name in read.reads],
            converts={name.lower(): packages for name, packages in read.converts.items()},
        )
        backend._check_values()
        if not plugin.builtin:
            backend.check_code()
        return replace(
            backend,
            requirements=backend.requirements.checked(plugin, "requirements"),
            converts=checked_table(backend.converts, plugin, "converts"),
            device_requirements=checked_table(
                backend.device_requirements, plugin, "device_requirements"
            ),
        )

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def for_job(self) -> BackendCode:
        converter = locate_code(self.plugin, self.converter or self.code) if self.converts else ""
        return BackendCode(
            locate_code(self.plugin, self.code),
            converter,
            self.devices,
            self.precisions,
            self.thread_safe,
            self.asynchronous,
            self.batch_sizes,
        )

    @property
    def all_options(self) -> dict[str, Any]:
        return self.options | self.plugin.flag_values

    def packages(self, device: str) -> Packages:
        return self.requirements + self.device_requirements.get(device, Packages())

    def version(self, installed: Mapping[str, str]) -> str:
        """Return the version for a result's folder, from the `installed` packages."""
        packages = (name.lower().replace("_", "-") for name in self.version_of)
        # The version of a server is listed under its backend's name.
        names = [self.name, *packages] if self.service else packages
        return next((installed[name] for name in names if name in installed), "default")

    def can_read(self, file_type: str) -> bool:
        return not self.needs_weights or self._type_or_state_dict(file_type) in self.reads

    def conversion(self, file_type: str) -> Packages | None:
        """Return the packages for converting this file type, or None if the backend cannot."""
        return self.converts.get(self._type_or_state_dict(file_type))

    def check_code(self) -> None:
        loaders = [CONNECT] if self.asynchronous else [LOADERS[name] for name in self.abilities]
        check_code(self.plugin, "code", self.code, ["version()", *loaders])
        if self.converts:
            key = "converter" if self.converter else "code"
            check_code(self.plugin, key, self.converter or self.code, ["convert(workload, folder)"])

    def _type_or_state_dict(self, file_type: str) -> str:
        named = (HUB, *_COMPILED, *self.reads, *self.converts)
        return file_type if file_type in named else STATE_DICT

    def _check_values(self) -> None:
        for key in ("abilities", "devices", "precisions"):
            if not getattr(self, key):
                raise bad_fact(self.plugin, key, "is empty")
        for key in ("reads", "converts"):
            for name in getattr(self, key):
                if name not in (HUB, STATE_DICT) and not re.fullmatch(r"\.[^.]+", name):
                    problem = f"holds `{name}`, which is no file type"
                    hint = f"write `{HUB}`, `{STATE_DICT}` or a file's last suffix, such as `.onnx`"
                    raise bad_fact(self.plugin, key, problem, hint)
        if self.asynchronous and not {"generate", "transcribe"}.issuperset(self.abilities):
            raise bad_fact(self.plugin, "asynchronous", "is only for `generate` and `transcribe`")
