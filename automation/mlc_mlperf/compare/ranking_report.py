"""The report of a ranking, with the statements that MLCommons' messaging rules require."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from mlc_mlperf import messaging
from mlc_mlperf.compare import cells
from mlc_mlperf.compare.published import RankingEntry
from mlc_mlperf.compare.ranking import Ranking
from mlc_mlperf.compare.reading import benchmark_named
from mlc_mlperf.compare.report import MAX_BARS, PageReport, Record
from mlc_report.charts import Bar, BarChart
from mlc_report.page import Block, Page, Section, Text
from mlc_report.text import SEPARATOR, distinct_labels, figure, plural

UNVERIFIED = "unverified"
DERIVED = "Per accelerator (derived)"
DERIVED_FOOTNOTE = (
    "A figure per accelerator is derived: the result divided by the accelerators of all nodes. "
    f"It is not a primary metric of MLPerf Inference. {messaging.NOT_VERIFIED}"
)
Rows = list[tuple[int, RankingEntry]]


def ranking_report(
    rankings: Sequence[Ranking], source: str, notices: Sequence[str], top: int
) -> PageReport:
    """Build the report. The page has every row, and the terminal the best `top`.

    `source` is a sentence on where and when the results were retrieved.
    """
    page = Page(
        f"{_suite(rankings)} results",
        [_section(ranking, None) for ranking in rankings],
        notices,
        list(_footnotes(rankings, source)),
        "submitter, system or chip",
    )
    rows = _records(rankings)
    metrics: dict[str, float | int | str] = {"published": sum(len(r.published) for r in rankings)}
    if len(ranks := [rank for r in rankings for rank, e in r.rows() if not e.verified]) == 1:
        metrics["unverified_rank"] = ranks[0]
    return PageReport(
        page, rows, metrics, replace(page, blocks=[_section(r, top) for r in rankings])
    )


def overview_report(rankings: Sequence[Ranking], source: str, notices: Sequence[str]) -> PageReport:
    """Build a report whose page has every ranking, while the terminal gets a line for each."""
    rows = [
        {
            "Benchmark": ranking.first.benchmark,
            "Scenario": ranking.first.scenario,
            "Results": str(len(ranking.published)),
            "Submitters": str(len({entry.submitter for entry in ranking.published})),
            "Unit": ranking.first.unit,
        }
        for ranking in rankings
    ]
    advice = Text("Add `--model`, and perhaps `--scenario`, to rank the systems.")
    report = ranking_report(rankings, source, notices, 1)
    blocks: list[Block] = [cells.make_table(rows, ["Results", "Submitters"]), advice]
    return replace(report, terminal_page=Page(report.page.title, blocks, notices, [source]))


def _suite(rankings: Sequence[Ranking]) -> str:
    names = sorted({entry.round for ranking in rankings for entry in ranking.published})
    return f"MLPerf® Inference {', '.join(filter(None, names))}".strip()


def _section(ranking: Ranking, top: int | None) -> Section:
    rows, first = ranking.rows(), ranking.first
    shown = _best_and_unverified(rows, top) if top else rows
    unverified = [index for index, (_, entry) in enumerate(shown) if not entry.verified]
    shows_round = len({entry.round for _, entry in rows if entry.round}) > 1
    table = cells.make_table(
        [_cells(rank, entry, shows_round) for rank, entry in shown],
        ["Rank", first.unit, DERIVED],
        unverified,
    )
    remarks = [*_rank_sentences(ranking, rows), *ranking.remarks]
    if ranking.has_mislabelled_tokens:
        remarks.append(f"The summary labels these figures {first.unit}, but they count tokens.")
    if len(shown) < len(rows):
        remarks.append(f"{len(rows) - len(shown):,} more are not shown; raise `--top`.")
    if len({entry.division for entry in ranking.published}) > 1:
        remarks.append(
            "The open division allows other models and lower accuracy; `--division=closed` "
            "leaves it out."
        )
    title = f"{_suite([ranking])} {first.benchmark}, {first.scenario}"
    title += ", by a derived figure per accelerator" if ranking.per_accelerator else ""
    return Section(title, [table, *map(Text, remarks), _chart(ranking, rows)])


def _best_and_unverified(rows: Rows, count: int) -> Rows:
    """Return the best `count` published rows, and each of the user's with its neighbours."""
    unverified = [index for index, (_, entry) in enumerate(rows) if not entry.verified]
    best = [index for index, (_, entry) in enumerate(rows) if entry.verified][:count]
    kept = {*best, *(index + step for index in unverified for step in (-1, 0, 1))}
    return [row for index, row in enumerate(rows) if index in kept]


