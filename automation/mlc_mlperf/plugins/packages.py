"""The Python packages that plug-ins need, as `get,python-env` takes them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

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
        """For `sets: <<<PREFIX_SETS>>>` and `packages: <<<PREFIX_PIP>>>` of `get,python-env`."""
        return {f"{prefix}_SETS": ",".join(self.sets), f"{prefix}_PIP": ",".join(self.pip)}

    def check(self, plugin: Plugin, key: str) -> None:
        if not self.pip:
            return
        from packaging.requirements import InvalidRequirement, Requirement

        for text in self.pip:
            try:
                Requirement(text)
            except InvalidRequirement:
                hint = "write each as pip does, such as `scipy==1.15.3`"
                problem = f"holds `{text}`, which is no requirement"
                raise bad_fact(plugin, f"{key}.pip", problem, hint) from None
