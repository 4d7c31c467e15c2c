"""The reference implementation: our own harness as a system under test."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from mlc_mlperf import rounds, stored
from mlc_mlperf.benchmarks.identify import model_root
from mlc_mlperf.benchmarks.origins import DERIVED, Asset
from mlc_mlperf.harness import job
from mlc_mlperf.llmtools.sizing import BYTES_PER_VALUE
from mlc_mlperf.runner.child import Child, OutOfGpuMemory
from mlc_mlperf.runner.plan import ACCURACY, RunPlan
from mlc_mlperf.runner.system import Estimate, SystemUnderTest, Test

SCORING = "mlcrun-scoring.json"  # beside an accuracy log: what it takes to score it
CALIBRATION_SECONDS = 8.0
FRAMEWORK_PACKAGES = {
    "pytorch": ("torch",),
    "onnxruntime": ("onnxruntime", "onnxruntime-gpu"),
    "openvino": ("openvino",),
    "tf": ("tensorflow", "tensorflow-cpu"),
}


class Harness(SystemUnderTest):
    def __init__(
        self,
        plan: RunPlan,
        workload: job.Workload,
        child: Child,
        identity: dict[str, Any],
        verdict: str = "",
    ) -> None:
        """`identity` tells this model, data set and software from others."""
        self.plan = plan
        self.workload = workload
        self.child = child
        self.verdict = verdict
        self.batch_size = workload.batch_size
        self.end_tokens = (
            _end_tokens(Path(workload.model)) if "TEST06" in plan.compliance else frozenset()
        )
        tuning = ("framework", "device", "workers", "precision", "threads", "batch_size", "beams")
        self.settings = {**identity, **{name: getattr(workload, name) for name in tuning}}

    def prepare(self) -> None:
        if self.workload.task == "imagenet" and self.plan.dataset:  # ours have checksums
            self.child.run(job.CheckImages(self.workload), "checking the images")

    def run(self, test: Test) -> None:
        console = test.output_dir / "console.out"
        console.write_text(f"{self.verdict}\n" if self.verdict else "", encoding="utf-8")

        def measure(workload: job.Workload) -> job.Job:
            return job.Measure(
                workload,
                test.scenario,
                test.mode,
                self.plan.benchmark.loadgen_name,
                str(test.user_conf),
                str(test.output_dir),
                audit_config=str(test.audit_config or ""),
                seeds=dict(rounds.load_round(self.plan.round).seeds),
            )

        self._fitting(measure, f"{test.scenario} {test.name}", console)
        if test.mode == ACCURACY:
            scoring = {"python": self.child.python, "users_python": self.child.users_python}
            scored = {"workload": asdict(self.workload), "unofficial": self.verdict}
            stored.save(test.output_dir / SCORING, {**scoring, **scored})

    def estimate(self, scenario: str) -> Estimate:
        seconds = min(CALIBRATION_SECONDS, self.plan.duration or CALIBRATION_SECONDS)
        found = self._fitting(
            lambda workload: job.Calibrate(workload, seconds, scenario != "SingleStream", scenario),
            f"{scenario} timing",
        )
        return Estimate(
            found.samples_per_second,
            found.query_seconds,
            found.fastest_seconds,
            found.first_token_seconds,
            found.per_token_seconds,
        )

    def score(self, accuracy_log: Path, accuracy_txt: Path) -> bool:
        work = job.Score(self.workload, str(accuracy_log), str(accuracy_txt), partial=True)
        self.child.run(work, "scoring")
        return True

    def _fitting(
        self, make_job: Callable[[job.Workload], job.Job], label: str, console: Path | None = None
    ) -> job.Outcome:
        """Halve a batch size that the user did not choose until it fits in GPU memory."""
        while True:
            workload = replace(self.workload, batch_size=self.batch_size)
            try:
                return self.child.run(make_job(workload), label, console)
            except OutOfGpuMemory as failure:
                half = min(failure.batch_size or self.batch_size, self.batch_size) // 2
                if self.plan.batch_size or not half:
                    raise
                self.child.step.warn(
                    f"batch size {self.batch_size} ran out of GPU memory; going on with {half}"
                )
                self.batch_size = half


def batch_size(plan: RunPlan, scenario: str, row: int) -> int:
    """The flag beats the GPU's row, and that beats the harness's own default."""
    if scenario == "SingleStream" and not plan.batch_size:
        return 1
    task = plan.benchmark.task
    usual = job.default_batch_size(task, plan.framework, plan.device, plan.beams, scenario)
    return plan.batch_size or row or usual


def make_workload(
    plan: RunPlan, model: Asset, converted: str, dataset: Asset, workers: int, batch: int
) -> job.Workload:
    return job.Workload(
        task=plan.benchmark.task,
        framework=plan.framework,
        model=converted or model.path,
        tokenizer=model.tokenizer,
        dataset=dataset.path,
        sample_limit=plan.sample_limit,
        device=plan.device,
        workers=workers,
        # A quantised graph has its types built in.
        precision="float32" if plan.precision == "int8" else plan.precision,
        threads=plan.threads,
        batch_size=batch,
        beams=plan.beams,
    )


def identity(model: Asset, dataset: Asset, users_python: str) -> dict[str, str]:
    """What a finished run must share with this one, besides its tuning, to stand for it."""
    found = {"model": model.identity, "data set": dataset.identity}
    return {**found, "python": users_python} if users_python else found


def measurements(plan: RunPlan, model: Asset, converted: bool) -> dict[str, str]:
    changes = [f"converted for {plan.framework}"] if converted else []
    changes += [] if plan.precision in ("float32", "int8") else [f"cast to {plan.precision}"]
    changes += [DERIVED] if model.origin == DERIVED else []
    fields = {"weight_transformations": "; ".join(changes) or "none"}
    official = plan.benchmark.checkpoint(plan.framework, plan.precision).address
    return {**fields, "starting_weights_filename": official if model.official else model.name}


def weight_bytes(plan: RunPlan) -> int:
    """The least memory that one copy of the model takes; 0 for one that is not here yet."""
    row = plan.benchmark
    parameters = row.trial_model.parameters if plan.trial else row.parameters
    if plan.checkpoint:
        path = model_root(Path(plan.checkpoint))
        shards = list(path.glob("*.safetensors")) or list(path.glob("*.bin")) or [path]
        # As if stored in 32 bits, which never counts too many.
        parameters = sum(shard.stat().st_size for shard in shards if shard.is_file()) // 4
    return parameters * BYTES_PER_VALUE.get(plan.precision, 4)  # an int8 graph stores floats


def framework_version(plan: RunPlan, packages: dict[str, str]) -> str:
    names = FRAMEWORK_PACKAGES[plan.framework]
    return next((packages[name] for name in names if name in packages), "default")


def _end_tokens(model: Path) -> frozenset[int]:
    tokens: set[int] = set()
    for name in ("config.json", "generation_config.json"):
        if (model / name).is_file():
            ids = json.loads((model / name).read_text(encoding="utf-8-sig")).get("eos_token_id")
            tokens.update([ids] if isinstance(ids, int) else ids or ())
    return frozenset(tokens)
