"""Laying out a submission tree from a folder of results."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import write_json, write_text
from mlc_mlperf.rounds import Round, scenario_name
from mlc_mlperf.submission import builder
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.describe import DESCRIPTION
from mlc_mlperf.submission.files import is_within
from mlc_mlperf.submission.identity import UNNAMED, Identity, descriptions, system_name
from mlc_mlperf.submission.merge import lost_results, merge
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.ownership import users_files
from mlc_mlperf.submission.preprocess import Preprocessing, preprocess
from mlc_mlperf.submission.provenance import why_unofficial
from mlc_mlperf.submission.reports.text import system_table
from mlc_mlperf.submission.sources import (
    Run,
    SourceSystem,
    folders_read,
    read_systems,
    unread_parts,
)
from mlc_mlperf.submission.tree import MAPPING, Place, backup_folder, scenarios, submitters, systems
from mlc_mlperf.submission.truncation import truncate_tree
from mlc_mlperf.submission.workshop import Workshop, open_workshop

Note = Callable[[str], None]
LEAVE_OUT = "or add --preprocess_submission=yes to leave them out"


@dataclass(frozen=True)
class Order:
    """What to generate. `results` is the folder that holds the systems."""

    results: Path
    root: Path
    round: Round
    identity: Identity = field(default_factory=Identity)
    options: CheckOptions = field(default_factory=CheckOptions)
    systems: Sequence[str] = ()
    clean: bool = False
    truncate: bool = True
    preprocessing: Preprocessing | None = None
    power_documents: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A system in one division."""

    place: Place
    source: SourceSystem
    description: dict[str, Any]
    runs: list[Run]


def generate(order: Order, note: Note) -> list[str]:
    """Build the tree aside, move it into place, and return what preprocessing changed."""
    order = replace(order, root=order.root.resolve())
    check_folders(order)
    entries, changes = _choose_entries(order, note)
    with open_workshop(order.root, note) as workshop:
        if order.clean:
            _expect_only_generated(order.root)
        for entry in entries:
            _build(entry, workshop.built, order)
        if order.truncate:
            truncate_tree(workshop.built, backup_folder(order.root), note)
        if order.preprocessing:
            changes += preprocess(workshop.built, order.round, order.options, order.preprocessing)
        if not systems(workshop.built, order.round):
            raise MlperfError(
                f"no result in `{order.results}` is fit to submit to {order.round.name}",
                details=changes,
                hint="check --version and --category, or repeat those runs",
            )
        _finish(workshop.built, order, note)
        _install(workshop, [entry.place for entry in entries], order, note)
    return changes


def check_folders(order: Order) -> None:
    """Refuse folders that overlap, since the results must never be written to."""
    root, backups = order.root, backup_folder(order.root)
    for folder, role in ((root, "the submission folder"), (backups, "the folder for backups")):
        if folder.exists() and not folder.is_dir():
            raise MlperfError(
                f"{role} `{folder}` is a file", hint="choose another --submission_dir"
            )
        for results in folders_read(order.results):
            if is_within(results, folder):
                raise MlperfError(
                    f"{role} `{folder}` holds the results `{results}`",
                    hint="choose a --submission_dir of its own, beside the results",
                )
            if is_within(folder, results):
                raise MlperfError(
                    f"{role} `{folder}` is inside the results, which are never written to",
                    hint=f"choose a --submission_dir outside `{results.resolve()}`",
                )


def _expect_only_generated(root: Path) -> None:
    if names := users_files(root):
        more = [f"and {len(names) - 10} more"] if names[10:] else []
        raise MlperfError(
            f"--clean refuses `{root}`: it holds files that the generator did not make",
            details=names[:10] + more,
            hint="move them away, or leave out --clean to replace only the systems in the results",
        )


