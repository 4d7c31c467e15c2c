"""Runs the phases of one scenario, reusing those that finished with the same settings."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.runner import (
    compliance,
    conf,
    hardware,
    layout,
    length,
    provenance,
    records,
    scoring,
    targets,
)
from mlc_mlperf.runner.loadgen_runner import LoadgenRunner
from mlc_mlperf.runner.performance import PerformanceLog
from mlc_mlperf.runner.phases import PhaseStore
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE, REQUIRED_DURATION, RunPlan
from mlc_mlperf.runner.system_under_test import Reporter, ResultMetadata, SystemUnderTest
from mlc_mlperf.submission.names import SCORES

RETRIES = 2
Record = dict[str, Any]


def run_and_export(
    plan: RunPlan,
    scenario: str,
    system: SystemUnderTest,
    home_results: Path,
    reporter: Reporter,
    metadata: ResultMetadata,
) -> dict[str, str]:
    """Run a scenario in its standard folder, and return the variables for the script to export."""
    if plan.submission and plan.division == "closed" and metadata.unofficial_parts:
        raise MlperfError(
            "an unofficial run cannot enter a closed submission, so nothing was measured",
            details=metadata.unofficial_parts,
            hint="use MLPerf's own files, declare weights that were made from them with "
            "`--derived`, or write `--division=open`",
        )
    version = metadata.versions.get(plan.framework, "default")
    folder = layout.model_folder(plan, home_results, version, metadata.unofficial_parts)
    run_scenario(plan, scenario, system, folder / scenario.lower(), reporter, metadata)
    scored = folder / scenario.lower() / ACCURACY
    if is_scored_afterwards(plan) and plan.grades_every_sample:
        scoring.rescore_if_options_changed(scored, metadata.scoring_options)
    unscored = is_scored_afterwards(plan) and not (scored / SCORES).exists()
    return {
        "MLC_MLPERF_MODEL_RESULTS_DIR": str(folder),
        "MLC_MLPERF_SUT_NAME": folder.parent.name,
        "MLC_MLPERF_UNSCORED_DIR": str(scored) if unscored else "",
    }


def planned_exports(plan: RunPlan, scenario: str) -> dict[str, str]:
    unscored = f"{scenario.lower()}/{ACCURACY}" if is_scored_afterwards(plan) else ""
    return {"MLC_MLPERF_UNSCORED_DIR": unscored}


def is_scored_afterwards(plan: RunPlan) -> bool:
    return ACCURACY in plan.modes and plan.is_scored_by_mlcrun


def run_scenario(
    plan: RunPlan,
    scenario: str,
    system: SystemUnderTest,
    folder: Path,
    reporter: Reporter,
    metadata: ResultMetadata | None = None,
) -> None:
    """Run a scenario in `folder`, which is `layout.model_folder(...) / scenario.lower()`."""
    metadata = metadata or ResultMetadata()
    notice = provenance.notice(plan, metadata.unofficial_parts)
    runner = LoadgenRunner(plan, scenario, system, PhaseStore(folder), reporter, notice)
    with runner.phases.locked(reporter), ExitStack() as running:
        _ScenarioRun(runner, metadata, running).run_phases()


class _ScenarioRun:
    def __init__(self, runner: LoadgenRunner, metadata: ResultMetadata, running: ExitStack) -> None:
        self.running = running
        self.runner = runner
        self.metadata = metadata
        self.plan = runner.plan
        self.phases = runner.phases
        self.targets = targets.TargetFinder(runner)
        self.strict = self.plan.execution_mode == "valid"
        self.identity = {"round": self.plan.round, **runner.settings}
        self.reused: list[str] = []
        self.started = False

    def run_phases(self) -> None:
        plan = self.plan
        if PERFORMANCE in plan.modes:
            self._phase(PERFORMANCE, self._performance_key(), self._performance)
        if ACCURACY in plan.modes:
            self._phase(ACCURACY, {"sample_limit": plan.sample_limit}, self._accuracy)
        faults = [fault for test in plan.compliance for fault in self._compliance(test)]
        records.write_result(self.runner, self.metadata)
        if self.reused:
            self.runner.reporter.note(
                f"{self.runner.scenario} {', '.join(self.reused)}: finished earlier with the same "
                "settings; add `--rerun` to measure again"
            )
        if faults and self.strict:
            raise MlperfError(
                f"{self.runner.scenario} fails compliance",
                details=faults,
                hint="stop other work on this machine and run the command again, which repeats "
                "only the tests that failed\nif the performance run itself was disturbed, first "
                f"repeat it with `_performance-only --scenario={self.runner.scenario} --rerun`",
            )
        for fault in faults:
            self.runner.reporter.warn(fault)
        records.warn_of_mixed_hardware(self.runner)
        if plan.clean:
            self.phases.clean()

    def _phase(self, phase: str, key: Record, measure: Callable[[Path], Record]) -> Record:
        """Return a phase's record, measuring it unless an earlier run has the same settings.

        `key` holds the settings that matter to this phase alone.
        """
        earlier = self.phases.record(phase)
        same = earlier.get("subject") == self.identity and earlier.get("key") == key
        if same and not hardware.matches(earlier, self.runner.hardware):
            same, used = False, hardware.describe(earlier[hardware.KEY])
            self.runner.reporter.note(
                f"{self.runner.scenario} {phase} was measured on other cores or cards ({used}), so "
                "it is measured again; another `--hw_name` keeps both"
            )
        # A remote server may have changed, so its results are reused only to resume a submission.
        trusted = self.phases.is_resumable(phase) or not self.plan.is_remote
        too_few = phase == PERFORMANCE and earlier.get("repeats", 1) < self.plan.repeats
        redo = self.plan.rerun or too_few or (self.strict and earlier.get("faults"))
        if same and trusted and not redo:
            self.reused.append(phase)
            return earlier
        if not self.started:
            self.running.enter_context(self.runner.system.started())
            self.started = True
        attempt = self.phases.attempt(phase)
        record = {"subject": self.identity, "key": key, **measure(attempt)}
        record[hardware.KEY] = self.runner.hardware
        if record.get("faults") and same and not earlier.get("faults"):
            return record  # a failed repeat does not replace a test that passed
        found = self.runner.system.take_observations()
        found.notes = [*found.notes, *self.runner.notes]
        parts = [*self.metadata.unofficial_parts, *found.unofficial_parts]
        record.update(
            batch_size=self.runner.system.batch_size,
            unofficial=provenance.notice(self.plan, parts),
            **{name: value for name, value in asdict(found).items() if value},
        )
        if found.unofficial_parts:
            records.mark_measurements(attempt, record["unofficial"])
        self.phases.commit(phase, attempt, record)
        if self.plan.is_remote and self.plan.submission:
            self.phases.mark_resumable(phase)
        self._retire_stale()
        records.write_result(self.runner, self.metadata, measured=True)
        return record

    def _retire_stale(self) -> None:
        """Retire the phases that belong to another model, data set, machine or performance run."""
        for phase in self.phases.names():
            record = self.phases.record(phase)
            audits_another = phase.startswith("TEST") and record["key"] != self._audited_runs(phase)
            other_hardware = not hardware.matches(record, self.runner.hardware)
            if record["subject"] != self.identity or audits_another or other_hardware:
                self.phases.retire(phase)

    def _performance_key(self) -> Record:
        plan = self.plan
        return {
            "target": plan.targets.get(self.runner.scenario),
            "find": plan.find_performance,
            "duration": plan.duration,
            "query_count": conf.query_count(plan, self.runner.scenario),
            "sample_limit": plan.sample_limit,
            "min_query_count": plan.min_query_count,
            "loaded": plan.performance_sample_count,
        }

    def _performance(self, attempt: Path) -> Record:
        runner, scenario = self.runner, self.runner.scenario
        target = self.targets.for_performance()
        self._warn_if_long(target)
        run = self._measure(target)
        for _ in range(RETRIES if self.strict else 0):
            if run.valid or run.errors or self._lacks_queries(run):
                break
            runner.reporter.warn(f"the {scenario} run is INVALID: {run.why_invalid()}")
            target = self.targets.corrected(target, run)
            runner.reporter.note(f"trying again at {targets.describe(scenario, target)}")
            run = self._measure(target)
        if run.errors or (self.strict and not run.valid):
            hint = "stop other work on this machine and run the command again"
            if self._lacks_queries(run):
                hint = f"raise `--min_query_count` to {conf.MIN_QUERIES[scenario]}, or leave it out"
            raise MlperfError(
                f"the {scenario} run is INVALID: {run.why_invalid()}",
                details=[f"its logs: {attempt / 'run_1'}"],
                hint=hint,
            )
        if run.valid and self.plan.duration and target != self.plan.targets.get(scenario):
            self.targets.store(target)
        records.write_measurements(runner, self.metadata, attempt / "run_1")
        is_too_short = self.strict and self.plan.is_shorter_than_rules
        return {"target": target, "limited": is_too_short, **self._repeat(target, attempt)}

    def _lacks_queries(self, run: PerformanceLog) -> bool:
        """Whether `--min_query_count` made the run INVALID, so that no other target would help."""
        return bool(self.plan.min_query_count) and run.too_few_queries and not run.errors

    def _repeat(self, target: float, attempt: Path) -> Record:
        """Make the runs that `--repeats` adds, at the first run's target. INVALID ones are kept."""
        settings = conf.performance_settings(self.plan, self.runner.scenario, target)
        for number in range(2, self.plan.repeats + 1):
            folder = attempt / f"run_{number}"
            run = self.runner.measure(PERFORMANCE, settings, folder)
            records.write_measurements(self.runner, self.metadata, folder)
            if run.errors or (self.strict and not run.valid):
                self.runner.reporter.warn(f"repeat {number} is INVALID: {run.why_invalid()}")
        return {"repeats": self.plan.repeats} if self.plan.repeats > 1 else {}

    def _warn_if_long(self, target: float) -> None:
        """Tell the user if Offline's minimum number of samples takes far more than its duration."""
        if self.runner.scenario != "Offline" or not self.plan.duration or self.plan.targets:
            return
        run = length.of_performance(self.plan, "Offline", target)
        if run.seconds > max(2 * self.plan.duration, REQUIRED_DURATION):
            self.runner.reporter.note(
                f"Offline takes at least {run} here; a lower `--min_query_count` is quicker but "
                "cannot be submitted"
            )

    def _measure(self, target: float) -> PerformanceLog:
        settings = conf.performance_settings(self.plan, self.runner.scenario, target)
        return self.runner.measure(
            PERFORMANCE, settings, self.phases.attempt(PERFORMANCE) / "run_1"
        )

    def _accuracy(self, attempt: Path) -> Record:
        settings = conf.target_settings(
            self.plan, self.runner.scenario, self.targets.for_accuracy()
        )
        self.runner.run(ACCURACY, ACCURACY, settings, attempt)
        records.write_measurements(self.runner, self.metadata, attempt)
        return {"limited": 0 < self.plan.sample_limit < self.plan.rules.dataset_size}

    def _audited_runs(self, test: str) -> Record:
        """Identify the runs that a compliance test is compared with, by when they finished."""
        phases = (PERFORMANCE, ACCURACY) if test == "TEST01" else (PERFORMANCE,)
        return {phase: self.phases.record(phase).get("finished") for phase in phases}

    def _compliance(self, test: str) -> list[str]:
        target = self.phases.record(PERFORMANCE)["target"]

        def measure(attempt: Path) -> Record:
            return {"faults": compliance.run_test(self.runner, test, target, attempt)}

        record = self._phase(test, self._audited_runs(test), measure)
        return [f"{test}: {fault}" for fault in record["faults"]]
