"""Plans and checks the flags that depend on what runs the model: cards, precision and beams."""

from __future__ import annotations

import os
from dataclasses import replace

from mlc_mlperf.benchmarks.sources import tokenizer_beside
from mlc_mlperf.errors import RequestError
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.facts import bad_fact
from mlc_mlperf.plugins.implementation import PLACEHOLDERS, PROGRAM
from mlc_mlperf.plugins.pairing import Pair, usable_plugins
from mlc_mlperf.runner import released
from mlc_mlperf.runner.hardware import parse_devices
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.plugin_choice import COMMUNITY_HINT, usable_backends
from mlc_mlperf.runner.request import RunRequest
from mlc_mlperf.runner.stored_types import FLOAT32, FLOATS, check_precision, with_stored_types
from mlc_mlperf.submission.provenance import OWN_HARNESS

GPU_FLAGS = ("gpu_memory", "gpu_name", "num_gpus", "devices")
# Common flags that are refused for an implementation that does not read them.
HARNESS_FLAGS = (
    *("batch_size", "threads", "num_workers", "precision", "beam_size", "python"),
    *("checkpoint", "tokenizer", "dataset", "mirror", "derived"),
)
# The types that a graph at a URL may prove to hold once it is downloaded.
GRAPH_PRECISIONS = ["float16", "bfloat16", "int8", "int4", "fp8"]


def with_system(plan: RunPlan, request: RunRequest) -> RunPlan:
    if plan.device.remote:
        reason = "describes this machine, and the hardware is the server's"
        request.refuse((*GPU_FLAGS, "threads"), reason, "use `--system_description`")
    if not plan.device.has_cards:
        request.refuse(GPU_FLAGS, "describes a GPU", "choose a `--device` that has cards")
    plan = replace(plan, devices=_devices(plan, request))
    plan = with_stored_types(plan, plan.checkpoint, request.read_types)
    if plan.implementation.is_reference:
        return _with_reference_harness(plan, request)
    return _with_other_harness(plan, request)


def _devices(plan: RunPlan, request: RunRequest) -> list[int]:
    numbers = parse_devices(request.flags.get("devices"), request.flags.get("num_gpus"))
    if not plan.device.variable and "devices" not in plan.implementation.placeholders:
        reason = f"has no effect: `--device={plan.device.plugin.value}` has no way to choose cards"
        request.refuse(("devices",), reason, "set `facts.variable` in the device's meta.yaml")
    return numbers


def _with_reference_harness(plan: RunPlan, request: RunRequest) -> RunPlan:
    benchmark, pair = plan.benchmark, plan.pair
    assert pair
    backend = pair.backend
    _check_pair(pair, request)
    if not plan.device.name_in(backend):
        _refuse_device(plan, backend, request)
    if plan.device.has_cards:
        request.refuse(("num_workers",), "applies only to the CPU", "choose GPUs with `--num_gpus`")
    if backend.asynchronous:
        reason = f"has no effect on `--framework={plan.framework}`, which does its own batching"
        unused = tuple(n for n in ("batch_size", "num_workers") if n not in backend.plugin.flags)
        request.refuse(unused, reason, "choose another `--framework`")
    if backend.service:
        reason = f"does not choose the cards of `--framework={plan.framework}`"
        request.refuse(("num_gpus",), reason, "write `--replicas` and `--tp_size`, or `--devices`")
        _check_tokenizer(plan, request)
    precision = _reference_precision(plan, request)
    beams = request.flags.get("beam_size", 1 if plan.trial else benchmark.beams or 1)
    if lacking := pair.lacking_features(beams):
        problem = f"{backend.name} lacks {', '.join(lacking)}, which {plan.model} needs"
        if not plan.trial:
            raise RequestError(problem, hint="choose another `--framework`, or add `_trial`")
        request.notes.append(f"{problem} in an official run")
    return replace(plan, precision=precision, beams=beams)


def _refuse_device(plan: RunPlan, backend: Backend, request: RunRequest) -> None:
    """Raise the error that best explains why the backend cannot use the plan's device."""
    device, listed = plan.device.plugin, ", ".join(backend.devices)
    if not device.builtin and (word := plan.device.backends.get(backend.name)):
        problem = f"is `{word}`, which is not among the devices of {backend.name}"
        raise bad_fact(device, f"backends.{backend.name}", problem, f"write one of {listed}")
    devices = usable_plugins(Device.from_offer, request.offers("device"))
    names = [each.plugin.value for each in devices if each.name_in(backend)]
    if not names:
        hint = (
            "correct it, or add the device with "
            "`mlc add script REPO:NAME --template_tags=template,mlperf-device`"
        )
        raise bad_fact(backend.plugin, "devices", f"lists {listed}, which no plug-in offers", hint)
    if outside := [each for each in (backend.plugin, device) if not each.builtin]:
        key = "backends" if outside[0] is device else "devices"
        raise RequestError(
            f"the backend `{backend.name}` cannot use the device `{device.value}`",
            hint=f"it can use {', '.join(names)}; if the two go together, say so under "
            f"`facts.{key}` in {outside[0].meta_path}",
        )
    _require_choice("device", device.value, names, f"for {backend.name}")


