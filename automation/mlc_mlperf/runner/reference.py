"""The reference implementation: mlcrun's own harness as a system under test."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds
from mlc_mlperf.harness import job
from mlc_mlperf.harness.tokenizer import end_tokens
from mlc_mlperf.runner import scoring
from mlc_mlperf.runner.harness_process import HarnessProcess, OutOfGpuMemory
from mlc_mlperf.runner.plan import ACCURACY, RunPlan
from mlc_mlperf.runner.resources import Resources
from mlc_mlperf.runner.system_under_test import (
    LoadgenTest,
    Observations,
    SpeedEstimate,
    SystemUnderTest,
)

CALIBRATION_SECONDS = 8.0


class ReferenceHarness(SystemUnderTest):
    def __init__(
        self,
        plan: RunPlan,
        workload: job.Workload,
        process: HarnessProcess,
        identity: dict[str, Any],
        notice: str = "",
    ) -> None:
        """`identity` identifies the model, the data set and the software, for reusing results."""
        self.plan = plan
        self.workload = workload
        self.process = process
        self.notice = notice
        self.end_tokens = frozenset(end_tokens(workload) if "TEST06" in plan.compliance else ())
        self.batch_size = workload.batch_size
        self.options = workload.options  # for running the model; scoring uses the workload's own
        self.observations = Observations()
        tuning = ("framework", "device", "workers", "precision", "threads", "batch_size", "beams")
        self.settings = {**identity, **{name: getattr(workload, name) for name in tuning}}

    def started(self) -> AbstractContextManager[object]:
        if self.plan.benchmark.checks_data and self.plan.dataset:  # downloads have checksums
            self.process.run(job.CheckImages(self.workload), "checking the data")
        return nullcontext()

    def run(self, test: LoadgenTest) -> None:
        console = test.output_dir / "console.out"
        console.write_text(f"{self.notice}\n" if self.notice else "", encoding="utf-8")

        def measure(workload: job.Workload) -> job.Job:
            return job.Measure(
                replace(workload, phase=test.name if test.audit_config else ""),
                rounds.loadgen_scenario(test.scenario),
                test.mode,
                rounds.loadgen_key(self.plan.benchmark.loadgen_name, test.scenario),
                str(test.user_conf),
                str(test.output_dir),
                audit_config=str(test.audit_config or ""),
                seeds=dict(rounds.load_round(self.plan.round).seeds),
            )

        outcome = self._run_job(measure, f"{test.scenario} {test.name}", console)
        facts, name = dict(outcome.backend_facts), self.workload.framework
        if self.plan.has_outside_runtime and name in outcome.versions:
            facts["framework"] = f"{name} {outcome.versions[name]}"
        self.observations = Observations(outcome.notes, outcome.unofficial, facts)
        if test.mode == ACCURACY:
            scoring.save_setup(test.output_dir, self.process, self.workload, self.notice)

    def take_observations(self) -> Observations:
        found, self.observations = self.observations, Observations()
        return found

    def estimate(self, scenario: str) -> SpeedEstimate:
        seconds = min(CALIBRATION_SECONDS, self.plan.duration or CALIBRATION_SECONDS)
        kind = rounds.loadgen_scenario(scenario)
        found = self._run_job(
            lambda workload: job.Calibrate(workload, seconds, kind != "SingleStream", kind),
            f"{scenario} timing",
        )
        return SpeedEstimate(
            found.samples_per_second,
            found.query_seconds,
            found.fastest_seconds,
            found.first_token_seconds,
            found.per_token_seconds,
        )

    def score(self, accuracy_log: Path, accuracy_txt: Path, phase: str = "") -> bool:
        scoring.score_partial_log(
            self.process, replace(self.workload, phase=phase), accuracy_log, accuracy_txt
        )
        return True

    def _run_job(
        self, make_job: Callable[[job.Workload], job.Job], label: str, console: Path | None = None
    ) -> job.Outcome:
        """Run a job. If GPU memory runs out, halve the batch size, unless the user chose it."""
        while True:
            workload = replace(self.workload, batch_size=self.batch_size, options=self.options)
            try:
                outcome = self.process.run(make_job(workload), label, console)
            except OutOfGpuMemory as failure:
                half = min(failure.batch_size or self.batch_size, self.batch_size) // 2
                if self.plan.batch_size or not half:
                    raise
                self.process.step.warn(
                    f"batch size {self.batch_size} ran out of GPU memory; going on with {half}"
                )
                self.batch_size = half
            else:
                if self.plan.benchmark.ability == "network":  # the model's file may fix the size
                    self.batch_size = outcome.batch_size or self.batch_size
                return outcome


def make_workload(plan: RunPlan, resources: Resources, batch_size: int) -> job.Workload:
    assert plan.pair and resources.model and resources.dataset
    return plan.pair.workload(
        model=resources.model_path,
        tokenizer=resources.model.tokenizer,
        dataset=resources.dataset.path,
        sample_limit=plan.sample_limit,
        device=plan.device.name_in(plan.pair.backend),
        device_variable=plan.device.variable,
        workers=resources.workers,
        threads=plan.threads,
        batch_size=batch_size,
        batch_size_is_default=not plan.batch_size,
        beams=plan.beams,
        options={"companion": resources.companion} if resources.companion else {},
    )
