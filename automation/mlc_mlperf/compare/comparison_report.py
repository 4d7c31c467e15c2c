"""The report of a comparison, with a section for each baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlc_mlperf import messaging
from mlc_mlperf.compare import cells
from mlc_mlperf.compare.measurement import (
    Measurement,
    Metric,
    labels_for,
    labels_within,
    unofficial_notices,
)
from mlc_mlperf.compare.pairing import Comparison, ResultPair
from mlc_mlperf.compare.report import MAX_BARS, PageReport, Record
from mlc_report.charts import Bar, BarChart
from mlc_report.page import Block, Page, Section, Table, Text
from mlc_report.text import figure

BASELINE = "baseline"
SPREAD_TEXTS = {True: "exceeds the spread", False: "within the spread", None: ""}
MAX_TERMINAL_DIFFERENCES = 12  # in the terminal, for each result


def comparison_report(comparison: Comparison) -> PageReport:
    pairs = comparison.pairs
    groups: dict[tuple[Measurement, Metric], list[ResultPair]] = {}
    for pair in pairs:
        groups.setdefault((pair.baseline, pair.metric), []).append(pair)
    tables = [_BaselineGroup(each) for each in groups.values()]
    unpaired = _unpaired(comparison)
    ending = [_unpaired_section(unpaired), *_reading_guide(pairs)]
    compared = [each for group in tables for each in group.runs]
    notices = unofficial_notices([*compared, *(each for _, _, each in unpaired)])
    page = Page(
        "Results against a baseline, unverified",
        [*(group.section() for group in tables), *ending],
        notices,
        [messaging.NOT_VERIFIED, messaging.TRADEMARK],
        "system, model or setting",
    )
    shorter = [*(group.section(MAX_TERMINAL_DIFFERENCES) for group in tables), *ending]
    rows = [record for group in tables for record in group.records()]
    for side, label, each in unpaired:
        record = cells.make_record(each, label, next(iter(each.metrics), None))
        rows.append({"role": f"unpaired {side}", **record})
    metrics: dict[str, float | int | str] = {"pairs": len(pairs)}
    if pairs:
        ratios = [pair.ratio for pair in pairs]
        metrics |= {"lowest_ratio": min(ratios), "highest_ratio": max(ratios)}
    return PageReport(page, rows, metrics, Page(page.title, shorter, notices))


class _BaselineGroup:
    """The results that share a baseline and a metric. They are numbered, the best first."""

    def __init__(self, pairs: list[ResultPair]) -> None:
        self.pairs = sorted(pairs, key=lambda pair: -pair.ratio)
        self.baseline, self.metric = pairs[0].baseline, pairs[0].metric
        self.runs = [self.baseline, *(pair.result for pair in self.pairs)]
        self.labels = labels_within(self.runs)
        self.keys = [BASELINE, *(f"#{number}" for number in range(1, len(self.runs)))]

    def section(self, max_differences: int | None = None) -> Section:
        blocks = [
            self._figures(),
            *(Text(line, "soft") for line in self._remarks()),
            self._chart(),
            *self._latencies(),
            self._differences(max_differences),
        ]
        named = next((each for each in self.runs if each.is_identified), self.baseline)
        return Section(named.title, blocks)

    def records(self) -> Iterator[Record]:
        yield {"role": BASELINE, **cells.make_record(self.baseline, self.labels[0], self.metric)}
        for pair, label in zip(self.pairs, self.labels[1:], strict=True):
            yield {
                "role": "result",
                **cells.make_record(pair.result, label, self.metric),
                "ratio": pair.ratio,
                "exceeds_spread": pair.exceeds_spread,
                "baseline": str(self.baseline.path),
                **{f"differs.{name}": " -> ".join(both) for name, both in pair.differences.items()},
            }

    def _figures(self) -> Table:
        pairs = [None, *self.pairs]
        rows = [
            {
                "Run": key,
                "System": label,
                self.metric.unit: figure(run.figure(self.metric).median),
                "Ratio": _ratio_cell(pair) if pair else "",
                "Range": cells.range_text(run.figure(self.metric)),
                "Difference": SPREAD_TEXTS[pair.exceeds_spread] if pair else "",
                "Result": cells.validity_cell(run),
                "Target": cells.target_cell(run),
                "Accuracy": cells.scores_text(run),
            }
            for key, label, run, pair in zip(self.keys, self.labels, self.runs, pairs, strict=True)
        ]
        return cells.make_table(rows, [self.metric.unit, "Ratio"], marked=[0])

    def _remarks(self) -> Iterator[str]:
        official = [run for run in self.runs if not run.is_trial]
        for targets in dict.fromkeys(filter(None, map(cells.targets_text, official))):
            yield f"The accuracy target is {targets}."
        for key, pair in zip(self.keys[1:], self.pairs, strict=True):
            if pair.mixes_trial:
                yield f"Only one of {key} and the baseline is a trial, so they did different work."
        if not all(run.is_identified for run in self.runs):
            yield "The benchmark of a run here is unknown; name it with `--model`."

    def _chart(self) -> BarChart:
        bars = []
        for key, label, run in zip(self.keys, self.labels, self.runs, strict=True):
            measured, is_baseline = run.figure(self.metric), key == BASELINE
            text = figure(measured.median) + ("" if run.valid_runs else " INVALID")
            name = f"{key}: {label}"
            bars.append(
                Bar(name, measured.median, text, measured.span, int(is_baseline), is_baseline)
            )
        note = ""
        if len(self.pairs) > MAX_BARS:
            half = MAX_BARS // 2
            bars = bars[: half + 1] + bars[-half:]
            note = f"The {half} best and {half} worst of {len(self.pairs):,} results."
        return BarChart(self.metric.caption, bars, note=note)

    def _latencies(self) -> list[Table]:
        rows = [
            {f"{name} (ms)": figure(value) for name, value in run.percentiles.items()}
            for run in self.runs
        ]
        names = [name for row in rows for name in row]
        keyed = [{"Run": key, **row} for key, row in zip(self.keys, rows, strict=True)]
        return [cells.make_table(keyed, names)] if names else []

    def _differences(self, limit: int | None) -> Block:
        rows = []
        for key, pair in zip(self.keys[1:], self.pairs, strict=True):
            found = [[key, name, *both] for name, both in pair.differences.items()]
            if limit and found[limit + 1 :]:
                found[limit:] = [
                    [key, f"and {len(found) - limit} more, which `--html` shows", "", ""]
                ]
            rows += found
        if not rows:
            return Text("No recorded setting or version differs.", "soft")
        return Table(["Run", "What differs", "Baseline", "This run"], rows)


def _ratio_cell(pair: ResultPair) -> Text:
    text = f"{pair.ratio:.3f}" if pair.ratio >= 0.01 else f"{pair.ratio:.3g}"
    if text == "1.000" or pair.exceeds_spread is False or pair.mixes_trial:
        return Text(text, "strong")
    return Text(text, "good" if pair.ratio > 1 else "bad")


def _unpaired(comparison: Comparison) -> list[tuple[str, str, Measurement]]:
    sides = {BASELINE: comparison.unpaired_baselines, "result": comparison.unpaired_results}
    return [
        (side, label, each)
        for side, runs in sides.items()
        for label, each in zip(labels_for(runs), runs, strict=True)
    ]


def _unpaired_section(unpaired: Sequence[tuple[str, str, Measurement]]) -> Section:
    rows = [
        {
            "Side": side,
            "Benchmark": each.title,
            "System": label,
            "Note": "" if each.metrics else "it has no performance run",
        }
        for side, label, each in unpaired
    ]
    return Section("Not paired", [cells.make_table(rows)] if rows else [])


def _reading_guide(pairs: Sequence[ResultPair]) -> list[Section]:
    words = "A ratio above 1 is better."
    repeated = [len(each.runs) > 1 for pair in pairs for each in (pair.baseline, pair.result)]
    if any(repeated):
        words += " The figure of a repeated run is its median."
    if not all(repeated):
        words += " A single run has no spread: measure both sides with `--repeats=5` to see noise."
    return [Section("", [Text(words, "soft")])] if pairs else []
