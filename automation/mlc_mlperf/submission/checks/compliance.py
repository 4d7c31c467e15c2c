"""Rules for the compliance tests of the closed and network divisions."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from mlc_mlperf.logs import ACCURACY
from mlc_mlperf.submission.checks.accuracy import read_metrics
from mlc_mlperf.submission.checks.performance import check_run
from mlc_mlperf.submission.files import read_text
from mlc_mlperf.submission.findings import Findings, quoted
from mlc_mlperf.submission.names import RUN, SCORES, SPEED_VERDICT, answers_verdict
from mlc_mlperf.submission.verdict import Result

PASS = "TEST PASS"
TIMED_TESTS = ("TEST01", "TEST04", "TEST05")
FALLBACK_FILES = ("baseline_accuracy.txt", "compliance_accuracy.txt")
TOKEN_CHECKS = {"First token": ("True", "Skipped"), "EOS": ("True",), "Sample length": ("True",)}
AGAIN = "remove the cause and repeat the test"


def check_compliance(result: Result, findings: Findings) -> None:
    for test in result.benchmark.compliance:
        folder = result.place.compliance / test
        if not folder.is_dir():
            fix = f"run {test} (--compliance=yes), or submit in the open division"
            findings.add(folder, "compliance/missing", "no such folder", f"the logs of {test}", fix)
            result.tests[test] = "missing"
            continue
        test_findings = Findings(findings.root, findings.options)
        _check_test(result, test, folder, test_findings)
        result.tests[test] = "failed" if test_findings.errors else "passed"
        # A rule that the test's run breaks is reported as a compliance rule.
        findings.problems += [
            replace(each, rule=f"compliance/{each.rule.partition('/')[2]}")
            for each in test_findings.problems
        ]


def _check_test(result: Result, test: str, folder: Path, findings: Findings) -> None:
    round = result.place.round
    if test in TIMED_TESTS:
        check_run(
            result, folder / RUN, findings, round.test05_seeds if test == "TEST05" else round.seeds
        )
        _expect_pass(folder / SPEED_VERDICT, findings)
    verdict = folder / answers_verdict(test)
    with findings.unreadable_as("compliance/files"):
        if test == "TEST01":
            _check_responses(result, verdict, findings)
        elif test == "TEST06":
            _check_tokens(verdict, findings)
        elif test not in TIMED_TESTS:
            _expect_pass(verdict, findings, whole_line=test == "TEST08")


def has_pass_line(text: str) -> bool:
    """Whether a line says only `TEST PASS`, as MLCommons' checker requires of TEST01 and TEST08."""
    return PASS in map(str.strip, text.splitlines())


def _expect_pass(path: Path, findings: Findings, whole_line: bool = False) -> None:
    with findings.unreadable_as("compliance/files"):
        text = read_text(path)
        if not (has_pass_line(text) if whole_line else PASS in text):
            findings.add(
                path, "compliance/verdict", quoted(text.strip().splitlines()[-1]), PASS, AGAIN
            )


def _check_responses(result: Result, verdict: Path, findings: Findings) -> None:
    """Check that TEST01's responses equal the accuracy run's, or score within the tolerance."""
    folder, identical = verdict.parent, has_pass_line(read_text(verdict))
    files = (ACCURACY, SCORES) if identical else (ACCURACY, SCORES, *FALLBACK_FILES)
    paths = [folder / "accuracy" / name for name in FALLBACK_FILES]
    if not identical and not any(path.exists() for path in paths):
        fix = f"score the same samples from both runs into accuracy/{' and '.join(FALLBACK_FILES)}"
        shown = "responses that differ from the accuracy run's"
        findings.add(verdict, "compliance/verdict", shown, PASS, fix)
        return
    optional = () if result.place.round.rules.exact_test01_files else FALLBACK_FILES
    findings.expect_files(folder / "accuracy", "compliance/files", files, optional)
    if identical:
        return
    baseline, tested = (
        read_metrics(result, path, findings.read_text(path, "compliance")) for path in paths
    )
    for metric, tolerance in result.benchmark.test01_tolerance_percent.items():
        before, after = float(baseline.get(metric, 0)), float(tested.get(metric, 0))
        if result.benchmark.test01_drifts(metric, before, after):
            shown = f"{metric} = {tested.get(metric, 'nothing')}"
            wanted = (
                f"within {tolerance}% of the baseline's {baseline.get(metric, 'missing value')}"
            )
            findings.add(paths[1], "compliance/accuracy", shown, wanted, AGAIN)


def _check_tokens(path: Path, findings: Findings) -> None:
    lines = (line.partition(" check pass:") for line in read_text(path).splitlines())
    answers = {name.strip(): answer.strip() for name, _, answer in lines}
    for name, good in TOKEN_CHECKS.items():
        if answers.get(name) not in good:
            shown = f"{name} check pass: {answers.get(name, 'no such line')}"
            findings.add(path, "compliance/verdict", shown, " or ".join(good), AGAIN)
