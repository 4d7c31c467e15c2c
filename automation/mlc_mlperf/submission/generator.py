"""Laying out a submission tree from a folder of results."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import write_json, write_text
from mlc_mlperf.submission import builder
from mlc_mlperf.submission.backups import backup_folder
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.draft import Draft
from mlc_mlperf.submission.entries import SystemEntry, choose_entries
from mlc_mlperf.submission.files import first_few
from mlc_mlperf.submission.generated_files import GeneratedFiles, users_files
from mlc_mlperf.submission.merge import add_unchanged_files, lost_results, merge
from mlc_mlperf.submission.preprocess import preprocess
from mlc_mlperf.submission.reports.text import system_table
from mlc_mlperf.submission.request import SubmissionRequest, check_folders
from mlc_mlperf.submission.source_code import saved_plugins
from mlc_mlperf.submission.staging import StagingArea, open_staging
from mlc_mlperf.submission.tiers import fill_tiers
from mlc_mlperf.submission.tree import Place, scenarios, submitters, systems
from mlc_mlperf.submission.truncation import truncate_tree


@contextmanager
def generate(request: SubmissionRequest, note: Callable[[str], None]) -> Iterator[Draft]:
    """Build the new tree in a staging area. The submission changes once the draft is installed."""
    request = replace(request, root=request.root.resolve())
    check_folders(request)
    entries, changes = choose_entries(request, note)
    with open_staging(request.root, note) as staging:
        if request.clean:
            _expect_only_generated(request.root)
        draft = Draft(staging, note, changes)
        for entry in entries:
            _build(entry, staging.built, request)
        if request.truncate and truncate_tree(staging.built, staging.backups, note):
            backups = backup_folder(request.root)
            draft.notes_once_installed.append(f"the full accuracy logs are backed up in {backups}")
        if request.preprocessing:
            changes += preprocess(
                staging.built, request.round, request.options, request.preprocessing
            )
        if request.both_tiers:
            for line in fill_tiers(staging.built, request.round, request.options):
                note(line)
        if not systems(staging.built, request.round):
            raise MlperfError(
                f"no result in `{request.results}` can be submitted to {request.round.name}",
                details=changes,
                hint="check --version and --category, or repeat those runs",
            )
        plugins = saved_plugins(run for entry in entries for run in entry.runs)
        existing = None if request.clean else request.root
        for submitter in submitters(staging.built, request.round):
            for line in builder.add_documents(submitter, existing, plugins):
                note(line)
        _merge_with_existing(draft, [entry.place for entry in entries], request)
        yield draft


def _expect_only_generated(root: Path) -> None:
    if names := users_files(root):
        raise MlperfError(
            f"--clean refuses `{root}`: it holds files that the generator did not make",
            details=first_few(names),
            hint="move them away, or leave out --clean to replace only the systems in the results",
        )


def _build(entry: SystemEntry, root: Path, request: SubmissionRequest) -> None:
    place = replace(entry.place, root=root)
    write_json(place.description, entry.description)
    nameplates = sorted(entry.source.folder.glob("*power.yaml"))
    if nameplates and request.round.rules.nameplate_power:
        shutil.copyfile(nameplates[0], place.nameplate)
    for run in entry.runs:
        target = replace(place, model=run.model, scenario=run.scenario)
        builder.copy_run(run, target, request.power_documents)


def _merge_with_existing(draft: Draft, generated: list[Place], request: SubmissionRequest) -> None:
    """Combine the newly built results with the parts of the old submission that are kept."""
    staging = draft.staging
    built = systems(staging.built, request.round)
    for submitter, places in _places_to_replace(built, generated, request).items():
        draft.notes_once_installed += merge(submitter, staging, places, keep_old=not request.clean)
        draft.notes_once_installed += lost_results(submitter, staging)
        draft.parts.append(f"{submitter.division}/{submitter.submitter}")
    _write_tables(staging, built, request)
    add_unchanged_files(staging, draft.parts)


def _places_to_replace(
    built: list[Place], generated: list[Place], request: SubmissionRequest
) -> dict[Place, list[Place]]:
    """Return, for each submitter that changes, the old systems or results to replace."""
    # A result that preprocessing moved to the open division replaces only the same result there.
    moved = [
        replace(result, root=request.root)
        for system in built
        if replace(system, root=request.root) not in generated
        for result in scenarios(system)
    ]
    by_submitter: dict[Place, list[Place]] = {
        each: [] for each in (submitters(request.root, request.round) if request.clean else ())
    }
    for place in generated + moved:
        by_submitter.setdefault(replace(place, system="", model="", scenario=""), []).append(place)
    return by_submitter


def _write_tables(staging: StagingArea, built: list[Place], request: SubmissionRequest) -> None:
    """Write each new system's README. This follows the merge, so it lists older results too."""
    file_lists: dict[Path, GeneratedFiles] = {}
    for system in check_tree(staging.merged, request.round, request.options).systems:
        place = system.place
        if replace(place, root=staging.built) in built:
            write_text(place.readme, system_table(system, "github") + "\n")
            if place.base not in file_lists:
                file_lists[place.base] = GeneratedFiles(place.base)
            file_lists[place.base].record(str(place.readme.relative_to(place.base)))
    for generated in file_lists.values():
        generated.save()