def _choose_entries(order: Order, note: Note) -> tuple[list[Entry], list[str]]:
    """The systems to lay out, and a line for each run that is left out."""
    sources = read_systems(order.results, order.round, order.systems)
    unusable = list(dict.fromkeys(line for source in sources for line in source.unusable))
    if unusable and not order.preprocessing:
        raise MlperfError(
            f"some runs in `{order.results}` are incomplete or unreadable",
            details=unusable,
            hint=f"finish or mend them, {LEAVE_OUT}",
        )
    entries = [each for source in sources if source.runs for each in _entries(source, order, note)]
    if not entries:
        raise MlperfError(
            f"`{order.results}` holds no complete run",
            details=unusable,
            hint="--results_dir names the folder that a run was given, or the one with the systems",
        )
    _expect_distinct(entries, order)
    _expect_one_meaning(entries)
    for line in unread_parts(order.results, (run for source in sources for run in source.runs)):
        note(line)
    barred = _bar_unofficial(entries)
    if barred and not order.preprocessing:
        raise MlperfError(
            "a trial or `_short` run cannot enter the closed division",
            details=barred,
            hint=f"repeat them with `_official,_full`, use --division=open, {LEAVE_OUT}",
        )
    return entries, [f"left out {line}" for line in unusable + barred]


def _entries(source: SourceSystem, order: Order, note: Note) -> list[Entry]:
    name = system_name(source, order.identity)
    versions = descriptions(source, order.identity, order.round)
    if not source.description:
        note(
            f"{source.folder.name} has no {DESCRIPTION}, so it is taken as "
            f"{versions[0]['system_type']} and its fields stay blank; "
            "`mlcr get,mlperf,sut,description` on that machine writes one"
        )
    if versions[0]["submitter"] == UNNAMED:
        note(f"{source.folder.name} is filed under `{UNNAMED}`: give --submitter=NAME")
    return [
        Entry(
            Place(order.root, order.round, each["division"], str(each["submitter"]), name),
            source,
            each,
            list(source.runs),
        )
        for each in versions
    ]


def _expect_distinct(entries: list[Entry], order: Order) -> None:
    machines = {str(entry.source.description.get("system_name")) for entry in entries}
    if order.identity.hw_name and len(machines) > 1:
        raise MlperfError(
            "--hw_name would give several machines one name",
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


def _expect_one_meaning(entries: list[Entry]) -> None:
    """A submitter has one mapping for all systems."""
    seen: dict[tuple[Path, str], Run] = {}
    for entry in entries:
        for run in entry.runs:
            first = seen.setdefault((entry.place.base, run.model), run)
            if first.benchmark != run.benchmark:
                raise MlperfError(
                    f"the model name `{run.model}` stands for two benchmarks",
                    details=[f"{each.benchmark} in {each.folder}" for each in (first, run)],
                    hint=f"rename one model's folder, and its entry in {MAPPING}",
                )


def _bar_unofficial(entries: list[Entry]) -> list[str]:
    lines = []
    for entry in entries:
        for run in [] if entry.place.is_open else list(entry.runs):
            if reason := why_unofficial(run.provenance):
                entry.runs.remove(run)
                lines.append(f"{entry.place.label}/{run.model}/{run.scenario}: it is {reason}")
    return lines


def _build(entry: Entry, root: Path, order: Order) -> None:
    place = replace(entry.place, root=root)
    write_json(place.description, entry.description)
    nameplates = sorted(entry.source.folder.glob("*power.yaml"))
    if nameplates and order.round.rules.nameplate_power:
        shutil.copyfile(nameplates[0], place.nameplate)
    for run in entry.runs:
        target = replace(place, model=run.model, scenario=run.scenario)
        builder.copy_run(run, target, order.power_documents)


def _finish(root: Path, order: Order, note: Note) -> None:
    for submitter in submitters(root, order.round):
        for line in builder.add_documents(submitter, None if order.clean else order.root):
            note(line)
    for system in check_tree(root, order.round, order.options).systems:
        write_text(system.place.table, system_table(system, "github") + "\n")


def _install(workshop: Workshop, generated: list[Place], order: Order, note: Note) -> None:
    built = [replace(each, root=order.root) for each in systems(workshop.built, order.round)]
    # A result that preprocessing moved joins whatever that system has in the open division.
    replaced = generated + [
        replace(result, root=order.root)
        for system in built
        if system not in generated
        for result in scenarios(replace(system, root=workshop.built))
    ]
    by_submitter: dict[Place, list[Place]] = {
        each: [] for each in (submitters(order.root, order.round) if order.clean else ())
    }
    for place in replaced:
        by_submitter.setdefault(replace(place, system="", model="", scenario=""), []).append(place)
    lines: list[str] = []
    for submitter, places in by_submitter.items():
        lines += merge(submitter, workshop, places, keep_old=not order.clean)
        lines += lost_results(submitter, workshop)
    workshop.swap([f"{each.division}/{each.submitter}" for each in by_submitter])
    for line in lines:
        note(line)
