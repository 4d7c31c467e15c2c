from __future__ import annotations

import json

import mlc
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.sizing import Shape, Workload

LABELS = {
    "parameters": "Parameters",
    "load_seconds": "Load (s)",
    "prefill_ms": "Prefill (ms)",
    "prefill_tokens_per_second": "Prefill (tokens/s)",
    "decode_ms_per_token": "Decode (ms/token)",
    "decode_tokens_per_second": "Decode (tokens/s)",
    "tokens_per_second": "Overall (new tokens/s)",
    "peak_memory_mib": "Peak memory (MiB)",
    "peak_gpu_memory_mib": "Peak GPU memory (MiB)",
}


def plan(step: mlc.Step) -> mlc.Plan:
    if step.inputs["framework"] == "openvino" and step.inputs["device"] == "cuda":
        raise mlc.UsageError("OpenVINO does not run on `cuda`", hint="use `--framework=pytorch`")
    return mlc.Plan(settings={"benchmark": _title(step)})


def run(step: mlc.Step) -> dict[str, str]:
    inputs, shape = step.inputs, Shape(*json.loads(step.env["MLC_LLM_SHAPE"]))
    options = {"precision": inputs["precision"], "threads": inputs["threads"]}
    if inputs["framework"] == "pytorch":
        options.update(device=inputs["device"], no_weights=bool(inputs["no_weights"]))
    with step.progress("generating", inputs["warmup"] + inputs["iterations"], unit="runs") as bar:
        result = child.call(
            step,
            "timing.measure",
            bar.advance,
            framework=inputs["framework"],
            model=step.env.get("MLC_LLM_GRAPH") or step.env["MLC_ML_MODEL_PATH"],
            options=options,
            workload=[inputs[name] for name in Workload._fields],
            vocabulary=shape.vocabulary,
            warmup=inputs["warmup"],
            iterations=inputs["iterations"],
        )
    metrics = {"parameters": shape.parameters, **result["metrics"]}
    step.report(metrics)
    rows = (f"{LABELS[name]:<24}{value:>16,}" for name, value in metrics.items())
    step.print("\n".join([_title(step), *rows]))
    return {
        **{f"MLC_LLM_RESULT_{name.upper()}": str(value) for name, value in metrics.items()},
        "MLC_LLM_RESULT_FIRST_TOKENS": ",".join(map(str, result["tokens"])),
    }


def _title(step: mlc.Step) -> str:
    weights = " with random weights" if step.inputs["no_weights"] else ""
    return (
        "{model}{weights} on {framework} ({device}, {precision}): batch {batch_size}, "
        "{prompt_length} prompt tokens, {new_tokens} new"
    ).format(weights=weights, **step.inputs)
