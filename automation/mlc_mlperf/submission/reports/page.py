"""One self-contained page with the verdict, charts and tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from mlc_mlperf.rounds import SCENARIOS
from mlc_mlperf.submission.reports import text
from mlc_mlperf.submission.results import Result, Verdict

FACTS = {
    "Processor": ("host_processors_per_node", "host_processor_model_name"),
    "Accelerator": ("accelerators_per_node", "accelerator_model_name"),
    "Framework": ("framework",),
    "Operating system": ("operating_system",),
    "Hardware notes": ("hw_notes",),
    "Software notes": ("sw_notes",),
}


@dataclass
class Chart:
    """Results that can be compared: one benchmark, scenario and unit."""

    title: str
    unit: str
    lower_is_better: bool
    bars: list[tuple[Result, float]] = field(default_factory=list)

    @property
    def longest(self) -> float:
        return max(value for _, value in self.bars)


def render_page(verdict: Verdict, changes: Sequence[str] = ()) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = _figure
    return environment.get_template("summary.html.j2").render(
        verdict=verdict, changes=changes, charts=_charts(verdict), text=text, facts=FACTS
    )


def _charts(verdict: Verdict) -> list[Chart]:
    charts: dict[tuple[str, str], Chart] = {}
    results = verdict.accepted_results
    for result in sorted(results, key=lambda r: (r.benchmark.name, SCENARIOS.index(r.scenario))):
        title = f"{result.benchmark.name} · {result.scenario}"
        figures = [(result.unit, result.is_stream, result.value)]
        if result.power:
            figures.append((result.power.unit, True, result.power.value))
        for unit, lower_is_better, value in figures:
            chart = charts.setdefault((title, unit), Chart(title, unit, lower_is_better))
            chart.bars.append((result, value))
    for chart in charts.values():
        chart.bars.sort(key=lambda bar: bar[1], reverse=not chart.lower_is_better)
    return list(charts.values())


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
