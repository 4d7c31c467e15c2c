"""Puts a stand-in, downloaded or given data set into the layout that its task reads."""

from __future__ import annotations

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from mlc_mlperf.benchmarks import data_code, identify, sources
from mlc_mlperf.benchmarks.origins import STAND_IN, Asset, files_under
from mlc_mlperf.files import digest
from mlc_mlperf.harness import untimed
from mlc_mlperf.harness.code import reporting_plugin_errors
from mlc_mlperf.harness.job import Prepare
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.runner.harness_process import HarnessProcess


@dataclass(frozen=True)
class DatasetPreparer:
    benchmark: Benchmark
    folder: Path  # the cache entry, which a container sees at the same path
    labels: Path | None = None  # set if labels were downloaded
    process: HarnessProcess | None = None  # set if `prepare` needs packages

    def stand_in(self, made: str = "") -> Asset:
        """Prepare the trial's data. `made` is the path that its script exported, if it has one."""
        trial = sources.trial_of(self.benchmark)
        path = Path(made)
        if isinstance(trial.dataset, str):
            source = self.benchmark.file(trial.dataset)
            path = self.folder / source.name
            if source.is_dir():
                shutil.copytree(source, path, dirs_exist_ok=True)
            else:
                shutil.copy(source, path)
        identity = _checksum(path / trial.listing)
        path = self._prepared(path, True) if self.process else path
        records = data_code.count_records(self.benchmark, path)
        return Asset(str(path), f"of {trial.description}", STAND_IN, identity, records=records)

    def downloaded(self, download: Path, short: bool) -> Asset:
        checksums = sources.dataset_of(self.benchmark).checksums
        intact = not checksums or identify.matches(download, checksums)
        path = download / next(iter(checksums)) if len(checksums) == 1 else download
        return identify.downloaded_dataset(
            self.benchmark, self._prepared(path, intact), short, intact
        )

    def given(self, path: Path) -> Asset:
        official = self.benchmark.dataset
        intact = identify.has_official_checksums(official, path)
        # A folder is trusted only if checksums cover its files; one official file is not enough.
        trusted = bool(intact and official and (path.is_file() or official.checksums))
        prepared = self._prepared(path, trusted) if self.process or self.labels else path
        return identify.given_dataset(self.benchmark, path, prepared, intact)

    def _prepared(self, path: Path, trusted: bool) -> Path:
        benchmark = self.benchmark
        if not self.process and not data_code.has(benchmark, "prepare"):
            return path
        workload = benchmark.workload(dataset=str(path))
        work = Prepare(
            workload, benchmark.data_module, str(self.folder), str(self.labels or ""), trusted
        )
        if self.process:
            return Path(self.process.run(work, "preparing the data").path)
        with reporting_plugin_errors():
            return Path(untimed.prepare(work))


def _checksum(path: Path) -> str:
    if path.is_file():
        return digest(path, "md5")
    files = sorted(files_under(path))
    listing = "".join(f"{digest(each, 'md5')} {each.relative_to(path)}\n" for each in files)
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest()
