"""Finding the systems and runs in a results folder. Nothing here writes to it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.logs import ACCURACY, DETAIL, SUMMARY, LogError, read_detail
from mlc_mlperf.rounds import SCENARIOS, Round, scenario_name
from mlc_mlperf.submission.checks.endpoints import ACCURACY_REPORT, PERFORMANCE_REPORT
from mlc_mlperf.submission.files import (
    BadFile,
    broken_links_in,
    files_under,
    folders_in,
    read_fields,
    read_mapping,
    read_object,
    read_text,
    read_yaml,
)
from mlc_mlperf.submission.log_completeness import expect_whole_responses, expect_whole_summary
from mlc_mlperf.submission.names import DESCRIPTION, MAPPING, RUN, SCORES, SUT_INFO
from mlc_mlperf.submission.provenance import REHEARSAL_SUFFIXES, read_provenance
from mlc_mlperf.submission.tree import endpoint_config

RUN_STYLES = ("valid", "fast", "test")


@dataclass(frozen=True)
class MeasuredRun:
    """One scenario of one model. `model` and `scenario` are its folders' names in the tree."""

    folder: Path
    model: str
    scenario: str
    benchmark: str
    provenance: dict[str, Any]

    @property
    def is_rehearsal(self) -> bool:
        """Whether it is mlcrun's run on the stand-ins, or on a subset of the data."""
        return bool(self.provenance) and self.folder.parent.name.endswith(REHEARSAL_SUFFIXES)


@dataclass
class MeasuredSystem:
    folder: Path
    description: dict[str, Any]
    sut_info: dict[str, Any]
    runs: list[MeasuredRun] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)
    own_benchmarks: list[Path] = field(default_factory=list)  # runs of custom benchmarks


def style_of(folder: Path) -> str:
    """Return the execution mode in a folder name such as `valid_results`, or ""."""
    return next((style for style in RUN_STYLES if folder.name == f"{style}_results"), "")


def systems_folder(results: Path, run_style: str) -> Path:
    """Return the folder that holds the systems, given that folder or a run's `--results_dir`."""
    if not results.is_dir():
        raise MlperfError(
            f"there is no results folder `{results}`",
            hint="run a benchmark first, or name its folder with --results_dir",
        )
    styles = [style for style in RUN_STYLES if (results / f"{style}_results").is_dir()]
    if run_style in styles:
        return results / f"{run_style}_results"
    if styles:
        other = f"give --run_style={styles[0]}"
        if styles[0] != "valid":
            other += " --short_run to rehearse with the short runs"
        raise MlperfError(
            f"`{results}` has no `{run_style}_results`",
            hint=f"run with --execution_mode={run_style}, or {other}",
        )
    if (results / DESCRIPTION).exists() or any(map(_holds_scenarios, _subfolders(results))):
        raise MlperfError(
            f"`{results}` is one system's folder",
            hint=f"give --results_dir={results.parent} --systems={results.name}",
        )
    _expect_depth(results)
    return results


def _expect_depth(results: Path) -> None:
    """Raise an error that names the right folder if `results` is one level too high or too low."""
    if any(results.glob("*/*/*/performance")):
        return
    if run := min(results.glob("*/*/*/*/performance"), default=None):
        raise MlperfError(
            f"the systems are one folder further down than `{results}`",
            hint=f"name one set of them, as in --results_dir={run.parents[3]}",
        )
    if _holds_scenarios(results):
        raise MlperfError(
            f"`{results}` is one model's folder",
            hint=f"give --results_dir={results.parent.parent} --systems={results.parent.name}",
        )


def folders_read(results: Path) -> list[Path]:
    """Return `results`, and each system, model or scenario in it that is a link."""
    found, level = [results], [results]
    for _ in ("system", "model", "scenario"):
        level = [each for folder in level for each in _subfolders(folder)]
        found += [each for each in level if each.is_symlink()]
    return found


def left_out_notes(results: Path, runs: Iterable[MeasuredRun]) -> Iterator[str]:
    """Yield a note for each measurement that will not be in the submission."""
    beside_it = results.parent.glob("*/*/*/performance") if style_of(results) else ()
    for system in sorted({run.parents[2] for run in beside_it} - {results}):
        yield f"{system} is left out: it is not in {results.name}"
    for run in runs:
        folder = run.folder / "performance"
        if (run.folder / RUN / "spl.txt").exists() and not (folder / "power").is_dir():
            yield f"the power readings in {folder} are left out: it has no `power` folder"
        for name in folders_in(folder):
            if name.startswith("run_") and name != "run_1":
                yield f"{folder / name} is left out: only run_1 is submitted"


def scenario_folders(folder: Path) -> Iterator[Path]:
    for system in _subfolders(folder):
        for model in _subfolders(system):
            yield from _subfolders(model)


