"""Chooses LoadGen's target for a scenario: given, stored, measured, or corrected after a run.

A target is in queries a second, or for the stream scenarios a query's latency in milliseconds.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds, stored
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import hardware, layout
from mlc_mlperf.runner.conf import MIN_QUERIES
from mlc_mlperf.runner.loadgen_runner import LoadgenRunner
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.plan import REQUIRED_DURATION, RunPlan
from mlc_mlperf.runner.rate_search import highest_valid_rate
from mlc_mlperf.runner.system_under_test import SpeedEstimate

# Targets for a run with no minimum duration. There, only Server's has any effect.
UNTUNED = {
    "Offline": 1.0,
    "Server": 1.0,
    "Interactive": 1.0,
    "SingleStream": 10.0,
    "MultiStream": 80.0,
}
ACCURACY_RATE = 100.0  # an accuracy run is not timed, so its queries may queue
# A run that ends early is INVALID, so targets assume a faster system than was measured. That makes
# an Offline run longer. A stream only prepares more queries than it issues.
OFFLINE_MARGIN = 1.05
STREAM_MARGIN = 0.4
BACK_OFF = 0.9  # lowers a searched Server rate after an INVALID run
PROBE_SHARE = 0.1  # of a run's duration, for each step of the Server search
PROBE_SECONDS = 5.0
SATURATING_RATE = 1e6  # queries a second, more than any system answers
MAX_PROBE_QUERIES = 10**6
MAX_TARGET = 1e12


def describe(scenario: str, target: float) -> str:
    return f"{target:.4g} {'ms a query' if scenario in rounds.STREAMS else 'queries a second'}"


def read(path: Path, used: Mapping[str, Any]) -> float:
    """Return the target stored at `path`, or 0 if there is none for the hardware in use."""
    fields = stored.load(path)
    target = fields.get("target", 0.0)
    if not isinstance(target, int | float) or not 0 <= target < MAX_TARGET:
        raise MlperfError(f"`{path}` holds no usable target", hint="delete the file")
    return float(target) if hardware.matches(fields, used) else 0.0


def margin(plan: RunPlan, scenario: str) -> float:
    """Return the factor that turns a measured speed or latency into a target."""
    if scenario == "SingleStream" and plan.issues_whole_passes:
        return 1.0  # LoadGen then issues every query that it prepares: twice what it needs
    return STREAM_MARGIN if scenario in rounds.STREAMS else OFFLINE_MARGIN


class TargetFinder:
    def __init__(self, runner: LoadgenRunner) -> None:
        self.runner = runner
        self.plan = runner.plan
        self.scenario = runner.scenario
        self.path = layout.target_file(runner.phases.folder)
        self.searched = False

    def stored_target(self) -> float:
        return read(self.path, self.runner.hardware)

    def store(self, target: float) -> None:
        fields = {"target": target, "means": describe(self.scenario, target)}
        stored.save(self.path, {**fields, hardware.KEY: self.runner.hardware})

    def for_accuracy(self) -> float:
        if self.scenario in rounds.SERVERS:
            return self.plan.targets.get(self.scenario) or self.stored_target() or ACCURACY_RATE
        return UNTUNED[self.scenario]

    def for_performance(self) -> float:
        given = self.plan.targets.get(self.scenario)
        if self.plan.find_performance:
            return (not self.plan.rerun and self.stored_target()) or self.find()
        if not self.plan.duration:
            return given or self.stored_target() or UNTUNED[self.scenario]
        if known := given or self.stored_target():
            return self._unless_overloaded(known) if self.scenario in rounds.SERVERS else known
        return self.find()

    def find(self) -> float:
        """Measure the system's speed, and store and return the target that follows from it."""
        if self.scenario in rounds.SERVERS:
            target = self._search()
        elif self.scenario == "SingleStream":
            target = self._with_margin(self._estimate.query_seconds * 1000)
        elif self.scenario == "MultiStream":
            rate = self._estimate.samples_per_second
            target = self._with_margin(rounds.SAMPLES_PER_QUERY[self.scenario] * 1000 / rate)
        else:
            target = self._with_margin(self._estimate.samples_per_second)
        self.store(target)
        self.runner.reporter.note(f"{self.scenario} target: {describe(self.scenario, target)}")
        return target

    def corrected(self, target: float, run: PerformanceLog) -> float:
        """Return the target for the next try after an INVALID run."""
        if self.scenario not in rounds.SERVERS:
            return self._with_margin(run.measured_target)
        return target * BACK_OFF if self.searched else self.find()

    def _with_margin(self, measured: float) -> float:
        return measured * margin(self.plan, self.scenario)

    def _unless_overloaded(self, given: float) -> float:
        """Return a Server rate, or search for one if the run would be INVALID and very long."""
        self._check_one_query()
        capacity = self._estimate.samples_per_second
        if self.plan.duration * given / capacity <= max(3 * self.plan.duration, REQUIRED_DURATION):
            return given
        self.runner.reporter.warn(
            f"{self.scenario} at {describe(self.scenario, given)} would be INVALID, since this "
            f"system answers about {capacity:.4g}; searching for a target that fits"
        )
        return self.find()

    def _search(self) -> float:
        self._check_one_query()
        # Each step is saved, so that an interrupted search resumes.
        path = self.runner.phases.work / "search.json"
        state = stored.load(path)
        settings = {**self.runner.settings, hardware.KEY: self.runner.hardware}
        if self.plan.rerun or state.get("settings") not in (settings, self.runner.settings):
            capacity = self._estimate.samples_per_second
            state = {"settings": settings, "capacity": capacity, "steps": {}}

        def is_valid(rate: float) -> bool:
            if str(rate) not in state["steps"]:
                state["steps"][str(rate)] = self._try_rate(rate)
                stored.save(path, state)
            return bool(state["steps"][str(rate)])

        target = highest_valid_rate(is_valid, state["capacity"])
        path.unlink(missing_ok=True)
        self.searched = True
        if target is None:
            lowest = min(map(float, state["steps"]))
            raise MlperfError(
                f"no {self.scenario} run is VALID, down to {describe(self.scenario, lowest)}",
                hint="stop other work on this machine, lower `--batch_size`, or choose another "
                "`--scenario`",
            )
        return target

    def _try_rate(self, rate: float) -> bool:
        seconds = (self.plan.duration or REQUIRED_DURATION) * PROBE_SHARE
        run = self.runner.probe(f"search at {rate:g}/s", rate, MIN_QUERIES[self.scenario], seconds)
        if not math.isclose(used := run.log.number("effective_target_qps"), rate, rel_tol=1e-3):
            raise MlperfError(
                f"no {self.scenario} target can be found: the implementation ran at {used:g} "
                f"queries a second where {rate:g} were asked for",
                hint="have it take its rate from user.conf, or give `--target_qps`",
            )
        outcome = "VALID" if run.valid else f"INVALID, {run.why_invalid()}"
        self.runner.reporter.note(
            f"{self.scenario} search at {describe(self.scenario, rate)}: {outcome}"
        )
        return run.valid

    def _check_one_query(self) -> None:
        """Raise if a single query already exceeds the scenario's latency bound."""
        speed, rules = self._estimate, self.plan.rules_of_server(self.scenario)
        alone = {
            "target_latency": (speed.fastest_seconds, ""),
            "ttft_latency": (speed.first_token_seconds, " to its first token"),
            "tpot_latency": (speed.per_token_seconds, " for each token"),
        }
        for name, bound in rules.latency_bounds_ms(self.scenario).items():
            seconds, purpose = alone[name]
            if seconds * 1000 > bound:
                raise MlperfError(
                    f"one query alone takes {seconds * 1000:.1f} ms{purpose}, over "
                    f"{self.plan.model}'s {self.scenario} bound of {bound:g} ms, "
                    "so no rate can be VALID",
                    hint="use a faster device or a lower `--precision`, or another `--scenario`",
                )

    @cached_property
    def _estimate(self) -> SpeedEstimate:
        return self.runner.system.estimate(self.scenario) or self._estimate_with_loadgen()

    def _estimate_with_loadgen(self) -> SpeedEstimate:
        """Time ever longer runs at full load, until one is long enough to trust."""
        target = SATURATING_RATE if self.scenario in rounds.SERVERS else UNTUNED[self.scenario]
        enough = min(PROBE_SECONDS, self.plan.duration or PROBE_SECONDS)
        queries = 16
        while True:
            run = self.runner.probe(f"timing {queries} queries", target, queries)
            samples = queries * rounds.SAMPLES_PER_QUERY.get(self.scenario, 1)
            seconds = samples / run.samples_per_second
            if seconds >= enough or queries >= MAX_PROBE_QUERIES:
                return SpeedEstimate(run.samples_per_second, run.mean_ms / 1000)
            queries = round(min(queries * min(32, 2 * enough / seconds), MAX_PROBE_QUERIES))
