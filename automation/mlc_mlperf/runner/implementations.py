"""The part of a plan that depends on the implementation: framework, device, precision, beams."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from mlc_mlperf.errors import RequestError
from mlc_mlperf.harness import job
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.request import Request

COMMUNITY = "for others, pull the community library: `mlc pull repo mlcommons@mlperf-automations`"
GPU_FLAGS = ("gpu_memory", "gpu_name", "num_gpus")
REFERENCE_FLAGS = ("threads", "num_workers", "python", "tokenizer", "mirror", "derived")
NVIDIA_FLAGS = (
    *("gpu_copy_streams", "gpu_inference_streams", "workspace_size", "deque_timeout_usec"),
    *("num_sort_segments", "use_graphs", "use_deque_limit", "use_cuda_thread_per_device"),
    *("run_infer_on_copy_streams", "start_from_device", "devices"),
    *("nvidia_system_name", "extra_run_options", "scratch_path"),
)


def with_nvidia(plan: RunPlan, request: Request) -> RunPlan:
    hint = "use `--implementation=reference`"
    request.refuse((*REFERENCE_FLAGS, "beam_size", "precision"), "is not one of NVIDIA's", hint)
    for name, only in (("framework", "tensorrt"), ("device", "cuda")):
        if request.flags.get(name, only) != only:
            raise RequestError(
                f"NVIDIA's implementation has no {name} `{request.flags[name]}`",
                hint=f"write `--{name}={only}`, or {hint}",
            )
    precision = "fp8" if plan.benchmark.family == "gptj" else "int8"
    beams = plan.benchmark.beams or 1
    return replace(plan, framework="tensorrt", device="cuda", precision=precision, beams=beams)


def with_reference(plan: RunPlan, request: Request) -> RunPlan:
    row, flags = plan.benchmark, request.flags
    request.refuse(NVIDIA_FLAGS, "tunes NVIDIA's harness", "add `--implementation=nvidia`")
    by_file = {".onnx": "onnxruntime", ".xml": "openvino", ".pb": "tf"}
    framework = flags.get("framework") or by_file.get(Path(plan.checkpoint).suffix.lower())
    framework = framework or row.frameworks[0]
    _choose("framework", framework, row.frameworks, f"for {row.name}")
    device = flags.get("device", "cpu")
    _choose("device", device, job.DEVICES[framework], f"for {framework}")
    if device == "cpu":
        request.refuse(GPU_FLAGS, "describes a GPU", "add `--device=cuda`")
    else:
        request.refuse(("num_workers",), "is for the CPU", "choose GPUs with `--num_gpus`")
    _check_checkpoint(plan, framework)
    usual = row.gpu_precision if device == "cuda" and not plan.trial else "float32"
    precision = flags.get("precision", usual)
    quantised = row.int8 and framework == "onnxruntime" and (plan.checkpoint or not plan.trial)
    precisions = [*job.PRECISIONS[framework], *(["int8"] if quantised else [])]
    _choose("precision", precision, precisions, f"for this model in {framework}")
    if not row.beams:
        request.refuse(("beam_size",), f"does not apply to {row.name}", "use `--model=gptj-99`")
    beams = flags.get("beam_size", 1 if plan.trial else row.beams or 1)
    return replace(plan, framework=framework, device=device, precision=precision, beams=beams)


def _check_checkpoint(plan: RunPlan, framework: str) -> None:
    suffix = Path(plan.checkpoint).suffix.lower()
    if framework == "tf" and plan.trial and not plan.checkpoint:
        raise RequestError(
            "`tf` runs MLPerf's frozen graphs and has no trial model",
            hint="add `_official`, or `--checkpoint=GRAPH.pb`",
        )
    readers = {".pb": ["tf"], ".xml": ["openvino"], ".onnx": ["onnxruntime", "openvino"]}
    able = readers.get(suffix, ["pytorch", "onnxruntime", "openvino"])
    if plan.checkpoint and framework not in able:
        raise RequestError(
            f"{framework} cannot run `{plan.checkpoint}`", hint=f"write `--framework={able[0]}`"
        )


def _choose(flag: str, value: str, offered: tuple[str, ...] | list[str], where: str) -> None:
    if value not in offered:
        raise RequestError(
            f"the built-in library has no {flag} `{value}` {where}",
            hint=f"it has {', '.join(offered)}; {COMMUNITY}",
        )
