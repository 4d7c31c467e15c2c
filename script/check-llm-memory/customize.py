from __future__ import annotations

import json

import mlc
from mlc import memory
from mlc.units import format_size
from mlc_mlperf.llmtools import sizing


def run(step: mlc.Step) -> dict[str, str]:
    inputs = json.loads(step.inputs["request"])["inputs"]
    shape = sizing.ModelShape(*json.loads(step.inputs["shape"]))
    size = sizing.GenerationSize(*(inputs[name] for name in sizing.GenerationSize._fields))
    sizing.check_context(shape, size)

    running = sizing.memory_needed(shape, size, inputs["precision"])
    gpu_gib = step.inputs["gpu_memory"]
    # Weights pass through the host on their way to a GPU.
    loading = sizing.memory_needed(shape, sizing.GenerationSize(0, 0, 0), inputs["precision"])
    if step.inputs["converter"]:
        loading = sizing.memory_to_convert(shape)
    demands = [("memory", loading if gpu_gib else max(loading, running), memory.available())]
    if gpu_gib:
        demands.insert(0, ("GPU memory", running, int(gpu_gib * 2**30)))
    for kind, needed, free in demands:
        if needed > free:
            raise mlc.Error(
                f"`{inputs['model']}` cannot fit: it needs about {format_size(needed)} of {kind}, "
                f"and there is {format_size(free)}",
                details=[f"{shape.parameters:,} parameters in {inputs['precision']}"],
                hint="lower `--batch_size`, `--prompt_length` or `--precision`, "
                "or take a smaller model",
            )
    return {}
