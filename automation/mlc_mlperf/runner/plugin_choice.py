"""Chooses a request's benchmark, implementation, backend and device, filling in defaults."""

from __future__ import annotations

from dataclasses import dataclass

from mlc_mlperf.errors import RequestError
from mlc_mlperf.harness.plugin_facts import CPU
from mlc_mlperf.plugins import Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.facts import find_named_plugin
from mlc_mlperf.plugins.implementation import Implementation
from mlc_mlperf.plugins.pairing import default_backend, usable_plugins
from mlc_mlperf.runner import released
from mlc_mlperf.runner.request import RunRequest, absolute_if_local
from mlc_mlperf.submission.provenance import OWN_HARNESS

COMMUNITY_HINT = (
    "for others, pull the community library: `mlc pull repo mlcommons@mlperf-automations`"
)


@dataclass(frozen=True)
class PluginChoice:
    benchmark: Benchmark
    implementation: Implementation
    # The backend that runs the model. For another harness, it only decides the model's format.
    backend: Backend | None
    device: Device
    framework: str  # the backend's name, or a framework that the implementation lists


def choose_plugins(request: RunRequest) -> PluginChoice:
    flags = request.flags
    name = flags.get("implementation", OWN_HARNESS)
    implementation = Implementation.of(_plugin(request, "implementation", name))
    benchmark = _benchmark(request, implementation)
    backend = _backend(request, implementation, benchmark)
    if implementation.is_reference and backend:
        framework = backend.plugin.value
    else:
        framework = _implementation_framework(request, implementation)
    return PluginChoice(
        benchmark, implementation, backend, _device(request, implementation, backend), framework
    )


def usable_backends(request: RunRequest) -> list[Backend]:
    return usable_plugins(Backend.from_offer, request.offers("framework"))


def _plugin(request: RunRequest, flag: str, value: str) -> Plugin:
    if plugin := request.plugin(flag, value):
        return plugin
    names = ", ".join(offer["value"] for offer in request.offers(flag))
    raise RequestError(
        f"the built-in library has no {flag} `{value}`", hint=f"it has {names}\n{COMMUNITY_HINT}"
    )


def _benchmark(request: RunRequest, implementation: Implementation) -> Benchmark:
    name = request.flags.get("model", released.DEFAULT_MODEL)
    if name in implementation.choices("model") and not request.plugin("model", name):
        raise RequestError(
            f"{implementation.plugin.meta_path}: `{name}`, a choice of `model`, is no benchmark",
            hint="`mlcr list-mlperf` shows their names",
        )
    benchmark = Benchmark.of(_plugin(request, "model", name))
    if implementation.is_reference and not benchmark.ability:
        owner = "the built-in library" if benchmark.plugin.builtin else benchmark.plugin.meta_path
        raise RequestError(
            f"{owner} has no task for `{name}`, so it needs an implementation of your own",
            hint="choose one with `--implementation`, or start one with `mlc add script NAME "
            f"--template_tags=template,mlperf-implementation`\n{COMMUNITY_HINT}",
        )
    return benchmark


def _backend(
    request: RunRequest, implementation: Implementation, benchmark: Benchmark
) -> Backend | None:
    if implementation.backend:
        return _named_backend(request, implementation.plugin, "backend", implementation.backend)
    if implementation.is_reference and "framework" in request.flags:
        return Backend.of(_plugin(request, "framework", request.flags["framework"]))
    reads_model = implementation.receives("model") or implementation.receives("tokenizer")
    needs_tokenizer = implementation.is_scored_by(benchmark) and benchmark.uses_tokenizer
    if not implementation.is_reference and not (
        benchmark.ability and (reads_model or needs_tokenizer)
    ):
        return None
    checkpoint = absolute_if_local(request.flags.get("checkpoint", ""), request.user_dir)
    backends = usable_backends(request) if checkpoint else []
    name = default_backend(benchmark, backends, checkpoint)
    return _named_backend(request, benchmark.plugin, "default_backend", name)


def _named_backend(request: RunRequest, plugin: Plugin, key: str, name: str) -> Backend:
    """Return the backend that a fact names, with its flags' values if the request chose it too."""
    named = find_named_plugin(plugin, key, name, request.offers("framework"))
    return Backend.of(_plugin(request, "framework", named.value))


def _implementation_framework(request: RunRequest, implementation: Implementation) -> str:
    names = implementation.choices("framework")
    names = names or [implementation.backend or implementation.plugin.name]
    given: str = request.flags.get("framework", names[0])
    if given not in names:
        request.refuse(
            ("framework",),
            f"has no effect on `--implementation={implementation.plugin.value}`",
            f"use `--implementation={OWN_HARNESS}`",
        )
    return given


def _device(request: RunRequest, implementation: Implementation, backend: Backend | None) -> Device:
    """Return the requested device, or the first that the backend or the implementation lists."""
    names = implementation.choices("device")
    if implementation.is_reference and backend:
        names = [name for name in backend.devices if request.plugin("device", name)] or names
    default = next(iter(names), CPU)
    name = request.flags.get("device") or default
    if implementation.is_reference and backend and backend.remote and name not in names:
        request.notes.append(f"`--device={name}` has no effect: the hardware is the server's")
        name = default
    return Device.of(_plugin(request, "device", name))