def _reference_precision(plan: RunPlan, request: RunRequest) -> str:
    pair, stored = plan.pair, plan.stored_weights
    assert pair
    backend = pair.backend
    offered = [
        name for name in pair.precisions if name in plan.device.precisions
    ] or pair.precisions
    lower = plan.device.has_cards and not plan.trial
    default = plan.benchmark.gpu_precision if lower else FLOAT32
    default = default if default in offered and not backend.remote else offered[0]
    if not backend.service:  # a server's facts already list every type that it can load
        is_remote_graph = "://" in plan.checkpoint and not plan.benchmark.generates
        offered = [*offered, *([stored] if stored else GRAPH_PRECISIONS if is_remote_graph else [])]
    if stored in offered and (stored not in FLOATS or stored not in backend.precisions):
        default = stored
    precision: str = request.flags.get("precision", default)
    if precision in backend.stored_precisions and precision not in pair.precisions:
        raise RequestError(
            f"{backend.name} cannot quantise a model to {precision} itself",
            hint=f"give `--checkpoint` a model that is stored in {precision}, or choose one of "
            f"{', '.join(offered)}",
        )
    check_precision(plan, precision)
    if precision not in offered:
        _suggest_other_backend(plan, request, precision)
    _require_choice(
        "precision", precision, [*dict.fromkeys(offered)], f"for this model in {backend.name}"
    )
    if stored not in ("", FLOAT32, precision) and not backend.service:
        request.notes.append(f"the model is stored in {stored}, which the result declares")
    return precision


def _suggest_other_backend(plan: RunPlan, request: RunRequest, precision: str) -> None:
    """Raise if the benchmark has an official file in this precision that another backend reads."""
    assert plan.pair
    pairs = (
        replace(plan.pair, backend=each, precision=precision) for each in usable_backends(request)
    )
    names = [
        pair.backend.plugin.value
        for pair in pairs
        if precision in set(pair.precisions) - set(pair.backend.precisions)
        and not pair.why_unusable()
        and plan.device.name_in(pair.backend)
    ]
    if names:
        raise RequestError(
            f"{plan.framework} cannot run {plan.model} in {precision}",
            hint=f"`--framework` can be {', '.join(names)}\n{COMMUNITY_HINT}",
        )


def _with_other_harness(plan: RunPlan, request: RunRequest) -> RunPlan:
    implementation = plan.implementation
    reason = f"has no effect on `--implementation={implementation.plugin.value}`"
    for name in (name for name in HARNESS_FLAGS if not _takes_effect(plan, name)):
        remedy = f"use `--implementation={OWN_HARNESS}`"
        if name in PLACEHOLDERS and implementation.runner == PROGRAM:
            remedy = f"put `{{{name}}}` in `facts.command` of {implementation.plugin.meta_path}"
        request.refuse((name,), reason, remedy)
    if plan.pair and plan.fetches_model:
        plan.pair.check()
    default = implementation.defaults(plan.benchmark).precision
    precisions = [*filter(None, [default]), *implementation.precisions]
    stored = plan.stored_weights or FLOAT32
    precision = request.flags.get("precision", next(iter(precisions), stored))
    if precisions and precision not in precisions:
        raise RequestError(
            f"`--implementation={implementation.plugin.value}` has no precision `{precision}`",
            hint=f"it has {', '.join(precisions)}",
        )
    beams = request.flags.get("beam_size", plan.benchmark.beams or 1)
    return replace(plan, precision=precision, beams=beams)


def _takes_effect(plan: RunPlan, flag: str) -> bool:
    implementation = plan.implementation
    if implementation.runner != PROGRAM:
        return flag in implementation.takes
    effects = {
        "checkpoint": implementation.receives("model"),
        "tokenizer": plan.fetches_model,
        "dataset": plan.fetches_dataset,
        "mirror": plan.fetches_model or plan.fetches_dataset,
        "python": plan.needs_python,
        "derived": True,
    }
    return effects.get(flag, False) or implementation.receives(flag)


def _check_tokenizer(plan: RunPlan, request: RunRequest) -> None:
    """Require a tokenizer for a one-file model such as a GGUF, which the client cannot read."""
    is_bare = os.path.isfile(plan.checkpoint) and not tokenizer_beside(plan.checkpoint)
    if is_bare and "tokenizer" not in request.flags:
        raise RequestError(
            f"`{plan.checkpoint}` has no tokenizer.json beside it",
            hint="give `--tokenizer` the folder of the model that it was made from",
        )


def _check_pair(pair: Pair, request: RunRequest) -> None:
    """Refuse a pair that cannot run. Other plug-ins are loaded only then, to suggest some."""
    benchmark = pair.benchmark
    if pair.backend.asynchronous and benchmark.ability not in pair.backend.abilities:
        offered = usable_plugins(Benchmark.from_offer, request.offers("model"))
        able = (each for each in offered if each.ability in pair.backend.abilities)
        families = {each.family: each.plugin.value for each in reversed(list(able))}
        is_default = benchmark.name == released.DEFAULT_MODEL
        raise RequestError(
            "the server cannot run "
            f"{benchmark.name}{', the default `--model`' if is_default else ''}",
            hint=f"`--model` can be {', '.join(sorted(families.values()))}",
        )
    if pair.why_unusable():
        pair.check(usable_backends(request))


def _require_choice(flag: str, value: str, offered: list[str], where: str) -> None:
    if value not in offered:
        raise RequestError(
            f"the built-in library has no {flag} `{value}` {where}",
            hint=f"it has {', '.join(offered) or 'none'}\n{COMMUNITY_HINT}",
        )
