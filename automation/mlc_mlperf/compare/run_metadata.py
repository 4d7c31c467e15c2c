"""The files that describe a run, wherever mlcrun, mlcflow or a round's submission puts them."""

from __future__ import annotations

import glob
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from mlc_mlperf.compare.discovery import RunFiles
from mlc_mlperf.logs import LogError
from mlc_mlperf.rounds import scenario_name
from mlc_mlperf.runner.phases import RECORD
from mlc_mlperf.submission.files import read_fields, read_object, read_text, read_versioned
from mlc_mlperf.submission.names import DESCRIPTION, MAPPING, PROVENANCE, RUN, SUT_INFO
from mlc_mlperf.submission.provenance import UNOFFICIAL_SUFFIX
from mlc_mlperf.submission.results_folder import style_of

Fields = dict[str, Any]
_MEASUREMENTS = "measurements.json"
_NEAREST_FOLDERS = 3  # how many folders above bare logs may name their benchmark


class RunMetadata:
    """Reads a run's optional files. A damaged one adds to `warnings` and is treated as absent."""

    def __init__(self, files: RunFiles, warnings: list[str]) -> None:
        self.files = files
        self._warnings = warnings
        folder = files.folder
        in_layout = scenario_name(folder.name) and not files.is_bare
        self.model_folder = folder.parent.name if in_layout else ""
        self.system_folder = folder.parent.parent if in_layout else folder
        self.execution_mode = style_of(self.system_folder.parent)
        self._submitter = None  # the submitter's folder, if the run is in a submission tree
        self._own_folders = [folder, folder / RUN, folder / "accuracy"]
        if in_layout and self.system_folder.parent.name == "results":
            self._submitter = self.system_folder.parent.parent
            inside = folder.relative_to(self.system_folder.parent)
            self._own_folders.append(self._submitter / "measurements" / inside)

    @property
    def plain_model_folder(self) -> str:
        """The model folder's name in lower case, without a suffix such as `-trial`."""
        return UNOFFICIAL_SUFFIX.sub("", self.model_folder.lower())

    @cached_property
    def provenance(self) -> Fields:
        """The run's mlcrun-result.json. A damaged one is an error, since it could hide a trial."""
        paths = [folder / PROVENANCE for folder in self._own_folders]
        return next((read_versioned(path) for path in paths if path.exists()), {})

    @cached_property
    def measurements(self) -> Fields:
        names = (_MEASUREMENTS, f"{self.system_folder.name}.json", "model-info.json")
        paths = [folder / name for name in names for folder in self._own_folders]
        paths += self._own_folders[-1].glob(f"{glob.escape(self.system_folder.name)}_*.json")
        return self._first(paths)

    @cached_property
    def description(self) -> Fields:
        paths = [folder / DESCRIPTION for folder in (self.system_folder, *self._own_folders)]
        if self._submitter:
            paths.append(self._submitter / "systems" / f"{self.system_folder.name}.json")
        return self._first(paths)

    @cached_property
    def sut_info(self) -> Fields:
        return self.read_object(self.system_folder / SUT_INFO)

    @cached_property
    def versions(self) -> Fields:
        folders = (self.system_folder, *self._own_folders)
        return self._first([folder / "mlc-version-info.json" for folder in folders])

    @cached_property
    def benchmark_names(self) -> list[str]:
        """The names that may be the benchmark's, the most reliable first."""
        folders = [*self._own_folders, self.system_folder, *filter(None, [self._submitter])]
        mapped = (self.read_object(folder / MAPPING).get(self.model_folder) for folder in folders)
        nearest = self.files.folder.parts[: -_NEAREST_FOLDERS - 1 : -1]
        by_folder = [self.model_folder] if self.model_folder else nearest
        names = [self.provenance.get("benchmark"), *mapped, *by_folder]
        return [str(name).lower() for name in names if name]

    def phase(self, name: str) -> Fields:
        return self.read_object(self.files.folder / name / RECORD)

    def read_object(self, path: Path, read: Callable[[Path], Fields] = read_object) -> Fields:
        try:
            return read(path) if path.is_file() else {}
        except LogError as error:
            self._warn(error)
            return {}

    def read_text(self, path: Path) -> str:
        try:
            return read_text(path) if path.is_file() else ""
        except LogError as error:
            self._warn(error)
            return ""

    def _first(self, paths: list[Path]) -> Fields:
        return next(filter(None, (self.read_object(path, read_fields) for path in paths)), {})

    def _warn(self, error: LogError) -> None:
        if str(error) not in self._warnings:
            self._warnings.append(str(error))
