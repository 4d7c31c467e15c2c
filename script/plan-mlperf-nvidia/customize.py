from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import mlc
from mlc_mlperf import community
from mlc_mlperf.nvidia import batch, build, config, data, releases
from mlc_mlperf.nvidia.tree import check_path
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.runner.hardware import parse_devices


def run(step: mlc.Step) -> dict[str, str]:
    flags = json.loads(step.inputs["request"])["inputs"]
    family, scenario, gpu = (step.inputs[name] for name in ("family", "scenario", "gpu_name"))
    model = flags["model"] or (family if family == "resnet50" else f"{family}-99")
    if not model.startswith(family) or flags["scenario"] not in (None, scenario):
        raise mlc.UsageError(
            f"--model or --scenario differs from the variations `_{family},_{scenario.lower()}`",
            hint="`run-mlperf,inference --implementation=nvidia` sets them for you",
        )
    round_name = flags["round"] or releases.default_round(family)
    round_tag = flags["round_tag"] or f"r{round_name[1:]}"
    round_name = f"v{round_tag[1:].removesuffix('-dev')}"
    code, branch = releases.release_for(round_tag, family)

    names = ("row", "row_before_v5", "row_note", "presets")
    user_rows = batch.BatchSizeRows(*(step.inputs[name] or "" for name in names))
    user_rows = user_rows._replace(size=user_rows.size or step.inputs["mlcflow_row"] or "")
    built_in_rows = batch.BatchSizeRows(*(step.inputs[f"default_{name}"] or "" for name in names))
    size = batch.choose(
        flags["batch_size"],
        user_rows,
        built_in_rows,
        scenario=scenario,
        code=code.version,
        gpu_name=gpu,
    )
    harness_config = config.HarnessConfig(
        code=code.version,
        family=family,
        high_accuracy=model.endswith("99.9"),
        scenario=scenario,
        batch_size=size.size,
        batch_size_given=bool(flags["batch_size"]),
        tuning=config.tuning_from(flags, family, code.version),
        extra=config.extra_from(flags["extra_run_options"]),
        gpu=gpu,
    )
    brings_loadgen = code.version < "v6.0"
    exports = {
        "MODEL": model,
        "ROUND": round_name,
        "CODE": code.version,
        "REPOSITORY": code.repository,
        "BRANCH": branch,
        "INFERENCE_COMMIT": "" if brings_loadgen else releases.LOADGEN_COMMITS[round_name],
        "IMAGE": code.images[releases.architecture(gpu)],
        "NEEDS_CONTAINER": "no" if releases.in_container() else "yes",
        "WANTED_NAME": _system_name(step, flags["nvidia_system_name"]),
        "DEVICES": _devices(step, flags),
        "WORKLOAD": harness_config.to_json(),
        "BATCH_REASON": size.reason,
        **_files(step, flags, family),
    }
    return {f"MLC_NVIDIA_{name}": value for name, value in exports.items() if value}


def _devices(step: mlc.Step, flags: dict[str, Any]) -> str:
    devices = parse_devices(flags["devices"] or None, flags["num_gpus"])
    count = step.inputs["num_gpus"]
    # With --num_gpus, or in a plan for another machine, the count is not this machine's.
    detected = not (flags["num_gpus"] or step.dry_run)
    if devices and detected and max(devices) >= count:
        raise mlc.UsageError(
            f"--devices={flags['devices']} names a GPU that this run cannot see",
            hint=f"choose among {','.join(map(str, range(count)))}",
        )
    return ",".join(map(str, devices))


def _system_name(step: mlc.Step, given: str | None) -> str:
    if given and not build.SYSTEM_NAME.fullmatch(given):
        raise mlc.UsageError(
            f"NVIDIA's code cannot call a system `{given}`",
            hint="start with a letter, and use only letters, digits, `_` and `-`",
        )
    return given or build.default_system_name(step.inputs["gpu_name"], step.inputs["num_gpus"])


def _files(step: mlc.Step, flags: dict[str, Any], family: str) -> dict[str, str]:
    """Check the user's files before the long build, and return the exports that name them."""
    scratch = flags["scratch_path"] or os.environ.get("MLPERF_SCRATCH_PATH")
    paths = {
        "GIVEN_SCRATCH": scratch,
        "CHECKPOINT": flags["checkpoint"],
        "IMAGENET": flags["dataset"],
    }
    paths = {name: step.user_dir / Path(path).expanduser() for name, path in paths.items() if path}
    if family == "resnet50" and not flags["dataset"]:
        paths |= _registered_imagenet(step, paths.get("GIVEN_SCRATCH"))
    check_path(step.home, "MLC_REPOS")
    if scratch:
        check_path(paths["GIVEN_SCRATCH"], "--scratch_path")
    for flag, only in (("checkpoint", "gptj"), ("dataset", "resnet50")):
        if flags[flag] and family != only:
            raise mlc.UsageError(
                f"NVIDIA's code takes --{flag} only for `{only}`",
                hint="put your files where it expects them, in the folder of --scratch_path",
            )
    if flags["checkpoint"] and not (paths["CHECKPOINT"] / "config.json").is_file():
        raise mlc.UsageError(
            f"`{flags['checkpoint']}` is not a folder with a config.json",
            hint="give GPT-J's `checkpoint-final` folder",
        )
    files = {name: str(path) for name, path in paths.items()}
    if scratch and not flags["scratch_path"]:  # a flag's path is mounted anyway
        files["SCRATCH_MOUNT"] = "{GIVEN_SCRATCH}:{GIVEN_SCRATCH}".format_map(files)
    if "IMAGENET" in files and not flags["dataset"]:
        files["IMAGENET_MOUNT"] = "{IMAGENET}:{IMAGENET}".format_map(files)
    has_model = "CHECKPOINT" in paths or (scratch and data.has_own_gptj(paths["GIVEN_SCRATCH"]))
    if family == "gptj" and not has_model:
        files["FETCHES_MODEL"] = "yes"
    if family == "resnet50":
        files["MISSING"] = _check_imagenet(step, paths.get("IMAGENET"), paths.get("GIVEN_SCRATCH"))
    return files


def _registered_imagenet(step: mlc.Step, scratch: Path | None) -> dict[str, Path]:
    if scratch and (scratch / data.IMAGENET).exists():
        return {}
    (offer,) = (o for o in step.offers("mlperf-benchmark") if o["value"] == "resnet50")
    folder = community.registered_copy(step, Benchmark.from_offer(offer).dataset)
    return {"IMAGENET": folder} if folder else {}


def _check_imagenet(step: mlc.Step, given: Path | None, scratch: Path | None) -> str:
    """Raise if ImageNet is missing or incomplete. A dry run returns the problem as a note."""
    hint = "give --imagenet_path=FOLDER, with all 50,000 ILSVRC2012_val_*.JPEG files in it"
    problem = data.imagenet_problem(given or (scratch / data.IMAGENET if scratch else None))
    if problem and not step.dry_run:
        raise mlc.Error(problem, hint=hint)
    return problem and f"{problem}: {hint}"
