"""The load curve's page, and what it reports to a sweep."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mlc_mlperf.compare.report import PageReport
from mlc_mlperf.llmtools.load_figures import PER_USER, THROUGHPUT, Figures
from mlc_mlperf.llmtools.load_request import LatencyLimit
from mlc_report.charts import Limit
from mlc_report.curves import Curve, Plot, curve_charts, curve_table
from mlc_report.page import Block, Page, Section, Text
from mlc_report.text import figure

LOADS = {"concurrency": "Users", "rate": "Requests/s"}
COLUMNS = {
    THROUGHPUT: "Total tokens/s",
    PER_USER: "Tokens/s for each user",
    "first_token_p50_ms": "First token p50 (ms)",
    "first_token_p90_ms": "First token p90 (ms)",
    "first_token_p99_ms": "First token p99 (ms)",
    "per_token_p99_ms": "Per token p99 (ms)",
}


@dataclass(frozen=True)
class LoadCurve:
    title: str
    kind: str  # `concurrency` or `rate`
    steps: Sequence[Figures]  # one that failed has only its load and `error`
    limits: Sequence[LatencyLimit]
    notices: Sequence[str]

    @property
    def measured(self) -> list[Figures]:
        return [step for step in self.steps if "error" not in step]

    def report(self) -> PageReport:
        curve = self._curve()
        blocks: list[Block] = [
            *map(Text, self._conclusions()),
            Section("Charts", curve_charts({"": curve}), side_by_side=True),
            Section("Loads", [curve_table({"": curve})]),
        ]
        footnotes = [f"Note: {note}." for note in sorted(self._common_notes())]
        page = Page(self.title, blocks, self._notices(), footnotes)
        return PageReport(page, [self._record(step) for step in self.steps])

    def metrics(self) -> dict[str, Any]:
        """Return the figures of the load with the highest throughput, and the whole curve."""
        best = _fastest(self.measured)
        metrics = {name: best[name] for name in (*COLUMNS, self.kind) if name in best}
        for limit in self.limits if best else ():
            within = self._best_within(limit)
            metrics[f"{limit.scenario.lower()}_{THROUGHPUT}"] = within.get(THROUGHPUT, 0)
        if notes := self._common_notes():
            metrics["notes"] = "; ".join(sorted(notes))
        notice = {"notice": " ".join(self._notices())} if self._notices() else {}
        return {**metrics, **notice, "curve": asdict(self._curve())}

    def _notices(self) -> list[str]:
        limited = any(_client_notes(step) for step in self.measured)
        client = "At some loads the client, not the server, was the limit. See their notes."
        return [*self.notices, *([client] if limited else [])]

    def _common_notes(self) -> set[str]:
        """Return the notes that every load has, except those about the client's limits."""
        notes = [set(step["notes"]) - set(_client_notes(step)) for step in self.measured]
        return set.intersection(*notes) if notes else set()

    def _conclusions(self) -> list[str]:
        def describe(step: Figures) -> str:
            load = f"a {self.kind} of {figure(step[self.kind])}"
            return f"{figure(step[THROUGHPUT])} tokens/s at {load}"

        if not self.measured:
            return []
        lines = [f"Highest throughput: {describe(_fastest(self.measured))}"]
        for limit in self.limits:
            within = self._best_within(limit)
            lines.append(
                f"Within the {limit.scenario} limits ({limit.first_token_ms:g} ms to the first "
                f"token, {limit.per_token_ms:g} ms a token): "
                + (describe(within) if within else "none of these loads")
            )
        return lines

    def _best_within(self, limit: LatencyLimit) -> Figures:
        return _fastest([step for step in self.measured if _is_within(step, limit)])

    def _scenarios_met(self, step: Figures) -> list[str]:
        return [limit.scenario for limit in self.limits if _is_within(step, limit)]

    def _record(self, step: Figures) -> dict[str, Any]:
        if "error" in step:
            return {self.kind: step[self.kind], "status": "failed", "error": step["error"]}
        numbers = {name: step.get(name) for name in (*COLUMNS, "requests", "answer_tokens")}
        return {
            self.kind: step[self.kind],
            "status": "done",
            **numbers,
            "within_limits": " ".join(self._scenarios_met(step)),
            "notes": "; ".join(step["notes"]),
            "notice": " ".join(self.notices),
        }

    def _curve(self) -> Curve:
        tags = f"The number at a point is its {self.kind}."
        hollow = " A hollow point meets no scenario's limits." if self.limits else ""
        speeds = [
            Limit(
                "x", 1e3 / each.per_token_ms, f"{each.scenario}: {each.per_token_ms:g} ms a token"
            )
            for each in self.limits
        ]
        waits = [
            Limit("y", each.first_token_ms, f"{each.scenario}: {each.first_token_ms:g} ms")
            for each in self.limits
        ]
        plots = [
            Plot(
                "Load curve",
                PER_USER,
                THROUGHPUT,
                front=("higher", "higher"),
                limits=speeds,
                note=tags + hollow,
            ),
            Plot(
                "Time to the first token",
                THROUGHPUT,
                "first_token_p99_ms",
                also=["first_token_p50_ms", "first_token_p90_ms"],
                y_name="First token (ms)",
                limits=waits,
                note=tags + hollow,
            ),
        ]
        columns = {self.kind: LOADS[self.kind], **COLUMNS}
        steps = [self._curve_step(step) for step in self.steps]
        return Curve(self.kind, columns, steps, plots, " ".join(self.notices))

    def _curve_step(self, step: Figures) -> Figures:
        if "error" in step:
            return step
        met = self._scenarios_met(step)
        notes = [f"within {' and '.join(met)}"] if met else []
        notes += [note for note in step["notes"] if note not in self._common_notes()]
        numbers = {name: step[name] for name in (self.kind, *COLUMNS) if name in step}
        return {**numbers, "hollow": bool(self.limits and not met), "note": "; ".join(notes)}


def _fastest(steps: Sequence[Figures]) -> Figures:
    return max(steps, key=lambda step: step[THROUGHPUT], default={})


def _is_within(step: Figures, limit: LatencyLimit) -> bool:
    first, later = step["first_token_p99_ms"], step.get("per_token_p99_ms", 0)
    return bool(first <= limit.first_token_ms and later <= limit.per_token_ms)


def _client_notes(step: Figures) -> list[str]:
    return [note for note in step["notes"] if "the client" in note]
