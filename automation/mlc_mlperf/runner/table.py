"""Reads a run's results back from their folders, as metrics for sweeps and as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlc_mlperf import stored
from mlc_mlperf.rounds import STREAMS
from mlc_mlperf.runner import accuracy, provenance, targets
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.phases import read_record
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE, RunPlan
from mlc_mlperf.submission.names import PROVENANCE, RUN

Metrics = dict[str, float | int | str]
_PERCENTILES = {"Server": "p99", "SingleStream": "p90", "MultiStream": "p99"}
_SCORE_LABELS = {
    "acc": "top-1",
    "F1": "F1",
    "GEN_LEN": "gen_len",
    "ROUGELSUM": "ROUGE-Lsum",
    "TOKENS_PER_SAMPLE": "Tokens/sample",
}


@dataclass(frozen=True)
class ScenarioResult:
    scenario: str
    run: PerformanceLog | None
    scores: dict[str, float]
    compliance: dict[str, bool]
    target: float
    repeats: Sequence[PerformanceLog] = ()  # every run, if `--repeats` asked for several
    notes: list[str] = field(default_factory=list)  # from the phases' observations

    @classmethod
    def read(cls, plan: RunPlan, scenario: str, folder: Path) -> ScenarioResult:
        """Read the phases that the plan asked for, and ignore any others in the folder."""
        timed, scored = PERFORMANCE in plan.modes, ACCURACY in plan.modes
        phases = [*plan.modes, *plan.compliance]
        repeats = range(plan.repeats if timed and plan.repeats > 1 else 0)
        return cls(
            scenario,
            PerformanceLog.read(folder / RUN) if timed else None,
            accuracy.shown_scores(plan, folder / ACCURACY) if scored else {},
            {test: not read_record(folder, test)["faults"] for test in plan.compliance},
            read_record(folder, PERFORMANCE).get("target", 0.0),
            [PerformanceLog.read(folder / PERFORMANCE / f"run_{number + 1}") for number in repeats],
            list(
                dict.fromkeys(
                    note for phase in phases for note in read_record(folder, phase).get("notes", ())
                )
            ),
        )

    def metrics(self) -> Metrics:
        """Return the figures by the names that sweeps and `-j` use."""
        found: Metrics = {}
        if run := self.run:
            figures = {
                "samples_per_second": run.samples_per_second,
                "latency_ms": run.latency_ms,
                "tokens_per_second": run.tokens_per_second,
                "first_token_ms": run.first_token_ms,
                "per_token_ms": run.per_token_ms,
            }
            found.update({name: round(value, 4) for name, value in figures.items() if value})
            found["validity"] = "VALID" if run.valid else "INVALID"
        found.update(
            {accuracy.METRIC_NAMES.get(name, name): value for name, value in self.scores.items()}
        )
        found.update({test: _passed(passed) for test, passed in self.compliance.items()})
        return found

    def cells(self) -> dict[str, str]:
        cells = {"Scenario": self.scenario}
        if run := self.run:
            cells["Result"] = "VALID" if run.valid else "INVALID"
            cells["Samples/s"] = _figure(run.samples_per_second)
            if run.latency_ms:
                cells["Latency (ms)"] = f"{_figure(run.latency_ms)} ({_PERCENTILES[run.scenario]})"
            tokens = {
                "Tokens/s": run.tokens_per_second,
                "First token (ms)": run.first_token_ms,
                "Per token (ms)": run.per_token_ms,
            }
            cells.update({name: _figure(value) for name, value in tokens.items() if value})
        for name, value in self.scores.items():
            cells[_score_label(name)] = accuracy.score_text(value)
        return {**cells, **{test: _passed(passed) for test, passed in self.compliance.items()}}


def read_results(plan: RunPlan, model_folder: Path) -> list[ScenarioResult]:
    return [ScenarioResult.read(plan, name, model_folder / name.lower()) for name in plan.scenarios]


def read_notice(plan: RunPlan, model_folder: Path) -> str:
    records = [stored.load(model_folder / name.lower() / PROVENANCE) for name in plan.scenarios]
    parts = dict.fromkeys(part for record in records for part in record["unofficial_parts"])
    return provenance.notice(plan, list(parts))


def metrics(results: list[ScenarioResult]) -> Metrics:
    """Combine the scenarios' metrics. With several, each name gets its scenario as a prefix."""
    if len(results) == 1:
        return results[0].metrics()
    return {
        f"{result.scenario.lower()}_{name}": value
        for result in results
        for name, value in result.metrics().items()
    }


