"""Where each part of a result lives in a submission tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.files import folders_in

DIVISIONS = ("closed", "network", "open")
CALIBRATION = ("calibration.md", "documentation/calibration.md")
ENDPOINT_CONFIGS = ("config.yaml", "config.yml")


@dataclass(frozen=True)
class Place:
    """A position in the tree: a submitter, or one of its systems, models or scenarios.

    The fields are folder names. The properties give the paths of the files that belong there.
    """

    root: Path
    round: Round = field(compare=False, repr=False)
    division: str
    submitter: str
    system: str = ""
    model: str = ""
    scenario: str = ""

    @cached_property
    def base(self) -> Path:
        """The submitter's folder, DIVISION/SUBMITTER."""
        return self.root / self.division / self.submitter

    @cached_property
    def results(self) -> Path:
        return self._under("results")

    @cached_property
    def measurements(self) -> Path:
        return self._under(self.round.layout.measurements)

    @cached_property
    def compliance(self) -> Path:
        return self._under(self.round.layout.compliance)

    @property
    def folders(self) -> list[Path]:
        """The folders that hold this place's files: three, or one in rounds that merge them."""
        return list(dict.fromkeys([self.results, self.measurements, self.compliance]))

    @cached_property
    def description(self) -> Path:
        return self.base / "systems" / f"{self.system}.json"

    @property
    def nameplate(self) -> Path:
        return self.base / "systems" / f"{self.system}_power.yaml"

    @property
    def readme(self) -> Path:
        """The README that holds the system's table of results."""
        return self.base / self.round.layout.measurements / self.system / "README.md"

    @property
    def source(self) -> Path:
        return self.base / self.round.layout.source / self.model

    @property
    def is_open(self) -> bool:
        return self.division == "open"

    @property
    def label(self) -> str:
        return "/".join(filter(None, (self.division, self.system, self.model, self.scenario)))

    def children(self) -> list[Place]:
        """Return a submitter's systems, a system's models, or a model's scenarios."""
        names = folders_in(self.results)
        if self.model:
            return [replace(self, scenario=name) for name in names]
        if self.system:
            return [replace(self, model=name) for name in names]
        return [replace(self, system=name) for name in names]

    def _under(self, folder: str) -> Path:
        return self.root.joinpath(
            self.division, self.submitter, folder, self.system, self.model, self.scenario
        )


def submitters(root: Path, round: Round, only: str = "") -> list[Place]:
    return [
        Place(root, round, division, name)
        for division in DIVISIONS
        for name in folders_in(root / division)
        if only in ("", name)
    ]


def systems(root: Path, round: Round) -> list[Place]:
    return [system for submitter in submitters(root, round) for system in submitter.children()]


def scenarios(system: Place) -> list[Place]:
    return [scenario for model in system.children() for scenario in model.children()]


def endpoint_config(folder: Path) -> Path | None:
    """Return the config file that marks `folder` as an endpoint run, if it has one."""
    return next((folder / name for name in ENDPOINT_CONFIGS if (folder / name).is_file()), None)


def scenario_folders_in(root: Path) -> Iterator[Path]:
    """Yield every submitter's scenario folders. This does not depend on the round."""
    return (each for division in DIVISIONS for each in (root / division).glob("*/results/*/*/*"))
