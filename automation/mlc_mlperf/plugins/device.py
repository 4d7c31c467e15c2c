"""A device's facts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mlc_mlperf.harness.plugin_facts import CPU
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.facts import bad_fact, check_facts
from mlc_mlperf.plugins.packages import Packages, checked_table


@dataclass(frozen=True)
class Device:
    plugin: Plugin
    has_cards: bool = True  # its script then exports them as MLC_DEVICE_CARDS
    remote: bool = False  # it is another machine's, so nothing of this one describes the system
    card: str = ""  # what messages call one, such as `an Acme card`
    variable: str = ""  # shows a process only some of the cards
    # Variables under which `variable` numbers the cards as the device's script lists them.
    numbering: dict[str, str] = field(default_factory=dict)
    # Backends that can use it although their facts do not name it, each with its word for it.
    # `default` is the word of any other backend.
    backends: dict[str, str] = field(default_factory=dict)
    build: str = CPU  # of the pinned frameworks, as `get,python-env --device` takes it
    requirements: dict[str, Packages] = field(default_factory=dict)  # by backend
    precisions: list[str] = field(default_factory=list)  # all that it has, if they are few
    batch_size: int = 0  # the default, in place of the benchmark's
    folder_name: str = ""  # in a system's name; by default the offered name

    @classmethod
    def from_offer(cls, offer: Mapping[str, Any]) -> Device:
        return cls.of(Plugin.from_offer(offer))

    @classmethod
    def of(cls, plugin: Plugin) -> Device:
        device = check_facts(cls, plugin)
        if device.variable and not device.variable.isidentifier():
            raise bad_fact(plugin, "variable", "must be the name of an environment variable")
        return replace(
            device, requirements=checked_table(device.requirements, plugin, "requirements")
        )

    def name_in(self, backend: Backend) -> str:
        """What the backend calls this device; empty if it cannot use it."""
        names = (self.backends.get(backend.name), self.plugin.name, self.backends.get("default"))
        return next((name for name in names if name and name in backend.devices), "")
