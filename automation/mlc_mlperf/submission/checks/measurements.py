"""Rules for the files that say how a result was obtained."""

from __future__ import annotations

from pathlib import Path

from mlc_mlperf.submission.checks.system import expect_filled
from mlc_mlperf.submission.files import ADD_FILE, files_in
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.names import PROVENANCE
from mlc_mlperf.submission.provenance import model_name, read_provenance, why_unofficial
from mlc_mlperf.submission.tree import Place
from mlc_mlperf.submission.verdict import Result

POWER_DOCUMENTS = ("analyzer_table", "power_settings")


def check_measurements(result: Result, findings: Findings, *, loadgen: bool) -> None:
    place = result.place
    for name in ("README.md", "user.conf") if loadgen else ("README.md",):
        _expect_content(place.measurements / name, "measurements/file", findings)
    with findings.unreadable_as("measurements/file"):
        path = _measurements_file(place)
        data = findings.read_object(path, "measurements")
        expect_filled(
            data, place.round.system_fields["measurements"], path, "measurements", findings
        )
        result.weight_data_types = str(data.get("weight_data_types", ""))
        result.model_name = model_name(place.model, data)
        result.unofficial = "a trial run" if data.get("unofficial") else ""
    if (place.results / "performance/power").exists():
        _check_power_documents(place, findings)
    source = place.source if place.round.rules.source_per_model else place.source.parent
    if not source.exists():
        fix = "put the benchmark's source there, or a README that says where it is"
        findings.add(source, "measurements/source", "no such folder", "the source", fix)
    with findings.unreadable_as("measurements/file"):
        _check_provenance(result, findings)


def _measurements_file(place: Place) -> Path:
    """Return the measurements file's path. Older rounds name it SYSTEM.json or SYSTEM_IMPL.json."""
    pattern = place.round.layout.measurements_files[0]
    names = [pattern.format(system=place.system)]
    if "{system}" in pattern:
        present = files_in(place.measurements)
        names[:0] = [n for n in present if n.startswith(place.system) and n.endswith(".json")]
    return place.measurements / names[0]


def _expect_content(path: Path, rule: str, findings: Findings) -> None:
    if not path.is_file():
        findings.add(path, rule, "no such file", "this file", ADD_FILE)
    elif not path.stat().st_size:
        findings.add(path, "measurements/empty-file", "an empty file", "its content", "fill it in")


def _check_power_documents(place: Place, findings: Findings) -> None:
    folders = [place.measurements, *place.measurements.parents[:3]]
    for stem in POWER_DOCUMENTS:
        paths = [
            each / name for each in folders for name in files_in(each) if name.startswith(stem)
        ]
        path = paths[0] if paths else place.measurements / f"{stem}.md"
        _expect_content(path, "measurements/power-files", findings)


def _check_provenance(result: Result, findings: Findings) -> None:
    place = result.place
    result.unofficial = why_unofficial(read_provenance(place.measurements)) or result.unofficial
    if result.unofficial:
        findings.add(
            place.measurements / PROVENANCE,
            "measurements/unofficial",
            result.unofficial,
            "MLPerf's model on the whole of MLPerf's data",
            "for the closed division, repeat the run with `_official,_full` in its tags",
            fatal=not place.is_open,
        )
