"""The tables and the list of problems that the terminal shows."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from mlc_mlperf.rounds import SAMPLES_PER_QUERY
from mlc_mlperf.submission.checks.accuracy import DECIMAL
from mlc_mlperf.submission.checks.power import LEFT_TO_MLCOMMONS
from mlc_mlperf.submission.findings import Problem
from mlc_mlperf.submission.names import RUN
from mlc_mlperf.submission.options import LENGTH_RULES
from mlc_mlperf.submission.verdict import Result, SystemResults, TreeVerdict
from mlc_report.text import plural, printable

TESTS = ("TEST01", "TEST04")
HEADERS = (
    *("Model", "Scenario", "Accuracy", "Throughput", "Latency (in ms)"),
    *("Power Efficiency (in samples/J)", *TESTS),
)


def system_table(system: SystemResults, style: str = "simple") -> str:
    # In a terminal the units go below the names, or the table is wider than most windows.
    headers = [name.replace(" (", "\n(") for name in HEADERS] if style == "simple" else HEADERS
    rows = [table_row(result) for result in system.results]
    table = tabulate(rows, headers, style, disable_numparse=True)
    notes = [line for result in system.results for line in remarks(result)]
    if style == "simple":
        notes += dict.fromkeys(line for result in system.results for line in _units(result))
    if any(cell.startswith("X ") for row in rows for cell in row[2:]):
        notes.append("X marks a figure from a run that breaks a rule.")
    return "\n\n".join([table, "\n".join(f"- {line}" for line in notes)]).rstrip()


def _units(result: Result) -> Iterator[str]:
    """Yield what a result's cells measure, where the table's headings do not say."""
    if len(result.accuracy) > 1:
        yield f"The accuracy of {result.place.model} is ({', '.join(result.accuracy)})."
    if result.score is not None and result.unit.startswith("Tokens") and _has_logs(result):
        yield f"The throughput of {result.place.model} is in tokens a second."


def table_row(result: Result) -> list[str]:
    def cell(value: object, kind: str) -> str:
        return "-" if not value else f"X {value}" if kind in result.failed_kinds else str(value)

    throughput = latency = None
    if result.score is not None and result.is_stream:
        # The throughput is computed from the rounded latency, as in mlcflow's tables.
        latency = round(result.score, 3) or result.score
        throughput = _rounded(SAMPLES_PER_QUERY[result.scenario] * 1000 / latency) if latency else 0
    elif result.score is not None:
        throughput = _rounded(result.score)
    return [
        result.place.model,
        result.place.scenario,
        cell(_accuracy(result), "accuracy"),
        cell(throughput, "performance"),
        cell(latency, "performance"),
        cell(result.power and _rounded(result.power.efficiency), "power"),
        *(result.tests.get(test, "-") for test in TESTS),
    ]


def remarks(result: Result) -> Iterator[str]:
    """Yield the notes on a result that go below the table."""
    name = f"{result.place.model} {result.place.scenario}"
    if result.unofficial:
        yield f"{name} is {result.unofficial}, and not an MLPerf result."
    if result.inferred and result.score is not None:
        yield f"{name} is inferred from {result.logged_scenario}."
    for test, outcome in result.tests.items():
        if test not in TESTS and outcome != "passed":
            yield f"{name}: {test} {outcome}."


def problem_text(problem: Problem, root: Path) -> str:
    return (
        f"{'problem' if problem.fatal else 'warning'}: {root / problem.file}\n"
        f"  rule:   {problem.rule}\n  found:  {problem.found}\n"
        f"  wanted: {problem.wanted}\n  fix:    {problem.fix}"
    )


def counts_line(verdict: TreeVerdict) -> str:
    counts = verdict.counts()
    power = f" ({counts['power_results']} with power)" if counts["power_results"] else ""
    outcome = "within mlcrun's rules" if verdict.is_rejected_by_mlcommons else "accepted"
    return (
        f"{plural(counts['results'], 'result')}{power} on {plural(counts['systems'], 'system')} "
        f"{outcome} for {verdict.round.name}; {plural(counts['problems'], 'problem')}, "
        f"{plural(counts['warnings'], 'warning')}"
    )


def caveats(verdict: TreeVerdict) -> list[str]:
    """Return notes on which checks were skipped, and on whether MLCommons' checker ran."""
    options, official = verdict.options, verdict.official
    lines = []
    if skipped := [*options.skips, *options.skipped_scenarios]:
        lines.append(f"Checks skipped on request: {', '.join(skipped)}.")
    if options.short_run:
        lines.append("Short runs were allowed in the open division; MLCommons refuses them.")
    if official is not None:
        word = "accepts" if official.accepted else "rejects"
        output = f"MLCommons' checker ({official.source}) {word} this submission"
        but = ", but mlcrun rejects it for the problems listed" if official.accepted else ""
        return [*lines, f"{output}{but if verdict.errors else ''}."]
    if any(result.power for result in verdict.results):
        lines.append(f"Power checks left to MLCommons' checker: {'; '.join(LEFT_TO_MLCOMMONS)}.")
    return [
        *lines,
        "MLCommons' checker decides whether a submission is valid, and it has not run: "
        "add --official_checker=fetch, or the path of a checkout.",
    ]


def full_text(verdict: TreeVerdict) -> str:
    parts = [
        f"{each.place.division}/{each.place.submitter}/{each.place.system}\n{system_table(each)}"
        for each in verdict.systems
        if each.results
    ]
    warnings = verdict.warnings
    if verdict.options.short_run and (short := [w for w in warnings if w.rule in LENGTH_RULES]):
        # The user asked for a rehearsal, so these are expected. The reports list each one.
        rules = ", ".join(dict.fromkeys(each.rule for each in short))
        parts.append(f"warning: rules that the short runs do not meet: {rules}")
        warnings = [each for each in warnings if each.rule not in LENGTH_RULES]
    parts += (problem_text(each, verdict.root) for each in warnings + verdict.errors)
    if verdict.official and verdict.official.errors:
        parts.append("\n  ".join(["MLCommons' checker says:", *verdict.official.errors]))
    text = "\n\n".join([*parts, "\n".join([counts_line(verdict), *caveats(verdict)])])
    # Names and values come from files, which may hold control characters.
    return "\n".join(map(printable, text.split("\n")))


def _has_logs(result: Result) -> bool:
    """An endpoint run has none, and MLCommons scores it in queries a second whatever its unit."""
    return (result.place.results / RUN).is_dir()


def _rounded(value: float) -> float:
    return round(value, 3) or float(f"{value:.3g}")


def _accuracy(result: Result) -> str:
    values = [
        str(round(float(value), 5)) if DECIMAL.fullmatch(value) else value
        for value in result.accuracy.values()
    ]
    return f"({', '.join(values)})" if len(values) > 1 else "".join(values)
