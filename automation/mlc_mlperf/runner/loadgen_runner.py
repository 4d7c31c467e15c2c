"""Runs single LoadGen tests: writes a test's settings, and has the system under test run it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mlc_mlperf import logs, rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.plugins.implementation import PROGRAM
from mlc_mlperf.runner import conf, hardware, memory, outside_plugins
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.phases import PhaseStore
from mlc_mlperf.runner.plan import PERFORMANCE, RunPlan
from mlc_mlperf.runner.system_under_test import LoadgenTest, Reporter, SystemUnderTest

# Settings of user.conf that a search or a run's length depends on, with their keys in the log.
LOGGED_SETTINGS = {
    "target_qps": "effective_target_qps",
    "min_duration": "effective_min_duration_ms",
}


@dataclass(frozen=True)
class LoadgenRunner:
    """Runs the LoadGen tests of one system in one scenario."""

    plan: RunPlan
    scenario: str
    system: SystemUnderTest
    phases: PhaseStore
    reporter: Reporter
    notice: str  # written into each file of an unofficial run; empty for an official one
    notes: list[str] = field(default_factory=list)  # shown once, and saved with each run

    @cached_property
    def hardware(self) -> dict[str, Any]:
        return hardware.identity(self.plan)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that identify a result. A finished run is reused while they are equal."""
        outside = outside_plugins.identities(self.plan)
        return {**self.system.settings, **({"plug-ins": outside} if outside else {})}

    def run(
        self,
        name: str,
        mode: str,
        settings: conf.Settings,
        folder: Path,
        audit: conf.Settings | None = None,
    ) -> None:
        """Run one test in `folder`. `audit` holds the audit.config of a compliance test."""
        if mode == PERFORMANCE and (
            shortfall := memory.too_many_queries(self.plan, self.scenario, settings)
        ):
            raise shortfall
        folder.mkdir(parents=True, exist_ok=True)
        user_conf, audit_config = folder / "user.conf", None
        key = rounds.loadgen_key(self.plan.benchmark.loadgen_name, self.scenario)
        scenario = rounds.loadgen_scenario(self.scenario)
        written = conf.missing_rules(self.plan, self.scenario) | settings
        user_conf.write_text(conf.conf_text(key, scenario, written, self.notice), "utf-8")
        if audit is not None:
            audit_config = folder / "audit.config"
            audit_config.write_text(conf.conf_text("*", "*", audit, self.notice), "utf-8")
        target = settings.get("target_qps") or settings["target_latency"]
        self.system.run(
            LoadgenTest(name, self.scenario, mode, target, user_conf, folder, audit_config)
        )
        if audit is not None:  # it overrides settings, and TEST05 has seeds of its own
            return
        log = logs.read_detail(folder / logs.DETAIL)
        if mode == PERFORMANCE and self.plan.implementation.runner == PROGRAM:
            self._check_settings(log, settings)
        if self.plan.is_in_round:
            self._check_seeds(log)

    def measure(
        self, name: str, settings: conf.Settings, folder: Path, audit: conf.Settings | None = None
    ) -> PerformanceLog:
        """Run a performance test and read its log. It is repeated once after a clock error."""
        self.run(name, PERFORMANCE, settings, folder, audit)
        if (run := PerformanceLog.read(folder)).clocks_differ:
            self.reporter.note("LoadGen's two clocks disagreed; measuring again")
            self.run(name, PERFORMANCE, settings, folder, audit)
            run = PerformanceLog.read(folder)
        return run

    def probe(self, name: str, target: float, queries: int, seconds: float = 0.0) -> PerformanceLog:
        """Make a short performance run whose logs are not kept."""
        settings = conf.target_settings(self.plan, self.scenario, target)
        settings.update(conf.fixed_count_settings(self.scenario, queries, seconds))
        return self.measure(name, settings, self.phases.attempt("probe"))

    def _check_settings(self, log: logs.DetailLog, settings: conf.Settings) -> None:
        """Check that a program obeyed user.conf. LoadGen ignores one meant for another model."""
        for name in sorted(LOGGED_SETTINGS.keys() & settings.keys()):
            asked, used = settings[name], log.number(LOGGED_SETTINGS[name])
            if not math.isclose(used, asked, rel_tol=1e-4, abs_tol=1e-6):  # both files round
                self._refuse_or_warn(
                    log,
                    f"ran with {name} = {used:g} where user.conf asks for {asked:g}",
                    "have it give `{user_conf}`, `{loadgen_key}` and `{scenario}` to LoadGen's "
                    "`FromConfig`, and change none of those settings afterwards",
                    f"the implementation ignored user.conf's {name}",
                )

    def _check_seeds(self, log: logs.DetailLog) -> None:
        """Check that the log's seeds are the round's, which the checker requires."""
        round = rounds.load_round(self.plan.round)
        if any(log.get(f"effective_{name}", seed) != seed for name, seed in round.seeds.items()):
            self._refuse_or_warn(
                log,
                f"links a LoadGen without the seeds of round {round.name}",
                f"build it with LoadGen {round.loadgen}, or choose its round, as in `_r5.1`",
                f"LoadGen's seeds are not {round.name}'s, so MLCommons' checker would reject this "
                "run",
            )

    def _refuse_or_warn(self, log: logs.DetailLog, fault: str, hint: str, note: str) -> None:
        """Stop a run that is to be submitted. Any other gets a warning, and keeps `note`."""
        plan = self.plan
        problem = f"the implementation `{plan.implementation.plugin.value}` {fault}"
        if plan.execution_mode == "valid" and (plan.submission or plan.division == "closed"):
            raise MlperfError(problem, details=[f"its log: {log.path}"], hint=hint)
        if note not in self.notes:
            self.notes.append(note)
            self.reporter.warn(f"{problem}; {hint}")
