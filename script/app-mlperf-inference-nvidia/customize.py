from __future__ import annotations

import json
import shlex
from pathlib import Path

import mlc
from mlc.memory import available
from mlc_mlperf.benchmarks.origins import Asset, stamp
from mlc_mlperf.nvidia.config import HarnessConfig
from mlc_mlperf.nvidia.harness import NvidiaHarness, measurements
from mlc_mlperf.nvidia.tree import BuildTree
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.planner import make_plan
from mlc_mlperf.runner.request import RunRequest
from mlc_mlperf.runner.scenario import run_and_export
from mlc_mlperf.runner.system_under_test import ResultMetadata


def plan(step: mlc.Step) -> mlc.Plan:
    env = step.env
    config = HarnessConfig.from_json(env["MLC_NVIDIA_WORKLOAD"])
    size = config.batch_size or "left to NVIDIA's config"
    label = "" if config.scenario == "Offline" else f" in {config.scenario}"
    devices = env.get("MLC_NVIDIA_DEVICES")
    count = len(devices.split(",")) if devices else env["MLC_GPU_COUNT"]
    gpu = "{MLC_GPU_NAME}, {MLC_GPU_MEMORY_GIB} GiB, tier {MLC_GPU_MEMORY_TIER}".format_map(env)
    notes = [env["MLC_NVIDIA_MISSING"]] if "MLC_NVIDIA_MISSING" in env else []
    if config.family == "gptj" and 0 < float(env.get("MLC_GPU_COMPUTE_CAPABILITY") or 0) < 8.9:
        notes.append("NVIDIA runs GPT-J in FP8, which needs compute capability 8.9 or more")
    return mlc.Plan(
        settings={
            "NVIDIA code": f"{config.code}, branch {env['MLC_NVIDIA_BRANCH']}",
            "NVIDIA image": env["MLC_NVIDIA_IMAGE"],
            "GPU": f"{count} x {gpu}",
            f"batch size{label}": f"{size} ({env['MLC_NVIDIA_BATCH_REASON']})",
            f"RUN_ARGS{label}": shlex.join(config.arguments()),
        },
        notes=notes,
    )


def run(step: mlc.Step) -> dict[str, str]:
    env = step.env
    config = HarnessConfig.from_json(env["MLC_NVIDIA_BUILT_WORKLOAD"])
    run_plan = RunPlan.from_json(step.inputs["plan"]) if step.inputs["plan"] else _short_test(step)
    run_plan = run_plan.with_hardware(step.inputs["cards"] or env["MLC_GPU_CARDS"], available())
    tree = BuildTree.of(
        step, env["MLC_NVIDIA_BUILD"], env["MLC_NVIDIA_SCRATCH"], env["MLC_NVIDIA_SYSTEM"]
    )
    checkpoint = env.get("MLC_NVIDIA_CHECKPOINT")
    system = NvidiaHarness(
        tree,
        config,
        env.get("MLC_NVIDIA_DEVICES", ""),
        commit=env["MLC_NVIDIA_COMMIT"],
        checkpoint=stamp(Path(checkpoint)) if checkpoint else "NVIDIA's download",
    )
    parts = [f"unverified model {Path(checkpoint).name}"] if checkpoint else []
    fetched = env.get("MLC_NVIDIA_MODEL_INFO")
    if fetched and not (model := Asset.from_json(fetched)).official:
        parts.append(f"{model.origin} model {model.name}")
    metadata = ResultMetadata(
        unofficial_parts=parts,
        measurements=measurements(config),
        description=json.loads(step.inputs["description"] or "{}"),
    )
    exports = run_and_export(run_plan, config.scenario, system, step.results_dir, step, metadata)
    del exports["MLC_MLPERF_UNSCORED_DIR"]  # NVIDIA's code scores its own answers
    return {**exports, "MLC_MLPERF_BATCH_SIZE": str(system.batch_size or "")}


def _short_test(step: mlc.Step) -> RunPlan:
    env = step.env
    flags = {
        "implementation": "nvidia",
        "model": env["MLC_NVIDIA_MODEL"],
        "scenario": env["MLC_NVIDIA_SCENARIO"],
    }
    variations = ["performance-only", f"r{env['MLC_NVIDIA_ROUND'][1:]}"]
    return make_plan(RunRequest(flags, variations, step.offers))
