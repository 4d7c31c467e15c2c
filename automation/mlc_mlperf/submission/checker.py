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
from mlc_mlperf.submission.tree import Place, endpoint_config, submitters
from mlc_mlperf.submission.verdict import Result, SystemResults, TreeVerdict

GIVE_THE_TREE = "give --submission_dir the folder that holds `closed` or `open`"


def how_to_find_results(root: Path, round: Round, submitter: str) -> str:
    """Return a hint for a tree in which no results were found."""
    names = sorted({each.submitter for each in submitters(root, round)})
    if submitter and names and submitter not in names:
        return f"give --submitter one of {', '.join(names)}"
    if any(root.glob("*/*/*/performance")) or any(root.glob("*_results/*/*/*/performance")):
        return "these are results: `mlcr generate,inference,submission` makes a tree of them"
    return GIVE_THE_TREE


def check_tree(root: Path, round: Round, options: CheckOptions | None = None) -> TreeVerdict:
    """Check every submitter in the tree at `root`, without changing it."""
    if not root.is_dir():
        raise MlperfError(f"there is no submission folder `{root}`", hint=GIVE_THE_TREE)
    verdict = TreeVerdict(root, round, options or CheckOptions())
    findings = Findings(root, verdict.options)
    layout.check_root(root, findings)
    places = submitters(root, round, verdict.options.submitter)
    if not places:
        wanted = f"DIVISION/{verdict.options.submitter or 'SUBMITTER'}/results"
        fix = how_to_find_results(root, round, verdict.options.submitter)
        findings.add(root, "tree/no-results", "no results", wanted, fix)
    verdict.problems += findings.problems
    for submitter in places:
        _check_submitter(submitter, verdict)
    # Results of one model share a source folder, so its problem would be listed several times.
    verdict.problems = list(dict.fromkeys(verdict.problems))
    return verdict


def _check_submitter(place: Place, verdict: TreeVerdict) -> None:
    findings = Findings(place.root, verdict.options)
    layout.check_submitter(place, findings)
    mapping: dict[str, str] = {}
    if place.is_open and (place.base / MAPPING).exists():
        with findings.unreadable_as("coverage/mapping"):
            findings.read_text(place.base / MAPPING, "coverage")
            mapping = read_mapping(place.base / MAPPING)
    _expect_children(place, "a system", findings)
    verdict.problems += findings.problems
    for system in place.children():
        _check_system(SystemResults(system), mapping, verdict)


def _check_system(system: SystemResults, mapping: Mapping[str, str], verdict: TreeVerdict) -> None:
    findings = Findings(verdict.root, verdict.options)
    check_system(system, findings)
    _expect_children(system.place, "a model", findings)
    for model in system.place.children():
        _expect_children(model, "a scenario", findings)
        benchmark = coverage.check_model(model, system.category, mapping, findings)
        if benchmark is None:
            continue
        for place in model.children():
            findings.problems += _check_scenario(place, system, benchmark, verdict.options).problems
    verdict.systems.append(system)
    verdict.problems += findings.problems


def _expect_children(place: Place, what: str, findings: Findings) -> None:
    if not place.children():
        fix = "add the results, or remove what describes them"
        findings.add(place.results, "tree/no-results", "no folder in it", f"one for {what}", fix)


def _check_scenario(
    place: Place, system: SystemResults, benchmark: BenchmarkRules, options: CheckOptions
) -> Findings:
    findings = Findings(place.root, options, short_run=options.short_run and place.is_open)
    if place.scenario.lower() in map(str.lower, options.skipped_scenarios):
        return findings
    scenario = coverage.check_scenario(place, benchmark, system.category, findings)
    if scenario is not None:
        result = Result(place, system, benchmark.in_scenario(scenario), scenario)
        _check_result(result, findings)
        result.problems = findings.problems
        system.results.append(result)
    return findings


def _check_result(result: Result, findings: Findings) -> None:
    folder = result.place.results
    config = None if (folder / RUN).is_dir() else endpoint_config(folder)
    check_measurements(result, findings, loadgen=config is None)
    if config is not None:
        check_endpoint_run(result, config, findings)
        return
    check_accuracy(result, findings)
    log = check_performance(result, folder / RUN, findings)
    if log is not None and (folder / "performance/power").exists():
        check_power(result, log, findings)
    if not result.place.is_open and not findings.options.turns_off("compliance"):
        check_compliance(result, findings)
