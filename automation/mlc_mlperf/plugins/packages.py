"""The Python packages that a plug-in needs, in the form that `get,python-env` takes."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from mlc_mlperf.files import digest
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.facts import bad_fact

PackageSet = Literal[
    "pytorch", "onnxruntime", "openvino", "tf", "export", "text", "image", "datasets"
]


@dataclass(frozen=True)
class Packages:
    sets: list[PackageSet] = field(default_factory=list)  # pinned, and built for the device
    pip: list[str] = field(default_factory=list)  # any requirement; it wins over the pins

    def __add__(self, other: Packages) -> Packages:
        sets, pip = self.sets + other.sets, self.pip + other.pip
        return Packages(list(dict.fromkeys(sets)), list(dict.fromkeys(pip)))

    def exports(self, prefix: str) -> dict[str, str]:
        """Return the variables for the `sets` and `packages` inputs of `get,python-env`."""
        return {f"{prefix}_SETS": ",".join(self.sets), f"{prefix}_PIP": ",".join(self.pip)}

    def checked(self, plugin: Plugin, key: str) -> Packages:
        """Validate the requirements, and turn a wheel in the plug-in's folder into a file URL."""
        return Packages(self.sets, [_requirement(text, plugin, f"{key}.pip") for text in self.pip])


def checked_table(table: dict[str, Packages], plugin: Plugin, key: str) -> dict[str, Packages]:
    return {name: packages.checked(plugin, f"{key}.{name}") for name, packages in table.items()}


def _requirement(text: str, plugin: Plugin, key: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    requirement = text
    if text.endswith(".whl") and "://" not in text:
        if not (wheel := Path(plugin.folder, text)).is_file():
            raise bad_fact(plugin, key, f"names `{wheel}`, which is missing")
        # With its checksum in the URL, a rebuilt wheel gets a new environment.
        checksum = _checksum(wheel, wheel.stat().st_mtime_ns)
        requirement = f"{wheel.name.partition('-')[0]} @ {wheel.as_uri()}#sha256={checksum}"
    try:
        Requirement(requirement)
    except InvalidRequirement:
        hint = "write each as pip does, such as `scipy==1.15.3`"
        raise bad_fact(plugin, key, f"holds `{text}`, which is no requirement", hint) from None
    return requirement


@cache
def _checksum(wheel: Path, modified: int) -> str:
    """Hash a wheel. `modified` only makes the cache notice a changed file."""
    return digest(wheel)
