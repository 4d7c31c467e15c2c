"""Choosing which runs of the results enter which division, and under what names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import scenario_name
from mlc_mlperf.submission.names import DESCRIPTION, MAPPING
from mlc_mlperf.submission.provenance import why_unofficial
from mlc_mlperf.submission.request import SubmissionRequest
from mlc_mlperf.submission.results_folder import (
    MeasuredRun,
    MeasuredSystem,
    left_out_notes,
    read_systems,
)
from mlc_mlperf.submission.system_identity import UNNAMED, descriptions, system_name
from mlc_mlperf.submission.tree import Place

LEAVE_OUT = "or add --preprocess_submission=yes to leave them out"


@dataclass(frozen=True)
class SystemEntry:
    """A system and its runs, entered in one division."""

    place: Place
    source: MeasuredSystem
    description: dict[str, Any]
    runs: list[MeasuredRun]


def choose_entries(
    request: SubmissionRequest, note: Callable[[str], None]
) -> tuple[list[SystemEntry], list[str]]:
    """Return the systems to lay out, and a message for each run that is left out."""
    sources = read_systems(request.results, request.round, request.systems)
    for run in (run for source in sources for run in source.own_benchmarks):
        note(f"{run} is left out: it is a custom benchmark, not an MLPerf one")
    unusable = list(dict.fromkeys(line for source in sources for line in source.unusable))
    if unusable and any(source.runs for source in sources) and not request.preprocessing:
        raise MlperfError(
            f"some runs in `{request.results}` are incomplete or unreadable",
            details=unusable,
            hint=f"finish or repeat them, {LEAVE_OUT}",
        )
    if not request.options.short_run:
        _leave_out_rehearsals(sources, note)
    entries = [
        each for source in sources if source.runs for each in _entries(source, request, note)
    ]
    if not entries:
        raise MlperfError(
            f"`{request.results}` holds no complete run",
            details=unusable,
            hint="finish or repeat the runs; --results_dir names the folder that a run was given, "
            "or the one with the systems",
        )
    _expect_distinct(entries, request)
    _expect_one_benchmark_per_model(entries)
    for line in left_out_notes(request.results, (run for source in sources for run in source.runs)):
        note(line)
    unofficial = _remove_unofficial_runs(entries)
    if unofficial and not request.preprocessing:
        raise MlperfError(
            "a trial, unofficial or `_short` run cannot enter the closed division",
            details=unofficial,
            hint=f"repeat them with `_official,_full`, use --division=open, {LEAVE_OUT}",
        )
    return entries, [f"left out {line}" for line in unusable + unofficial]


def _leave_out_rehearsals(sources: list[MeasuredSystem], note: Callable[[str], None]) -> None:
    """Drop the runs that a rehearsal left beside real ones. If there are only those, they stay."""
    if all(run.is_rehearsal for source in sources for run in source.runs):
        return
    for source in sources:
        for run in (run for run in source.runs if run.is_rehearsal):
            note(f"{run.folder} is left out: it is a rehearsal, which only `--short_run` takes")
        source.runs = [run for run in source.runs if not run.is_rehearsal]


def _entries(
    source: MeasuredSystem, request: SubmissionRequest, note: Callable[[str], None]
) -> list[SystemEntry]:
    name = system_name(source, request.overrides)
    by_division = descriptions(source, request.overrides, request.round)
    if not (source.description or request.overrides.description):
        note(
            f"{source.folder.name} has no {DESCRIPTION}, so its category is "
            f"{by_division[0]['system_type']} and its fields stay blank; "
            "`mlcr get,mlperf,sut,description` on that machine writes one"
        )
    if by_division[0]["submitter"] == UNNAMED:
        note(f"{source.folder.name} is filed under `{UNNAMED}`: give --submitter=NAME")
    return [
        SystemEntry(
            Place(request.root, request.round, each["division"], str(each["submitter"]), name),
            source,
            each,
            list(source.runs),
        )
        for each in by_division
    ]


def _expect_distinct(entries: list[SystemEntry], request: SubmissionRequest) -> None:
    """Refuse results in which two systems or two runs would get the same folder in the tree."""
    machines = {str(entry.source.description.get("system_name")) for entry in entries}
    if request.overrides.hw_name and len(machines) > 1:
        raise MlperfError(
            "--hw_name would give several machines one name",
            details=sorted(machines),
            hint="choose one with --systems=FOLDER",
        )
    if request.overrides.description and len(machines) > 1:
        raise MlperfError(
            "--system_description would give several machines one description",
            details=sorted(machines),
            hint="choose one with --systems=FOLDER",
        )
    taken: dict[Place, Path] = {}
    for entry in entries:
        claims = [(entry.place, entry.source.folder)] + [
            (
                replace(entry.place, model=run.model, scenario=scenario_name(run.scenario) or ""),
                run.folder,
            )
            for run in entry.runs
        ]
        for place, folder in claims:
            if taken.setdefault(place, folder) != folder:
                raise MlperfError(
                    f"two folders would both become `{place.label}`",
                    details=[str(taken[place]), str(folder)],
                    hint="choose one with --systems, or move one out of the results",
                )


def _expect_one_benchmark_per_model(entries: list[SystemEntry]) -> None:
    """Refuse a model name that stands for two benchmarks: a submitter has only one mapping."""
    seen: dict[tuple[Path, str], MeasuredRun] = {}
    for entry in entries:
        for run in entry.runs:
            first = seen.setdefault((entry.place.base, run.model), run)
            if first.benchmark != run.benchmark:
                raise MlperfError(
                    f"the model name `{run.model}` stands for two benchmarks",
                    details=[f"{each.benchmark} in {each.folder}" for each in (first, run)],
                    hint=f"rename one model's folder, and its entry in {MAPPING}",
                )


def _remove_unofficial_runs(entries: list[SystemEntry]) -> list[str]:
    """Remove unofficial runs from entries outside the open division, with a message for each."""
    lines = []
    for entry in entries:
        for run in [] if entry.place.is_open else list(entry.runs):
            if reason := why_unofficial(run.provenance):
                entry.runs.remove(run)
                lines.append(f"{entry.place.label}/{run.model}/{run.scenario}: it is {reason}")
    return lines
