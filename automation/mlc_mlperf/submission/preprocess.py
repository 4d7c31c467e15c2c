"""Preprocessing a newly built tree: dropping invalid results and inferring missing ones."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from mlc_mlperf.files import write_json
from mlc_mlperf.logs import DETAIL, read_detail
from mlc_mlperf.rounds import Round
from mlc_mlperf.submission.checker import check_tree
from mlc_mlperf.submission.checks.coverage import allowed_scenarios, missing_scenarios
from mlc_mlperf.submission.checks.measurements import POWER_DOCUMENTS
from mlc_mlperf.submission.checks.performance import INFERRED_FROM
from mlc_mlperf.submission.files import files_in, remove_empty_folders
from mlc_mlperf.submission.findings import Problem
from mlc_mlperf.submission.names import RUN
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.tree import Place, submitters, systems
from mlc_mlperf.submission.verdict import Result

# A result that breaks only these rules is still valid in the open division.
CLOSED_ONLY = ("compliance/", "accuracy/target", "accuracy/upper-limit", "coverage/scenario")
# Adding or editing a file fixes these, so the result is kept.
FIXABLE = ("measurements/", "accuracy/hash", "accuracy/truncated", "accuracy/samples")


@dataclass(frozen=True)
class Preprocessing:
    infer_scenarios: bool = True
    infer_low_accuracy: bool = True


def preprocess(root: Path, round: Round, options: CheckOptions, wanted: Preprocessing) -> list[str]:
    """Change the tree at `root`, and return a line for each change."""
    changes = []
    for result in check_tree(root, round, options).results:
        if problems := _errors(result, ("power/",)):
            _strip_power(result.place)
            changes.append(
                f"removed the power data of {result.place.label}: {_summarize(problems)}"
            )
    for system in check_tree(root, round, options).systems:
        for _, results in groupby(system.results, lambda result: result.place.model):
            changes += _preprocess_model(list(results), options, wanted)
    _remove_emptied(root, round)
    if wanted.infer_low_accuracy and systems(root, round):
        changes += _infer_low_accuracy(check_tree(root, round, options).results)
    return changes


def _errors(result: Result, rules: tuple[str, ...] = ("",)) -> list[Problem]:
    return [each for each in result.problems if each.fatal and each.rule.startswith(rules)]


def _summarize(problems: Sequence[Problem]) -> str:
    first = problems[0]
    more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
    name = "/".join(Path(first.file).parts[6:]) or Path(first.file).name
    return f"{first.rule} in {name}, found {first.found}, wanted {first.wanted}{more}"


def _strip_power(place: Place) -> None:
    for name in ("power", "ranging"):
        shutil.rmtree(place.results / "performance" / name, ignore_errors=True)
    (place.results / RUN / "spl.txt").unlink(missing_ok=True)
    for name in files_in(place.measurements):
        if name.startswith(POWER_DOCUMENTS):
            (place.measurements / name).unlink()


def _preprocess_model(
    results: list[Result], options: CheckOptions, wanted: Preprocessing
) -> Iterator[str]:
    """Drop, move to the open division or infer one model's results, yielding each change."""
    benchmark, category, place = results[0].benchmark, results[0].system.category, results[0].place
    in_category = not results[0].system.accepted or bool(benchmark.required_scenarios(category))
    valid, open_only = [], []
    for result in results:
        problems = [each for each in _errors(result) if not each.rule.startswith(FIXABLE)]
        invalid = [each for each in problems if not each.rule.startswith(CLOSED_ONLY)]
        if invalid or (not in_category and place.round.rules.category_binds_open):
            _remove(result.place)
            reason = _summarize(invalid) if invalid else f"{category} has no {benchmark.name}"
            yield f"dropped {result.place.label}: {reason}"
        elif problems:
            open_only.append((result, _summarize(problems)))
        else:
            valid.append(result)
    inferable = _inferable(valid) if wanted.infer_scenarios else {}
    present = [*(result.scenario for result in valid), *inferable, *options.skipped_scenarios]
    missing = missing_scenarios(benchmark, category, present)
    if (missing or not in_category) and not place.is_open:
        reason = f"the model has no valid {', '.join(missing)} result"
        open_only += [
            (each, reason if in_category else f"{category} has no such model") for each in valid
        ]
        inferable = {}
    for result, reason in open_only:
        _move_to_open(result)
        yield f"moved {result.place.label} to the open division: {reason}"
    for scenario, source in inferable.items():
        name = scenario.lower() if source.place.scenario.islower() else scenario
        duplicate(source.place, target := replace(source.place, scenario=name))
        yield f"inferred {target.label} from {source.scenario}"


def _inferable(valid: list[Result]) -> dict[str, Result]:
    """Map each missing scenario to the measured result that it can be inferred from."""
    measured = {
        each.scenario: each
        for each in valid
        if not each.inferred
        and "edge" in each.system.category
        and (each.place.results / RUN).is_dir()
    }
    inferable = {}
    for scenario, sources in INFERRED_FROM.items():
        source = next((measured[name] for name in sources if name in measured), None)
        absent = all(result.scenario != scenario for result in valid)
        if source and absent and _supports(source, scenario):
            inferable[scenario] = source
    return inferable


def _supports(source: Result, scenario: str) -> bool:
    if scenario not in allowed_scenarios(source.benchmark, source.system.category):
        return False
    log = read_detail(source.place.results / RUN / DETAIL)
    return scenario != "MultiStream" or bool(log.get("early_stopping_latency_ms"))


def _infer_low_accuracy(results: list[Result]) -> Iterator[str]:
    """Copy each -99.9 model to its missing -99 tier, whose target it also meets."""
    models = {replace(result.place, scenario=""): result for result in results}
    present = {(place.description, result.benchmark.name) for place, result in models.items()}
    for place, result in models.items():
        low = replace(place, model=place.model.removesuffix(".9"))
        benchmark = place.round.find(low.model)
        if (
            benchmark is not None
            and result.benchmark.name == f"{benchmark.name}.9"
            and benchmark.required_scenarios(result.system.category)
            and (place.description, benchmark.name) not in present
            and not low.results.exists()
        ):
            duplicate(place, low)
            yield f"copied {place.label} to {low.model}"


def duplicate(source: Place, target: Place) -> None:
    for old, new in zip(source.folders, target.folders, strict=True):
        if old.is_dir():
            shutil.copytree(old, new)


def _remove(place: Place) -> None:
    for folder in place.folders:
        shutil.rmtree(folder, ignore_errors=True)


def _move_to_open(result: Result) -> None:
    place, target = result.place, replace(result.place, division="open")
    if not target.results.exists():
        for test in place.compliance.glob("TEST*"):
            shutil.rmtree(test)
        duplicate(place, target)
        write_json(target.description, {**result.system.description, "division": "open"})
        if place.nameplate.exists():
            shutil.copyfile(place.nameplate, target.nameplate)
    _remove(place)


def _remove_emptied(root: Path, round: Round) -> None:
    remove_empty_folders(root)
    root.mkdir(exist_ok=True)
    for submitter in submitters(root, round):
        if not submitter.children():
            shutil.rmtree(submitter.base)
        for name in files_in(submitter.base / "systems"):
            system = replace(submitter, system=name.removesuffix(".json"))
            if name.endswith(".json") and not system.results.exists():
                system.description.unlink()
                system.nameplate.unlink(missing_ok=True)
