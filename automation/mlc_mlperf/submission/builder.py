"""Copying runs into a new tree, and adding the documents that a submission must have."""

from __future__ import annotations

import codecs
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.files import write_json, write_text
from mlc_mlperf.logs import ACCURACY, DETAIL, SUMMARY
from mlc_mlperf.submission.checks import compliance, endpoints, power
from mlc_mlperf.submission.checks.measurements import POWER_DOCUMENTS
from mlc_mlperf.submission.files import files_in, folders_in, read_fields, read_mapping
from mlc_mlperf.submission.names import MAPPING, PROVENANCE, RUN, SCORES, answers_verdict
from mlc_mlperf.submission.provenance import why_unofficial
from mlc_mlperf.submission.results_folder import MeasuredRun, run_file
from mlc_mlperf.submission.source_code import add_source
from mlc_mlperf.submission.tree import CALIBRATION, ENDPOINT_CONFIGS, Place, scenarios

LOGS = (SUMMARY, DETAIL, ACCURACY)
DOCUMENTS = (
    *("user.conf", "mlperf.conf", "README.md", "README-extra.md", "calibration_process.adoc"),
    *("system_info.txt", "mlc-version-info.json", "os_info.json", "cpu_info.json"),
)
TEMPLATES = {
    "analyzer_table": "# Power analyser\n\nThe submitter has not listed the analyser yet.\n",
    "power_settings": "# Power settings\n\nThe submitter has not described the settings yet.\n",
    "calibration": "# Calibration\n\nThe submitter has not described the calibration yet.\n",
}


def copy_run(run: MeasuredRun, place: Place, power_documents: Mapping[str, Path]) -> None:
    """Copy a run into the tree, taking only the files that MLCommons' checker allows."""
    _copy_logs(run, place)
    if not place.is_open:
        for test in folders_in(run.folder):
            if test.startswith("TEST") or test == "audit":
                _copy_test(
                    run.folder / test, place.compliance / test, place.round.rules.exact_test01_files
                )
    for name in DOCUMENTS:
        _copy(run_file(run.folder, name), place.measurements / name)
    measurements = read_fields(run_file(run.folder, "measurements.json"))
    for pattern in place.round.layout.measurements_files:
        write_json(place.measurements / pattern.format(system=place.system), measurements)
    if run.provenance:
        write_json(place.measurements / PROVENANCE, run.provenance)
    if (place.results / "performance/power").is_dir():
        _copy_power_documents(run, place, power_documents)
    _write_readme(run, place)
    if place.is_open and run.model != run.benchmark:
        add_mapping(place.base / MAPPING, {run.model: run.benchmark})


def add_mapping(path: Path, entries: Mapping[str, str]) -> None:
    write_json(path, {**read_mapping(path), **entries})


def add_documents(place: Place, existing: Path | None, plugins: dict[str, Path]) -> Iterator[str]:
    """Add a submitter's source and calibration file, unless the tree at `existing` has them.

    Yields a note for each document that the submitter still has to write.
    """
    old = replace(place, root=existing or place.root)
    own = (old.base / name for name in CALIBRATION)
    has_calibration = any(path.exists() and not _is_template(path) for path in own)
    if place.round.rules.calibration_file and not has_calibration:
        write_text(place.base / CALIBRATION[0], TEMPLATES["calibration"])
        if not place.is_open:
            yield f"{place.division}/{place.submitter}/{CALIBRATION[0]} is a template: fill it in"
    runs = [run for system in place.children() for run in scenarios(system)]
    yield from add_source(place, old, plugins)
    for stem in POWER_DOCUMENTS:
        paths = (run.measurements / f"{stem}.md" for run in runs)
        if any(map(_is_template, paths)):
            yield f"{stem}.md is a template: put your own beside the results"


def _is_template(path: Path) -> bool:
    return path.is_file() and path.read_bytes() == TEMPLATES[path.stem].encode()


def _copy_logs(run: MeasuredRun, place: Place) -> None:
    source, target = run.folder, place.results
    if not (source / RUN).is_dir():
        reports = (*ENDPOINT_CONFIGS, endpoints.PERFORMANCE_REPORT, endpoints.ACCURACY_REPORT)
        _copy_all(source, target, reports)
        return
    _copy_all(source / "accuracy", target / "accuracy", (*LOGS, SCORES))
    for samples in ("images", "videos"):
        folder = source / "accuracy" / samples
        names = [name for name in files_in(folder) if not name.startswith(".")]
        _copy_all(folder, target / "accuracy" / samples, names)
    if (source / "performance/power").is_dir():
        (target / "performance/power").mkdir(parents=True)
        lists = {"power": power.SESSION_FILES, "ranging": (*LOGS, "spl.txt")}
        for name, files in {**lists, "run_1": lists["ranging"]}.items():
            _copy_all(source / "performance" / name, target / "performance" / name, files)
    else:
        _copy_all(source / RUN, target / RUN, LOGS)


def _copy_test(source: Path, target: Path, exact: bool) -> None:
    verdicts = [name for name in files_in(source) if name.startswith(("verify_", "audit_"))]
    _copy_all(source, target, verdicts)
    # Skip the run's accuracy log, which can be gigabytes. The checker reads the one in accuracy/.
    _copy_all(source / RUN, target / RUN, (SUMMARY, DETAIL))
    verdict = source / answers_verdict(source.name)
    identical = verdict.is_file() and compliance.has_pass_line(
        verdict.read_text("utf-8-sig", "replace")
    )
    names = (
        (ACCURACY, SCORES)
        if identical and exact
        else (ACCURACY, SCORES, *compliance.FALLBACK_FILES)
    )
    _copy_all(source / "accuracy", target / "accuracy", names)


def _copy_power_documents(run: MeasuredRun, place: Place, given: Mapping[str, Path]) -> None:
    folders = [run.folder, *run.folder.parents[:3]]
    for stem in POWER_DOCUMENTS:
        own = [each / name for each in folders for name in files_in(each) if name.startswith(stem)]
        source = given.get(stem) or next(iter(own), None)
        if source is None:
            write_text(place.measurements / f"{stem}.md", TEMPLATES[stem])
        else:
            _copy(source, place.measurements / f"{stem}{source.suffix}")


def _write_readme(run: MeasuredRun, place: Place) -> None:
    path = place.measurements / "README.md"
    own = path.read_bytes() if path.exists() else b""
    heading = f"# MLPerf Inference {place.round.name}\n\nMeasured on `{place.system}`.\n"
    reason = why_unofficial(run.provenance)
    notice = f"**Not an MLPerf result: this is {reason}.**\n\n" if reason else ""
    path.write_bytes(notice.encode() + (own or heading.encode()))


def _copy_all(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        _copy(source / name, target / name)


def _copy(source: Path, target: Path) -> None:
    """Copy a file if it exists. Drop any byte order mark: MLCommons' checker cannot read one."""
    if not source.is_file():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as reader, target.open("wb") as writer:
        if reader.read(3) != codecs.BOM_UTF8:
            reader.seek(0)
        shutil.copyfileobj(reader, writer, 1 << 20)
