"""Walking a submission tree and applying every rule to it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import BenchmarkRules, Round
from mlc_mlperf.submission.checks import coverage, layout
from mlc_mlperf.submission.checks.accuracy import check_accuracy
from mlc_mlperf.submission.checks.compliance import check_compliance
from mlc_mlperf.submission.checks.endpoints import check_endpoint_run
from mlc_mlperf.submission.checks.measurements import check_measurements
from mlc_mlperf.submission.checks.performance import check_performance
from mlc_mlperf.submission.checks.power import check_power
from mlc_mlperf.submission.checks.system import check_system
from mlc_mlperf.submission.files import read_mapping
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.names import MAPPING, RUN
from mlc_mlperf.submission.options import CheckOptions
from mlc_mlperf.submission.results import Result, SystemResults, Verdict
from mlc_mlperf.submission.tree import Place, endpoint_config, submitters

GIVE_THE_TREE = "give --submission_dir the folder that holds `closed` or `open`"


def how_to_find_results(root: Path, round: Round, submitter: str) -> str:
    """The next step when a tree has nothing to work on."""
    names = sorted({each.submitter for each in submitters(root, round)})
    if submitter and names and submitter not in names:
        return f"give --submitter one of {', '.join(names)}"
    if any(root.glob("*/*/*/performance")) or any(root.glob("*_results/*/*/*/performance")):
        return "these are results: `mlcr generate,inference,submission` makes a tree of them"
    return GIVE_THE_TREE


def check_tree(root: Path, round: Round, options: CheckOptions | None = None) -> Verdict:
    """Reads the tree and changes nothing."""
    if not root.is_dir():
        raise MlperfError(
            f"there is no submission folder `{root}`",
            hint=GIVE_THE_TREE,
        )
    verdict = Verdict(root, round, options or CheckOptions())
    found = Findings(root, verdict.options)
    layout.check_root(root, found)
    places = submitters(root, round, verdict.options.submitter)
    if not places:
        wanted = f"DIVISION/{verdict.options.submitter or 'SUBMITTER'}/results"
        fix = how_to_find_results(root, round, verdict.options.submitter)
        found.add(root, "tree/no-results", "no results", wanted, fix)
    verdict.problems += found.problems
    for submitter in places:
        _check_submitter(submitter, verdict)
    # Results of one model share a source folder, and so its problem.
    verdict.problems = list(dict.fromkeys(verdict.problems))
    return verdict


def _check_submitter(place: Place, verdict: Verdict) -> None:
    found = Findings(place.root, verdict.options)
    layout.check_submitter(place, found)
    mapping: dict[str, str] = {}
    if place.is_open and (place.base / MAPPING).exists():
        with found.reading("coverage/mapping"):
            found.text(place.base / MAPPING, "coverage")
            mapping = read_mapping(place.base / MAPPING)
    _expect_children(place, "a system", found)
    verdict.problems += found.problems
    for system in place.children():
        _check_system(SystemResults(system), mapping, verdict)


def _check_system(system: SystemResults, mapping: Mapping[str, str], verdict: Verdict) -> None:
    found = Findings(verdict.root, verdict.options)
    check_system(system, found)
    _expect_children(system.place, "a model", found)
    for model in system.place.children():
        _expect_children(model, "a scenario", found)
        benchmark = coverage.check_model(model, system.category, mapping, found)
        for place in model.children() if benchmark else ():
            assert benchmark is not None
            found.problems += _check_scenario(place, system, benchmark, verdict.options).problems
    verdict.systems.append(system)
    verdict.problems += found.problems


def _expect_children(place: Place, what: str, found: Findings) -> None:
    if not place.children():
        fix = "add the results, or remove what describes them"
        found.add(place.results, "tree/no-results", "no folder in it", f"one for {what}", fix)


def _check_scenario(
    place: Place, system: SystemResults, benchmark: BenchmarkRules, options: CheckOptions
) -> Findings:
    found = Findings(place.root, options, short_run=options.short_run and place.is_open)
    if place.scenario.lower() in map(str.lower, options.skipped_scenarios):
        return found
    scenario = coverage.check_scenario(place, benchmark, system.category, found)
    if scenario is not None:
        result = Result(place, system, benchmark.in_scenario(scenario), scenario)
        _check_result(result, found)
        result.problems = found.problems
        system.results.append(result)
    return found


def _check_result(result: Result, found: Findings) -> None:
    folder = result.place.results
    config = None if (folder / RUN).is_dir() else endpoint_config(folder)
    check_measurements(result, found, loadgen=config is None)
    if config is not None:
        check_endpoint_run(result, config, found)
        return
    check_accuracy(result, found)
    log = check_performance(result, folder / RUN, found)
    if log is not None and (folder / "performance/power").exists():
        check_power(result, log, found)
    if not result.place.is_open and not found.options.turns_off("compliance"):
        check_compliance(result, found)
