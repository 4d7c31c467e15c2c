from __future__ import annotations

import json
from dataclasses import asdict

import mlc
from mlc_mlperf import api
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.load_command import LoadCommand
from mlc_mlperf.llmtools.sizing import GenerationSize, ModelShape
from mlc_mlperf.plugins.backend import Backend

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
    backend = _backend(step)
    title = LoadCommand(step, backend).title() if backend.asynchronous else _title(step)
    return mlc.Plan(settings={"benchmark": title})


def run(step: mlc.Step) -> dict[str, str]:
    backend = _backend(step)
    if backend.asynchronous:
        return _exports(LoadCommand(step, backend).run())
    return _time_in_process(step, backend)


def _backend(step: mlc.Step) -> Backend:
    return Backend.from_offer(json.loads(step.env["MLC_BACKEND"]))


def _exports(metrics: dict[str, float]) -> dict[str, str]:
    return {f"MLC_LLM_RESULT_{name.upper()}": str(value) for name, value in metrics.items()}


def _time_in_process(step: mlc.Step, backend: Backend) -> dict[str, str]:
    inputs, shape = step.inputs, ModelShape(*json.loads(step.env["MLC_LLM_SHAPE"]))
    model = api.Workload(
        "lock-step",
        backend.name,
        model=step.env.get("MLC_LLM_GRAPH") or step.env["MLC_ML_MODEL_PATH"],
        device=inputs["device"],
        precision=inputs["precision"],
        threads=inputs["threads"] or 0,
        batch_size=inputs["batch_size"],
        options={**backend.all_options, "no_weights": bool(inputs["no_weights"])},
        backend_plugin=backend.for_job,
    )
    with step.progress("generating", inputs["warmup"] + inputs["iterations"], unit="runs") as bar:
        result = child.call(
            step,
            "timing.measure",
            bar.advance,
            model=asdict(model),
            size=[inputs[name] for name in GenerationSize._fields],
            vocabulary=shape.vocabulary,
            warmup=inputs["warmup"],
            iterations=inputs["iterations"],
        )
    metrics = {"parameters": shape.parameters, **result["metrics"]}
    step.report(metrics)
    rows = (f"{LABELS[name]:<24}{value:>16,}" for name, value in metrics.items())
    step.print("\n".join([_title(step), *rows]))
    return {
        **_exports(metrics),
        "MLC_LLM_RESULT_FIRST_TOKENS": ",".join(map(str, result["tokens"])),
    }


def _title(step: mlc.Step) -> str:
    weights = " with random weights" if step.inputs["no_weights"] else ""
    return (
        "{model}{weights} on {framework} ({device}, {precision}): batch {batch_size}, "
        "{prompt_length} prompt tokens, {new_tokens} new"
    ).format(weights=weights, **step.inputs)
