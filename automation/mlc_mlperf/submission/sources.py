"""Finding the systems and runs in a results folder, which is only ever read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.logs import ACCURACY, DETAIL, SUMMARY, LogError, read_detail
from mlc_mlperf.rounds import SCENARIOS, Round, scenario_name
from mlc_mlperf.submission.checks.endpoints import ACCURACY_REPORT, PERFORMANCE_REPORT
from mlc_mlperf.submission.describe import DESCRIPTION
from mlc_mlperf.submission.files import (
    BadFile,
    files_under,
    folders_in,
    read_mapping,
    read_object,
    read_text,
    read_yaml,
)
from mlc_mlperf.submission.provenance import read_provenance
from mlc_mlperf.submission.tree import MAPPING, RUN, endpoint_config
from mlc_mlperf.submission.truncation import SCORES, defect_of

RUN_STYLES = ("valid", "fast", "test")
SUT_INFO = "mlc-sut-info.json"


@dataclass(frozen=True)
class Run:
    """One scenario of one model. `model` and `scenario` are its folders' names in the tree."""

    folder: Path
    model: str
    scenario: str
    benchmark: str
    provenance: dict[str, Any]


@dataclass
class SourceSystem:
    folder: Path
    description: dict[str, Any]
    sut_info: dict[str, Any]
    runs: list[Run] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)


def style_of(folder: Path) -> str:
    """The execution mode that a folder such as `valid_results` is named for."""
    return next((style for style in RUN_STYLES if folder.name == f"{style}_results"), "")


def systems_folder(results: Path, run_style: str) -> Path:
    """The folder that holds the systems, given that one or the one that a run was given."""
    if not results.is_dir():
        raise MlperfError(
            f"there is no results folder `{results}`",
            hint="run a benchmark first, or name its folder with --results_dir",
        )
    styles = [style for style in RUN_STYLES if (results / f"{style}_results").is_dir()]
    if run_style in styles:
        return results / f"{run_style}_results"
    if styles:
        raise MlperfError(
            f"`{results}` has no `{run_style}_results`",
            hint=f"run with --execution_mode={run_style}, or give --run_style={styles[0]}",
        )
    if (results / DESCRIPTION).exists() or any(map(_holds_scenarios, _subfolders(results))):
        raise MlperfError(
            f"`{results}` is one system's folder",
            hint=f"give --results_dir={results.parent} --systems={results.name}",
        )
    return results


def scenario_folders(folder: Path) -> Iterator[Path]:
    for system in _subfolders(folder):
        for model in _subfolders(system):
            yield from _subfolders(model)


def read_systems(folder: Path, round: Round, only: Sequence[str] = ()) -> list[SourceSystem]:
    names = [path.name for path in _subfolders(folder)]
    if absent := [name for name in only if name not in names]:
        raise MlperfError(
            f"`{folder}` has no system `{absent[0]}`", hint=f"it has {', '.join(names) or 'none'}"
        )
    return [_read_system(folder / name, round) for name in names if not only or name in only]


def beside(run: Path, name: str) -> Path:
    """A run's own file, which is in its scenario's folder or with its performance logs."""
    paths = [run / name, run / RUN / name]
    return next((path for path in paths if path.exists()), paths[0])


def folder_name(text: str) -> str:
    """Without what the checker forbids in a name, or what would make it a path."""
    return re.sub(r"^\.|[\s/\\\x00-\x1f]", "_", text)


def _subfolders(folder: Path) -> list[Path]:
    return [folder / name for name in folders_in(folder) if not name.startswith(".")]


def _holds_scenarios(folder: Path) -> bool:
    return any(scenario_name(name) for name in folders_in(folder))


def _read_system(folder: Path, round: Round) -> SourceSystem:
    runs = [run for model in _subfolders(folder) for run in _subfolders(model) or [model]]
    descriptions = [folder / DESCRIPTION, *(beside(run, DESCRIPTION) for run in runs)]
    system = SourceSystem(
        folder,
        description=next((read_object(path) for path in descriptions if path.exists()), {}),
        sut_info=read_object(folder / SUT_INFO) if (folder / SUT_INFO).exists() else {},
    )
    mapping = read_mapping(folder / MAPPING)
    for run in runs or [folder]:
        errors = _defects(run) if run.parent.parent == folder else [_no_run(run)]
        try:
            if not errors:
                system.runs.append(_read_run(run, round, mapping))
        except LogError as error:
            errors.append(error)
        for each in errors if files_under(run) else ():
            name = os.path.relpath(each.path, folder.parent)
            system.unusable.append(f"{name}: found {each.found}, wanted {each.wanted}")
    return system


def _no_run(folder: Path) -> LogError:
    return BadFile(folder, "no run in it", "SYSTEM/MODEL/SCENARIO folders")


def _read_run(folder: Path, round: Round, mapping: dict[str, str]) -> Run:
    provenance = read_provenance(folder)
    model = folder.parent.name
    mapping = {**read_mapping(beside(folder, MAPPING)), **mapping}
    stands_for = str(mapping.get(model) or provenance.get("benchmark") or model)
    if not round.has(stands_for):
        wanted = f"a benchmark of {round.name}, or an entry in {MAPPING} that maps it to one"
        raise BadFile(folder.parent, f"the model `{stands_for}`", wanted)
    benchmark = round.benchmark(stands_for).name
    if round.has(model) and round.find(model) is None:
        model = benchmark  # a spelling for commands, which the checker would not know
    scenario = scenario_name(folder.name) or folder.name
    spelling = folder.name if folder.name == scenario.lower() else scenario
    return Run(folder, folder_name(model), spelling, benchmark, provenance)


def _defects(run: Path) -> list[LogError]:
    """Every file that the run lacks, or that is empty or cut off."""
    if scenario_name(run.name) is None:
        return [BadFile(run, f"the name `{run.name}`", f"one of {', '.join(SCENARIOS)}")]
    readers: dict[Path, Any] = {beside(run, "measurements.json"): read_object}
    if not (run / RUN).is_dir() and (config := endpoint_config(run)):
        readers |= {run / name: read_object for name in (PERFORMANCE_REPORT, ACCURACY_REPORT)}
        readers[config] = read_yaml
    else:
        texts = (f"{RUN}/{SUMMARY}", f"accuracy/{SUMMARY}", f"accuracy/{SCORES}")
        readers |= dict.fromkeys((*map(run.joinpath, texts), beside(run, "user.conf")), read_text)
        readers[run / RUN / DETAIL] = lambda path: read_detail(path)["result_validity"]
        readers[run / "accuracy" / DETAIL] = read_detail
        readers[run / "accuracy" / ACCURACY] = _expect_whole
    errors = []
    for path, read in readers.items():
        try:
            read(path)
        except LogError as error:
            errors.append(error)
    return errors


def _expect_whole(log: Path) -> None:
    if defect := defect_of(log) if log.is_file() else "no such file":
        raise BadFile(log, defect, "the log of a finished run")
