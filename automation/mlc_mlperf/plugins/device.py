"""The facts that a device plug-in declares in its meta.yaml."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from mlc_mlperf.plugins import Plugin, PluginFacts
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.facts import bad_fact, check_facts, standard_precisions
from mlc_mlperf.plugins.packages import Packages, checked_table


@dataclass(frozen=True)
class Device(PluginFacts):
    has_cards: bool = True  # its script then exports them as MLC_DEVICE_CARDS
    remote: bool = False  # the hardware is another machine's, so this one is not described
    card: str = ""  # how messages name one card, such as `an Acme card`
    variable: str = ""  # the environment variable that limits a process to some cards
    # Variables that make `variable` number the cards in the order that the device's script does.
    numbering: dict[str, str] = field(default_factory=dict)
    # Backends that do not list this device but can use it, each with its own name for the device.
    # The key `default` covers all other backends.
    backends: dict[str, str] = field(default_factory=dict)
    build: Literal["cpu", "cuda", "rocm", "xpu"] = "cpu"  # which build of a framework to install
    requirements: dict[str, Packages] = field(default_factory=dict)  # by backend
    precisions: list[str] = field(default_factory=list)  # set only if the device supports few
    batch_size: int = 0  # replaces the benchmark's default
    folder_name: str = ""  # in a system's name; by default the offered name

    @classmethod
    def of(cls, plugin: Plugin) -> Device:
        device = check_facts(cls, plugin)
        if device.variable and not device.variable.isidentifier():
            raise bad_fact(plugin, "variable", "must be the name of an environment variable")
        return replace(
            device,
            precisions=standard_precisions(device.precisions),
            requirements=checked_table(device.requirements, plugin, "requirements"),
        )

    def name_in(self, backend: Backend) -> str:
        """Return the backend's name for this device, or an empty string if it cannot use it."""
        names = (self.backends.get(backend.name), self.plugin.name, self.backends.get("default"))
        known = {name.lower(): name for name in backend.devices}
        return next((known[name.lower()] for name in names if name and name.lower() in known), "")