def _cells(rank: int, entry: RankingEntry, shows_round: bool) -> cells.Cells:
    each = entry.per_accelerator
    return {
        "Rank": str(rank) if entry.verified else f"({rank})",
        entry.unit: _value_text(entry, entry.value),
        DERIVED: _value_text(entry, each) if each else "",
        "Submitter": entry.submitter,
        "System": entry.system,
        "Chips": _chips(entry),
        "Model": entry.model if benchmark_named(entry.model) != entry.benchmark else "",
        "Division": ", ".join(filter(None, (entry.division, entry.category, entry.availability))),
        "Round": entry.round if shows_round else "",
        "ID": entry.id,
    }


def _value_text(entry: RankingEntry, value: float) -> str:
    return figure(value) if entry.verified else f"{figure(value)} {UNVERIFIED}"


def _chips(entry: RankingEntry) -> str:
    count, name = entry.processors, entry.processor
    if entry.accelerators or entry.accelerator:
        count, name = entry.accelerators, entry.accelerator
    return f"{count} x {name}" if count else name


def _rank_sentences(ranking: Ranking, rows: Rows) -> Iterator[str]:
    best = next(ranking.figure(entry) for _, entry in rows if entry.verified)
    for rank, entry in rows:
        if not entry.verified:
            ratio = (ranking.figure(entry) / best) ** (-1 if entry.is_latency else 1)
            yield (
                f"{entry.system} ({UNVERIFIED}) would rank {rank} among "
                f"{plural(len(ranking.published), 'published result')}, with a ratio of "
                f"{ratio:.3g} to the best."
            )


def _chart(ranking: Ranking, rows: Rows) -> BarChart:
    shown = _best_and_unverified(rows, MAX_BARS)
    labels = distinct_labels(
        [SEPARATOR.join((entry.submitter, entry.system)) for _, entry in shown],
        [
            {"model": e.model, "weights": e.precision, "platform": e.platform, "kind": e.category}
            for _, e in shown
        ],
    )
    kinds = [f"{e.division} division" if e.verified else UNVERIFIED for _, e in shown]
    legend = sorted(set(kinds))
    bars = []
    for label, kind, (_, entry) in zip(labels, kinds, shown, strict=True):
        value = ranking.figure(entry)
        colour = legend.index(kind)
        bars.append(Bar(label, value, _value_text(entry, value), None, colour, not entry.verified))
    unit = ranking.first.unit + (" per accelerator (derived)" if ranking.per_accelerator else "")
    note = f"{len(shown)} of the {len(rows):,} in the table." if len(shown) < len(rows) else ""
    title = f"{unit}, {'lower' if ranking.first.is_latency else 'higher'} is better"
    return BarChart(title, bars, "", legend, note)


def _footnotes(rankings: Sequence[Ranking], source: str) -> Iterator[str]:
    entries = [entry for ranking in rankings for entry in (*ranking.published, *ranking.unverified)]
    divisions = " and ".join(sorted({e.division.title() for e in entries if e.verified}))
    names = "; ".join(dict.fromkeys(f"{e.benchmark} {e.scenario}" for e in entries))
    has_ids = any(entry.id for entry in entries)
    ids = "Each entry's ID is in its row." if has_ids else "This summary has no entry IDs."
    yield f"{_suite(rankings)} {divisions}: {names}. {source} {ids}"
    if any(entry.per_accelerator for entry in entries):
        yield DERIVED_FOOTNOTE
    if any(ranking.unverified for ranking in rankings):
        yield f"Unverified: {messaging.NOT_VERIFIED} {messaging.UNVERIFIED_AMONG_VERIFIED}"
    yield messaging.TRADEMARK


def _records(rankings: Sequence[Ranking]) -> list[Record]:
    return [
        {
            "rank": rank,
            "status": "published" if entry.verified else UNVERIFIED,
            **{name: value for name, value in asdict(entry).items() if name != "verified"},
            "derived_per_accelerator": entry.per_accelerator,
        }
        for ranking in rankings
        for rank, entry in ranking.rows()
    ]
