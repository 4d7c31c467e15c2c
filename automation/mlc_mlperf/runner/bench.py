"""One system in one scenario: writes a test's settings and has the system run it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.runner import conf, outside_plugins
from mlc_mlperf.runner.own_rules import loadgen_settings
from mlc_mlperf.runner.performance import Performance
from mlc_mlperf.runner.phases import Phases
from mlc_mlperf.runner.plan import PERFORMANCE, RunPlan
from mlc_mlperf.runner.system import Reporter, SystemUnderTest, Test


@dataclass(frozen=True)
class Bench:
    plan: RunPlan
    scenario: str
    system: SystemUnderTest
    phases: Phases
    reporter: Reporter
    verdict: str  # marks each file of an unofficial run

    @property
    def settings(self) -> dict[str, Any]:
        """A finished run is shown again for as long as these stay equal."""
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
        folder.mkdir(parents=True, exist_ok=True)
        user_conf, audit_config = folder / "user.conf", None
        key = rounds.loadgen_key(self.plan.benchmark.loadgen_name, self.scenario)
        scenario = rounds.loadgen_scenario(self.scenario)
        if not self.plan.is_in_round:
            settings = {**loadgen_settings(self.plan.rules, self.scenario), **settings}
        user_conf.write_text(conf.conf_text(key, scenario, settings, self.verdict), "utf-8")
        if audit is not None:
            audit_config = folder / "audit.config"
            audit_config.write_text(conf.conf_text("*", "*", audit, self.verdict), "utf-8")
        target = settings.get("target_qps") or settings["target_latency"]
        self.system.run(Test(name, self.scenario, mode, target, user_conf, folder, audit_config))

    def measure(
        self, name: str, settings: conf.Settings, folder: Path, audit: conf.Settings | None = None
    ) -> Performance:
        self.run(name, PERFORMANCE, settings, folder, audit)
        if (run := Performance.read(folder)).clocks_differ:
            self.reporter.note("LoadGen's two clocks disagreed; measuring again")
            self.run(name, PERFORMANCE, settings, folder, audit)
            run = Performance.read(folder)
        return run

    def probe(self, name: str, target: float, queries: int, seconds: float = 0.0) -> Performance:
        """A short performance run that is not kept."""
        settings = conf.target_settings(self.plan, self.scenario, target)
        settings.update(conf.counted(self.scenario, queries, seconds))
        return self.measure(name, settings, self.phases.attempt("probe"))