def read_systems(folder: Path, round: Round, only: Sequence[str] = ()) -> list[MeasuredSystem]:
    names = [path.name for path in _subfolders(folder)]
    if absent := [name for name in only if name not in names]:
        raise MlperfError(
            f"`{folder}` has no system `{absent[0]}`", hint=f"it has {', '.join(names) or 'none'}"
        )
    return [_read_system(folder / name, round) for name in names if not only or name in only]


def run_file(run: Path, name: str) -> Path:
    """Return the path of a run's file, in its scenario's folder or with its performance logs."""
    paths = [run / name, run / RUN / name]
    return next((path for path in paths if path.exists()), paths[0])


def folder_name(text: str) -> str:
    """Replace the characters that a folder name in a submission may not have."""
    return re.sub(r"^\.|[\s/\\\x00-\x1f]", "_", text)


def _subfolders(folder: Path) -> list[Path]:
    """List the visible subfolders and broken links, which may point to an unmounted disk."""
    names = folders_in(folder) + broken_links_in(folder)
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _holds_scenarios(folder: Path) -> bool:
    return any(scenario_name(name) for name in folders_in(folder))


def _read_system(folder: Path, round: Round) -> MeasuredSystem:
    runs = [run for model in _subfolders(folder) for run in _subfolders(model) or [model]]
    descriptions = [folder / DESCRIPTION, *(run_file(run, DESCRIPTION) for run in runs)]
    system = MeasuredSystem(
        folder,
        description=next((read_fields(path) for path in descriptions if path.exists()), {}),
        sut_info=read_object(folder / SUT_INFO) if (folder / SUT_INFO).exists() else {},
    )
    mapping = read_mapping(folder / MAPPING)
    for run in runs or [folder]:
        if run.is_dir() and not files_under(run):
            continue
        is_run = run.is_dir() and run.parent.parent == folder
        if is_run and _is_of_own_benchmark(run):
            system.own_benchmarks.append(run)
            continue
        errors = _unreadable_files(run) if is_run else [_missing_run_error(run)]
        try:
            if not errors:
                system.runs.append(_read_run(run, round, mapping))
        except LogError as error:
            errors.append(error)
        for each in errors:
            name = os.path.relpath(each.path, folder.parent)
            system.unusable.append(f"{name}: found {each.found}, wanted {each.wanted}")
    return system


def _is_of_own_benchmark(run: Path) -> bool:
    try:
        return bool(read_provenance(run).get("own_benchmark"))
    except LogError:
        return False  # the run is then reported as unreadable


def _missing_run_error(folder: Path) -> LogError:
    if not folder.exists():
        return BadFile(folder, f"a broken link to {folder.readlink()}", "what it points to")
    return BadFile(folder, "no run in it", "SYSTEM/MODEL/SCENARIO folders")


def _read_run(folder: Path, round: Round, mapping: dict[str, str]) -> MeasuredRun:
    provenance = read_provenance(folder)
    if not provenance and read_fields(run_file(folder, "measurements.json")).get("unofficial"):
        provenance = {"format": 1, "official": False}
    model = folder.parent.name
    mapping = {**read_mapping(run_file(folder, MAPPING)), **mapping}
    if not (round.has(model) or model in mapping) and round.has(model.lower()):
        model = model.lower()
    stands_for = str(mapping.get(model) or provenance.get("benchmark") or model)
    if not round.has(stands_for):
        wanted = f"a benchmark of {round.name}, or an entry in {MAPPING} that maps it to one"
        raise BadFile(folder.parent, f"the model `{stands_for}`", wanted)
    benchmark = round.benchmark(stands_for).name
    if round.has(model) and round.find(model) is None:
        model = benchmark  # MLCommons' checker does not know the command line's spelling
    scenario = scenario_name(folder.name) or folder.name
    spelling = folder.name if folder.name == scenario.lower() else scenario
    return MeasuredRun(folder, folder_name(model), spelling, benchmark, provenance)


def _unreadable_files(run: Path) -> list[LogError]:
    """Return an error for each file of the run that is missing, empty or cut off."""
    if scenario_name(run.name) is None:
        return [BadFile(run, f"the name `{run.name}`", f"one of {', '.join(SCENARIOS)}")]
    readers: dict[Path, Any] = {run_file(run, "measurements.json"): read_object}
    if not (run / RUN).is_dir() and (config := endpoint_config(run)):
        readers |= {run / name: read_object for name in (PERFORMANCE_REPORT, ACCURACY_REPORT)}
        readers[config] = read_yaml
    else:
        readers |= dict.fromkeys((run / "accuracy" / SCORES, run_file(run, "user.conf")), read_text)
        readers |= {run / name / SUMMARY: expect_whole_summary for name in (RUN, "accuracy")}
        readers[run / RUN / DETAIL] = lambda path: read_detail(path)["result_validity"]
        readers[run / "accuracy" / DETAIL] = read_detail
        readers[run / "accuracy" / ACCURACY] = expect_whole_responses
    errors = []
    for path, read in readers.items():
        try:
            read(path)
        except LogError as error:
            errors.append(error)
    return errors
