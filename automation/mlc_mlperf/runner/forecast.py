"""Predicts a scenario's target, number of samples, run time and LoadGen memory for a plan."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import STREAMS
from mlc_mlperf.runner import conf, hardware, layout, length, memory, provenance, targets
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE, RunPlan

NEGLIGIBLE_BYTES = 10**8


@dataclass(frozen=True)
class ScenarioForecast:
    plan: RunPlan
    scenario: str
    home_results: Path

    @cached_property
    def target(self) -> float:
        """The given target, else the newest one stored for this system, else 0."""
        plan = self.plan
        if given := plan.targets.get(self.scenario):
            return given
        if plan.find_performance and plan.rerun:
            return 0.0
        # A system's name includes its framework's version, which is unknown until it is installed.
        parts = ["unofficial"] if provenance.expected_notice(plan) else []
        folder = layout.model_folder(plan, self.home_results, "VERSION", parts)
        base = layout.base_folder(plan, self.home_results)
        pattern = str(layout.target_file(folder / self.scenario.lower()).relative_to(base))
        files = sorted(base.glob(pattern.replace("VERSION", "*")), key=lambda p: -p.stat().st_mtime)
        stored = (targets.read(path, hardware.identity(plan)) for path in files)
        return next(filter(None, stored), 0.0)

    @property
    def prepared_bytes(self) -> int:
        """The memory that LoadGen's prepared queries take; 0 if it is negligible."""
        needed = length.prepared_bytes(self.scenario, self._settings) if self._settings else 0
        return needed if needed >= NEGLIGIBLE_BYTES else 0

    @property
    def shortfall(self) -> MlperfError | None:
        """An error if the prepared queries would not fit in memory."""
        if not self._settings:
            return None
        return memory.too_many_queries(self.plan, self.scenario, self._settings)

    def lines(self, records: int) -> dict[str, str]:
        """Return the plan's lines. `records` is the size of the data set, or 0 if unknown."""
        plan, scenario, lines = self.plan, self.scenario, {}
        if PERFORMANCE in plan.modes:
            if plan.duration or plan.find_performance or plan.targets:
                lines[f"{scenario} target"] = self._describe_target()
            least = "at least " if plan.duration and not self._rate else ""
            timed = length.of_performance(plan, scenario, self._rate)
            lines[f"{scenario} performance"] = f"{least}{timed}"
        scored = length.of_accuracy(plan, scenario, self._rate, records)
        if ACCURACY in plan.modes and scored.samples:
            lines[f"{scenario} accuracy"] = str(scored)
        return lines

    def _describe_target(self) -> str:
        if not self.target:
            return "to be found, so the time is unknown"
        stored = "" if self.scenario in self.plan.targets else " (stored)"
        return targets.describe(self.scenario, self.target) + stored

    @property
    def _rate(self) -> float:
        """The target as queries a second, without the margin of a stored stream target."""
        if not self.target:
            return 0.0
        margin = (
            1.0 if self.scenario in self.plan.targets else targets.margin(self.plan, self.scenario)
        )
        return 1000 * margin / self.target if self.scenario in STREAMS else self.target

    @property
    def _settings(self) -> conf.Settings:
        if PERFORMANCE not in self.plan.modes or (self.plan.duration and not self.target):
            return {}
        target = self.target or targets.UNTUNED[self.scenario]
        return conf.performance_settings(self.plan, self.scenario, target)
