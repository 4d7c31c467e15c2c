"""`compare,mlperf`: checks the flags, then prints a listing, a comparison or a ranking."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Protocol

from mlc_mlperf import rounds
from mlc_mlperf.compare.comparison_report import comparison_report
from mlc_mlperf.compare.discovery import MAX_LEVELS
from mlc_mlperf.compare.listing_report import listing_report
from mlc_mlperf.compare.measurement import Measurement, unofficial_notices
from mlc_mlperf.compare.pairing import Comparison, compare
from mlc_mlperf.compare.published import read_published, summary_address
from mlc_mlperf.compare.ranking import Filters, add_unverified, rank
from mlc_mlperf.compare.ranking_report import overview_report, ranking_report
from mlc_mlperf.compare.reading import FoundMeasurements, benchmark_named, read_measurements
from mlc_mlperf.compare.report import PageReport, check_html_path
from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.submission.files import first_few
from mlc_report.page import Page, Text
from mlc_report.terminal import plain_text
from mlc_report.text import plural, printable

TOP = 20
_ROUND = re.compile(r"_?[vr]?\d+\.\d+(-dev)?", re.IGNORECASE)
_RANKING_FLAGS = (
    *("accelerator", "accelerators", "division", "category", "per_accelerator", "top", "mirror"),
)


class CompareStep(Protocol):
    """The part of a script's step that `CompareCommand` uses."""

    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...
    def print(self, text: str) -> None: ...
    def report(self, metrics: Mapping[str, float | int | str]) -> None: ...
    def download(self, urls: str) -> Path: ...


class CompareCommand:
    def __init__(self, inputs: Mapping[str, Any], user_dir: Path, home_results: Path) -> None:
        self.inputs, self.home_results = inputs, home_results
        self.model = benchmark_named(inputs["model"] or "")
        self.baseline = [Path(inputs["baseline"])] if inputs["baseline"] else []
        self.results = [_absolute(text, user_dir) for text in inputs["results"] or () if text]
        self.html = Path(inputs["html"]) if inputs["html"] else None
        self.address, self.summary_file = "", None
        if published := inputs["published"]:
            self.summary_file = _absolute(published, user_dir)
            if _ROUND.fullmatch(published.strip()) and not self.summary_file.is_file():
                self.address = _address(published, inputs["mirror"] or "")
        self._check_flags()

    def run(self, step: CompareStep) -> None:
        failure = None
        if self.summary_file:
            report = self._ranking(step, self.summary_file)
        elif self.baseline:
            report, failure = self._comparison(step)
        else:
            report = self._listing(step)
        step.print(plain_text(report.terminal_page or report.page))
        notice = {"notice": "; ".join(report.page.notices)} if report.page.notices else {}
        step.report({**report.metrics, **notice})
        if self.html:
            step.note(f"wrote {', '.join(map(str, report.write(self.html)))}")
        if failure:
            raise failure

    def _check_flags(self) -> None:
        given = {name for name, value in self.inputs.items() if value is not None}
        needs = dict.fromkeys(_RANKING_FLAGS, "published")
        needs |= {"fail_below": "baseline", "baseline": "results"}
        for name, other in needs.items():
            if name in given and not self.inputs[other]:
                raise RequestError(
                    f"`--{name}` needs `--{other}`", hint=f"add it, or remove `--{name}`"
                )
        if self.baseline and self.summary_file:
            raise RequestError(
                "`--baseline` and `--published` cannot be used together",
                hint="run one comparison at a time",
            )
        if self.summary_file and not (self.address or self.summary_file.is_file()):
            raise RequestError(
                f"`--published={self.inputs['published']}` is neither a round nor a file",
                hint=f"give one of {', '.join(rounds.round_names())}, or a summary_results.json",
            )
        if self.html:
            check_html_path(self.html)
        if self.html and self.html in (self.summary_file, *self.baseline, *self.results):
            raise RequestError(
                f"`--html` would overwrite the input `{self.html}`",
                hint="give `--html` another name",
            )

    def _read(
        self, step: CompareStep, paths: Sequence[Path], may_be_empty: bool = False
    ) -> FoundMeasurements:
        """Read the runs under `paths`, and keep those that match `--model` and `--scenario`."""
        found = FoundMeasurements()
        for path in paths:
            readings = read_measurements([path], self.model, self.inputs["scenario"])
            if not (readings.measurements or readings.skipped or may_be_empty):
                raise MlperfError(
                    f"found no result in `{path}`",
                    details=map(printable, first_few(readings.unreadable)),
                    hint="give a results folder, a submission, or LoadGen's log of a performance "
                    f"run; at most {MAX_LEVELS} levels of folders are searched",
                )
            for line in first_few(readings.unreadable + readings.warnings):
                step.warn(printable(line))
            found.measurements += filter(self._is_chosen, readings.measurements)
            found.unreadable += readings.unreadable
        distinct = {each.identity: each for each in found.measurements}
        return replace(found, measurements=list(distinct.values()))

    def _is_chosen(self, measurement: Measurement) -> bool:
        is_of_model = self.model.lower() in ("", measurement.benchmark.lower())
        return is_of_model and self.inputs["scenario"] in (None, measurement.scenario)

    def _listing(self, step: CompareStep) -> PageReport:
        home = [self.home_results] if self.home_results.is_dir() else []
        found = self._read(step, self.results or home, may_be_empty=not self.results)
        if found.measurements:
            return listing_report(found.measurements)
        where = ", ".join(map(str, self.results or [self.home_results]))
        what = " ".join(filter(None, (self.model, self.inputs["scenario"], "result")))
        advice = "`mlcr run-mlperf,inference` measures one, and `--results` names another folder."
        return PageReport(
            Page("Measured results", [Text(f"There is no {what} in {where}. {advice}")]),
            [],
            {"results": 0},
        )

    def _comparison(self, step: CompareStep) -> tuple[PageReport, MlperfError | None]:
        baselines, results = (self._read(step, paths) for paths in (self.baseline, self.results))
        comparison = compare(baselines.measurements, results.measurements)
        report = comparison_report(comparison)
        paired = {pair.baseline.order for pair in comparison.pairs}
        if any(pair.baseline.identity == pair.result.identity for pair in comparison.pairs):
            step.warn("`--baseline` and `--results` hold the same runs, so the ratios are 1")
        min_ratio = self.inputs["fail_below"]
        if min_ratio is None:
            if not comparison.pairs:
                step.warn("nothing could be paired by benchmark and scenario")
            return report, None
        if missing := {b.title for b in comparison.unpaired_baselines if b.order not in paired}:
            step.warn(printable(f"no result to check for {'; '.join(first_few(sorted(missing)))}"))
        failure = _failure(comparison, min_ratio, baselines.unreadable + results.unreadable)
        verdict = Text(f"Passed: no ratio is below {min_ratio:g}.", "good")
        if failure:
            verdict = Text(f"Failed: {'; '.join([str(failure), *failure.details])}.", "bad")
        elif report.terminal_page:
            report.terminal_page = replace(
                report.terminal_page, blocks=[*report.terminal_page.blocks, verdict]
            )
        report.page = replace(report.page, blocks=[verdict, *report.page.blocks])
        return report, failure

    def _ranking(self, step: CompareStep, summary_file: Path) -> PageReport:
        results = self._read(step, self.results).measurements
        if self.results and not results:
            step.warn("no result in `--results` matches `--model` and `--scenario`")
        path = step.download(self.address) if self.address else summary_file
        entries, skipped = read_published(path)
        for line in first_few(skipped):
            step.warn(printable(line))
        flags = {each.name: self.inputs[each.name] for each in fields(Filters)}
        entries = Filters(**{**flags, "model": self.model or None}).apply(entries)
        measured = {(each.benchmark, each.scenario) for each in results}
        comparable = [entry for entry in entries if (entry.benchmark, entry.scenario) in measured]
        entries = comparable if comparable and not self.model else entries
        rankings = rank(entries, bool(self.inputs["per_accelerator"]))
        if not rankings:
            raise RequestError(
                "no figure per accelerator can be derived: these published results are latencies, "
                "or state no accelerator count",
                hint="remove `--per_accelerator`",
            )
        date = time.strftime("%Y-%m-%d", time.gmtime(path.stat().st_mtime))
        source = f"Retrieved from {self.address} on {date}."
        if not self.address:
            source = f"Read from the file {path.name}, dated {date}."
        notices = [*unofficial_notices(results), *first_few(add_unverified(rankings, results))]
        if skipped:
            notices.append(f"{plural(len(skipped), 'row')} of the summary could not be read.")
        if not (self.model or comparable):
            return overview_report(rankings, source, notices)
        return ranking_report(rankings, source, notices, self.inputs["top"] or TOP)