def render(plan: RunPlan, results: list[ScenarioResult], official: bool) -> list[str]:
    from tabulate import tabulate

    rows = [result.cells() for result in results]
    names = list(dict.fromkeys(name for row in sorted(rows, key=len)[::-1] for name in row))
    table = tabulate(
        [[row.get(n, "-") for n in names] for row in rows], names, disable_numparse=True
    )
    title = f"{plan.model} on {plan.framework} ({plan.device.plugin.value})"
    title += f", round {plan.round}" if plan.is_in_round else ""
    remarks = [line for result in results for line in _remarks(plan, result, official)]
    for note in dict.fromkeys(note for result in results for note in result.notes):
        where = [result.scenario for result in results if note in result.notes]
        scope = f" on {' and '.join(where)}" if len(where) < len(results) else ""
        remarks.append(f"Note{scope}: {note}.")
    if plan.execution_mode == "test" and any(r.run and not r.run.valid for r in results):
        remarks.append("INVALID is usual in test mode, whose runs are short and untuned.")
    if plan.execution_mode == "test" and not all(all(r.compliance.values()) for r in results):
        remarks.append("Compliance often fails in test mode, whose runs are too short to compare.")
    if plan.execution_mode == "valid" and plan.is_shorter_than_rules and PERFORMANCE in plan.modes:
        remarks.append("The run was shorter than the rules allow, so it cannot be submitted.")
    if plan.sample_limit and ACCURACY in plan.modes:
        remarks.append(f"Accuracy covers at most the {plan.sample_limit_text}.")
    judged = all(result.scores.keys() >= plan.rules.accuracy_min.keys() for result in results)
    if ACCURACY in plan.modes and not judged and not plan.grades_every_sample:
        flag = plan.benchmark.scoring.whole_with
        remarks.append(f"Some samples were not graded; add `--{flag}` for the overall score.")
    if plan.trial and plan.benchmark.trial and plan.benchmark.trial.note and ACCURACY in plan.modes:
        remarks.append(plan.benchmark.trial.note)
    return [f"{title}, {plan.execution_mode} mode", "", table, "", *remarks]


def _remarks(plan: RunPlan, result: ScenarioResult, official: bool) -> list[str]:
    lines = []
    if ACCURACY in plan.modes and not result.scores and plan.rules.accuracy_min:
        wanted = ", ".join(plan.rules.accuracy_min)
        lines.append(f"{result.scenario}'s accuracy.txt has no line with {wanted} for the checker.")
    if scores := [run.score for run in result.repeats]:
        import statistics

        unit = "ms" if result.scenario in STREAMS else "samples/s"
        lines.append(
            f"The table shows the first of {len(scores)} {result.scenario} runs. Their median is "
            f"{_figure(statistics.median(scores))} {unit}, and they range from "
            f"{_figure(min(scores))} to {_figure(max(scores))}."
        )
    if plan.find_performance:
        found = targets.describe(result.scenario, result.target)
        lines.append(f"{result.scenario}'s target for later runs is {found}.")
    if result.run and not result.run.valid:
        lines.append(f"{result.scenario} is INVALID: {result.run.why_invalid()}.")
    if official and not plan.sample_limit:
        lines += _missed_targets(plan, result)
    return lines


def _missed_targets(plan: RunPlan, result: ScenarioResult) -> Iterator[str]:
    rules = plan.rules.in_scenario(result.scenario)
    for name, value in result.scores.items():
        subject = f"{result.scenario}'s {_score_label(name)}"
        if value < (least := rules.accuracy_min.get(name, value)):
            yield f"{subject} is below its target of {least:.10g}."
        if value > (most := rules.accuracy_max.get(name, value)):
            yield f"{subject} is above its limit of {most:.10g}."


def _score_label(name: str) -> str:
    return _SCORE_LABELS.get(name) or name.replace("ROUGE", "ROUGE-")


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"


def _passed(passed: bool) -> str:
    return "passed" if passed else "failed"
