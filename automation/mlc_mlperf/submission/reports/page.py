"""One self-contained page with the verdict, charts and tables."""

from __future__ import annotations

from collections.abc import Sequence

from mlc_mlperf import messaging
from mlc_mlperf.rounds import SCENARIOS
from mlc_mlperf.submission.findings import Problem
from mlc_mlperf.submission.reports import text
from mlc_mlperf.submission.verdict import Result, SystemResults, TreeVerdict
from mlc_report.charts import Bar, BarChart
from mlc_report.page import Block, Card, Facts, Page, Section, Style, Table, Text
from mlc_report.text import SEPARATOR, distinct_labels, figure

FACTS = {
    "Processor": ("host_processors_per_node", "host_processor_model_name"),
    "Accelerator": ("accelerators_per_node", "accelerator_model_name"),
    "Framework": ("framework",),
    "Operating system": ("operating_system",),
    "Hardware notes": ("hw_notes",),
    "Software notes": ("sw_notes",),
}
TEST_STYLES: dict[str, Style] = {"passed": "good", "failed": "bad", "missing": "bad"}


def render_page(verdict: TreeVerdict, changes: Sequence[str] = ()) -> str:
    blocks: list[Block] = [
        _verdict(verdict),
        Section("Problems", [_problem(each) for each in verdict.errors], id="problems"),
        Section("Changes made by preprocessing", [Text(line) for line in changes], id="changes"),
        Section(
            f"{'Results' if verdict.is_rejected_by_mlcommons else 'Accepted results'}, unverified",
            _charts(verdict),
            side_by_side=True,
        ),
        Section("Systems", [_system(each, verdict) for each in verdict.systems], id="systems"),
        Section("Warnings", [_problem(each) for each in verdict.warnings], id="warnings"),
    ]
    unofficial = dict.fromkeys(result.unofficial for result in verdict.results if result.unofficial)
    return Page(
        f"MLPerf Inference {verdict.round.name} submission",
        blocks,
        [f"This submission contains {what}, which is not an MLPerf result." for what in unofficial],
        [f"Made by mlcrun. {messaging.NOT_VERIFIED}", messaging.TRADEMARK],
        filter_hint="system, model or scenario",
    ).render()


def _verdict(verdict: TreeVerdict) -> Card:
    lines = [f"{text.counts_line(verdict)}."]
    if not verdict.passed:
        lines.append(f"The rejected tree is in {verdict.root}.")
    blocks = [Text(line) for line in [*lines, *text.caveats(verdict)]]
    blocks += [Text(line, "code") for line in (verdict.official.errors if verdict.official else ())]
    if verdict.passed:
        return Card("Passed mlcrun's checks", blocks, "good", "verdict")
    return Card("Not ready to submit", blocks, "bad", "verdict")


def _problem(problem: Problem) -> Card:
    facts = {name.title(): getattr(problem, name) for name in ("file", "found", "wanted", "fix")}
    return Card(problem.rule, [Facts(facts)], "bad" if problem.fatal else "")


def _system(system: SystemResults, verdict: TreeVerdict) -> Card:
    place, description = system.place, system.description
    facts = {
        name: " \N{MULTIPLICATION SIGN} ".join(str(description.get(key, "?")) for key in keys)
        for name, keys in FACTS.items()
        if description.get(keys[-1]) not in (None, "", "N/A")
    }
    names = (place.system, place.submitter, place.division, system.category)
    rows = [_row(result, verdict.is_rejected_by_mlcommons) for result in system.results]
    return Card(
        str(description.get("system_name") or place.system),
        [
            Text(SEPARATOR.join(filter(None, names)), "soft"),
            Facts(facts),
            Table([*text.HEADERS, "Verdict"], rows, numeric=(3, 4, 5)),
            *(Text(line, "soft") for result in system.results for line in text.remarks(result)),
        ],
    )


def _row(result: Result, is_rejected_by_mlcommons: bool) -> list[Text]:
    _, *cells = text.table_row(result)
    passed = Text("within mlcrun's rules") if is_rejected_by_mlcommons else Text("accepted", "good")
    verdict = passed if result.accepted else Text("rejected", "bad")
    styled = [Text(cell, TEST_STYLES.get(cell, "")) for cell in cells]
    return [Text(result.model_name or result.place.model), *styled, verdict]


def _charts(verdict: TreeVerdict) -> list[BarChart]:
    """Return a chart for each group of comparable results: same benchmark, scenario and unit."""
    groups: dict[tuple[str, str, bool], list[tuple[Result, float]]] = {}
    results = verdict.accepted_results
    for result in sorted(results, key=lambda r: (r.benchmark.name, SCENARIOS.index(r.scenario))):
        title = f"{result.benchmark.name}{SEPARATOR}{result.scenario}"
        groups.setdefault((title, result.unit, result.is_stream), []).append((result, result.value))
        if power := result.power:
            groups.setdefault((title, power.unit, True), []).append((result, power.value))
    return [_chart(*key, figures) for key, figures in groups.items()]


def _chart(
    title: str, unit: str, lower_is_better: bool, figures: list[tuple[Result, float]]
) -> BarChart:
    figures = sorted(figures, key=lambda pair: pair[1], reverse=not lower_is_better)
    details = [
        {"weights": r.weight_data_types, "submitter": r.place.submitter, "folder": r.place.model}
        for r, _ in figures
    ]
    labels = distinct_labels([_label(result) for result, _ in figures], details)
    bars = [
        Bar(label, value, figure(value), colour=int(result.place.is_open))
        for label, (result, value) in zip(labels, figures, strict=True)
    ]
    return BarChart(title, bars, f"{unit}, {'lower' if lower_is_better else 'higher'} is better")


def _label(result: Result) -> str:
    place = result.place
    own_model = result.model_name if result.model_name != result.benchmark.name else ""
    marks = {
        "open": place.is_open,
        "inferred": result.inferred,
        "not official": bool(result.unofficial),
    }
    name = SEPARATOR.join(filter(None, (place.system, own_model)))
    shown = ", ".join(mark for mark, applies in marks.items() if applies)
    return f"{name} ({shown})" if shown else name