def _absolute(text: str, user_dir: Path) -> Path:
    return Path(os.path.abspath(user_dir / os.path.expanduser(text)))


def _address(round_name: str, mirror: str) -> str:
    from mlc_mlperf.benchmarks.sources import mirrored  # slow to load

    return mirrored(summary_address(rounds.load_round(round_name)), mirror)


def _failure(comparison: Comparison, min_ratio: float, unreadable: list[str]) -> MlperfError | None:
    """Return the error that `--fail_below` exits with, or None if the results pass."""
    if not comparison.pairs:
        return MlperfError(
            "nothing could be paired",
            hint="the baseline and the results need a benchmark and a scenario in common",
        )
    faults = [
        f"{pair.result.name} ({pair.result.title}): {fault}"
        for pair in comparison.pairs
        for fault in pair.regressions(min_ratio)
    ]
    if not faults + unreadable:
        return None
    if any(pair.ratio < min_ratio and not pair.mixes_trial for pair in comparison.pairs):
        message = "the results are worse than the baseline"
        if min_ratio > 1:
            message = "a ratio is below `--fail_below`"
        counts = [len(side.runs) for p in comparison.pairs for side in (p.baseline, p.result)]
        more = f"`--repeats={max(5, 2 * min(counts))}`"
        hint = f"see what differs above; if it may be noise, measure both sides with {more}"
        if min_ratio > 10:
            hint = f"it is a ratio: for {min_ratio:g}%, give `--fail_below={min_ratio / 100:g}`"
    else:
        message = "the results fail the check" if faults else "a run cannot be read"
        hint = (
            f"no comparable ratio is below {min_ratio:g}, but `--fail_below` also fails for the "
            "reasons above; `--model` and `--scenario` choose what is checked"
        )
    return MlperfError(message, details=map(printable, first_few(faults + unreadable)), hint=hint)
