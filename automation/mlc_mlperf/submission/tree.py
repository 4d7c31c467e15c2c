"""Where each part of a result lives in a submission tree."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.files import folders_in

DIVISIONS = ("closed", "network", "open")
CALIBRATION = ("calibration.md", "documentation/calibration.md")
ENDPOINT_CONFIGS = ("config.yaml", "config.yml")


@dataclass(frozen=True)
class Place:
    """A submitter's folder, or a system, model or scenario in it. Names are folder names."""

    root: Path
    round: Round = field(compare=False, repr=False)
    division: str
    submitter: str
    system: str = ""
    model: str = ""
    scenario: str = ""

    @property
    def base(self) -> Path:
        return self.root / self.division / self.submitter

    @property
    def results(self) -> Path:
        return self._under("results")

    @property
    def measurements(self) -> Path:
        return self._under(self.round.layout.measurements)

    @property
    def compliance(self) -> Path:
        return self._under(self.round.layout.compliance)

    @property
    def folders(self) -> list[Path]:
        """The folders that hold this place's files: three, or one in a merged tree."""
        return list(dict.fromkeys([self.results, self.measurements, self.compliance]))

    @property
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
        """A submitter's systems, a system's models, or a model's scenarios."""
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
    """The file by which an endpoint run is told from a LoadGen run."""
    return next((folder / name for name in ENDPOINT_CONFIGS if (folder / name).is_file()), None)


def scenario_folders_in(root: Path) -> Iterator[Path]:
    """Those of every submitter, whatever the round."""
    return (each for division in DIVISIONS for each in (root / division).glob("*/results/*/*/*"))
