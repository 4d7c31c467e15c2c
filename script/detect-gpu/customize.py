from __future__ import annotations

import json

import mlc
from mlc import gpus

ASSUMED_GIB = 80.0


def run(step: mlc.Step) -> dict[str, str]:
    say = step.print if step.top_level else step.log
    inputs = step.inputs
    survey = _listed(step) if inputs["listed_by"] else gpus.survey()
    found, problem = survey.gpus, survey.problem
    described = survey.unlisted and inputs["gpu_name"] and inputs["gpu_memory"]
    if inputs["required"] and not step.dry_run:
        if described:
            step.warn(f"{problem}, so the cards are taken to be as the flags describe them")
        else:
            _require(survey, inputs["num_gpus"] or 1, inputs["kind"])
    overridden = any(inputs[name] for name in ("gpu_memory", "gpu_name", "num_gpus"))
    if not (found or overridden or inputs["required"]):
        say(f"GPU: none ({problem})")
        return {"MLC_GPU_COUNT": "0"}

    chosen = _chosen(step, found or [_assumed(step, problem)], detected=bool(found))
    used = [_as_given(step, gpu) for gpu in chosen]
    # A result describes a card as it was detected, whatever the flags make of its tier.
    cards = [gpu if found and gpu.memory_gib else _as_given(step, gpu) for gpu in chosen]
    # Every GPU gets the same batch size, so the smallest decides.
    smallest = min(used, key=lambda gpu: gpu.memory_gib or 0)
    exports = {
        "MLC_GPU_COUNT": str(len(used)),
        "MLC_GPU_NAME": smallest.name,
        "MLC_GPU_DRIVER": str(smallest.driver),
        "MLC_GPU_COMPUTE_CAPABILITY": str(smallest.capability),
        "MLC_GPU_CARDS": json.dumps([gpu._asdict() for gpu in cards]),
        **({} if found or inputs["gpu_memory"] else {"MLC_GPU_IS_ASSUMED": "yes"}),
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
    problem = step.inputs["problem"] or "its plug-in lists no card"
    return gpus.Survey(found, problem, bool(step.inputs["unlisted"]))


def _require(survey: gpus.Survey, wanted: int, kind: str) -> None:
    if not (found := survey.gpus):
        by_flags = "\nif there is one, describe it with both --gpu_name and --gpu_memory"
        raise mlc.Error(
            f"this run needs {kind}, and there is none: {survey.problem}",
            hint="run it on a machine that has one; --dry_run --gpu_memory=GIB plans it here"
            + (by_flags if survey.unlisted else ""),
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


def _chosen(step: mlc.Step, found: list[gpus.Gpu], detected: bool) -> list[gpus.Gpu]:
    """A plan may be for another machine, which has more cards like this one's last."""
    words = step.inputs["devices"] or []
    if not all(word.strip().isdecimal() for word in words):
        hint = "write it like --devices=0,1"
        raise mlc.UsageError(f"`{','.join(words)}` is not a list of GPUs", hint=hint)
    places = list(map(int, words)) or list(range(step.inputs["num_gpus"] or len(found)))
    if words and detected and max(places) >= len(found):
        problem = f"--devices={','.join(words)} names a GPU that this run cannot see"
        if not step.dry_run:
            numbers = ",".join(map(str, range(len(found))))
            raise mlc.UsageError(problem, hint=f"choose among {numbers}, the visible ones")
        step.warn(problem)
    return [found[n] if n < len(found) else found[-1]._replace(card=n, uuid="") for n in places]


def _as_given(step: mlc.Step, gpu: gpus.Gpu) -> gpus.Gpu:
    if name := step.inputs["gpu_name"]:
        gpu = gpu._replace(name=name)
    if gib := step.inputs["gpu_memory"]:
        gpu = gpu._replace(memory_gib=gib, unified=False)
    return gpu
