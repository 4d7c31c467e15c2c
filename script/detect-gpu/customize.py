from __future__ import annotations

import json

import mlc
from mlc import gpus

ASSUMED_GIB = 80.0


def run(step: mlc.Step) -> dict[str, str]:
    say = step.print if step.top_level else step.log
    found, problem = _listed(step) if step.inputs["listed_by"] else gpus.survey()
    if step.inputs["required"] and not step.dry_run:
        _require(found, problem, step.inputs["num_gpus"] or 1, step.inputs["kind"])
    overridden = any(step.inputs[name] for name in ("gpu_memory", "gpu_name", "num_gpus"))
    if not (found or overridden or step.inputs["required"]):
        say(f"GPU: none ({problem})")
        return {"MLC_GPU_COUNT": "0"}

    used = _as_given(step, found or [_assumed(step, problem)])
    # Every GPU gets the same batch size, so the smallest decides.
    smallest = min(used, key=lambda gpu: gpu.memory_gib or 0)
    exports = {
        "MLC_GPU_COUNT": str(len(used)),
        "MLC_GPU_NAME": smallest.name,
        "MLC_GPU_DRIVER": str(smallest.driver),
        "MLC_GPU_COMPUTE_CAPABILITY": str(smallest.capability),
    }
    if not smallest.memory_gib:
        if step.inputs["required"]:
            raise mlc.Error(
                f"the driver does not tell how much memory the {smallest.name} has",
                hint="give it in GiB, such as --gpu_memory=80",
            )
        say(f"GPU: {gpus.summary(used)}")
        return exports
    tier = gpus.memory_tier(smallest.memory_gib)
    mixed = " (the smallest card's)" if len({gpu.name for gpu in used}) > 1 else ""
    say(f"GPU: {gpus.summary(used)}; memory tier {tier}{mixed}")
    return {
        **exports,
        "MLC_GPU_MEMORY_GIB": f"{smallest.memory_gib:.1f}",
        "MLC_GPU_MEMORY_TIER": str(tier),
    }


def _listed(step: mlc.Step) -> gpus.Survey:
    try:
        cards = json.loads(step.inputs["cards"] or "null")
        found = [gpus.Gpu(**{"card": n, "uuid": "", **card}) for n, card in enumerate(cards)]
        usable = all(gpu.name.strip() and (gpu.memory_gib or 0) >= 0 for gpu in found)
    except (ValueError, TypeError, AttributeError):
        usable = False
    if not usable:
        raise mlc.Error(
            f"the device in `{step.inputs['listed_by']}` did not list its cards",
            details=[f"MLC_DEVICE_CARDS is {step.inputs['cards'] or 'not exported'}"],
            hint="have its customize.py export MLC_DEVICE_CARDS as JSON, such as "
            '[{"name": "X1", "memory_gib": 32}], and name that key in `new_env_keys`',
        )
    return gpus.Survey(found, step.inputs["problem"] or "its plug-in lists no card")


def _require(found: list[gpus.Gpu], problem: str, wanted: int, kind: str) -> None:
    if not found:
        raise mlc.Error(
            f"this run needs {kind}, and there is none: {problem}",
            hint="run it on a machine that has one; --dry_run --gpu_memory=GIB plans it here",
        )
    if wanted > len(found):
        raise mlc.Error(
            f"--num_gpus={wanted} is more than there are: {gpus.summary(found)}",
            hint="lower it, or check a variable such as CUDA_VISIBLE_DEVICES, which hides cards",
        )


def _assumed(step: mlc.Step, problem: str) -> gpus.Gpu:
    if not step.inputs["gpu_memory"]:
        step.warn(
            f"no GPU here ({problem}); assuming {ASSUMED_GIB:.0f} GiB, which --gpu_memory changes"
        )
    return gpus.Gpu(card=0, uuid="", name="unnamed GPU", memory_gib=ASSUMED_GIB)


def _as_given(step: mlc.Step, found: list[gpus.Gpu]) -> list[gpus.Gpu]:
    count = step.inputs["num_gpus"] or len(found)
    chosen = found[:count] + found[-1:] * (count - len(found))
    if name := step.inputs["gpu_name"]:
        chosen = [gpu._replace(name=name) for gpu in chosen]
    if gib := step.inputs["gpu_memory"]:
        chosen = [gpu._replace(memory_gib=gib, unified=False) for gpu in chosen]
    return chosen
