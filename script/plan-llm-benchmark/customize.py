from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import mlc
from mlc_mlperf.benchmarks.sources import TOKENIZER_FILES, tokenizer_beside
from mlc_mlperf.compare.report import check_html_path
from mlc_mlperf.llmtools.load_request import SERVER_FLAGS, latency_limits, requested_loads
from mlc_mlperf.plugins import BACKEND_TAG
from mlc_mlperf.plugins.backend import HUB, Backend
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.plugins.pairing import file_type, usable_plugins

CONFIG_PACKAGES = Packages(["pytorch", "text"])  # `describe,llm` needs these with any backend
# The default model is pinned, so that it is the same on every machine.
COMMITS = {"HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
TOKENIZER_PACKAGES = Packages(["text"])
SERVER_HINT = "add `--api_server`, or a `--framework` that starts a server"
# Extra context for a server: the probe's prompts need some, and a server may add tokens.
SPARE_TOKENS = 128


def run(step: mlc.Step) -> dict[str, str]:
    request = json.loads(step.inputs["request"])
    backend, inputs = Backend.from_offer(request["offers"]["framework"]), request["inputs"]
    if not _can_benchmark(backend):
        backends = usable_plugins(Backend.from_offer, step.offers(BACKEND_TAG))
        able = [each.plugin.value for each in backends if _can_benchmark(each)]
        lacking = "generate" if backend.asynchronous else "lock-step"
        raise mlc.UsageError(
            f"{backend.name} cannot run `benchmark,llm`: it lacks the ability `{lacking}`",
            hint=f"`--framework` can be {', '.join(able)}",
        )
    if backend.asynchronous:
        return _for_a_server(step, backend, inputs, request["given"])
    _refuse(SERVER_FLAGS, request["given"], "is for a server", SERVER_HINT)
    _check_choice(backend, "device", inputs["device"], backend.devices)
    precisions = backend.lock_step.precisions or backend.precisions
    _check_choice(backend, "precision", inputs["precision"], precisions)
    packages = CONFIG_PACKAGES + backend.packages(inputs["device"])
    return {
        **packages.exports("MLC_LLM_PACKAGE"),
        "MLC_LLM_PACKAGE_DEVICE": inputs["device"],
        "MLC_LLM_CONVERTER": backend.lock_step.converter,
        "MLC_LLM_HUB_REVISION": _revision(step, inputs),
    }


def _revision(step: mlc.Step, inputs: dict[str, Any]) -> str:
    return str(inputs["revision"] or COMMITS.get(_resolve_source(step, inputs["model"]), ""))


def _can_benchmark(backend: Backend) -> bool:
    return ("generate" if backend.asynchronous else "lock-step") in backend.abilities


def _for_a_server(
    step: mlc.Step, backend: Backend, inputs: dict[str, Any], given: list[str]
) -> dict[str, str]:
    _check_flags(backend, inputs, given)
    chosen = {name: inputs[name] for name in ("device", "precision") if name in given}
    device = backend.devices[0] if backend.remote else chosen.get("device", backend.devices[0])
    _check_choice(backend, "device", device, backend.devices)
    model = _resolve_source(step, inputs["model"])
    is_file = file_type(model) != HUB
    precision = chosen.get("precision", "" if is_file else backend.precisions[0])
    if precision:
        known = [*backend.precisions, *backend.stored_precisions]
        _check_choice(backend, "precision", precision, known)
    return {
        **(TOKENIZER_PACKAGES + backend.packages(device)).exports("MLC_LLM_PACKAGE"),
        **_tokenizer(step, backend, inputs, model),
        **_conversion(backend, model, precision),
        "MLC_LLM_HUB_REVISION": _revision(step, inputs),
        "MLC_LLM_PACKAGE_DEVICE": "cpu",
        "MLC_LLM_SERVER_TAGS": backend.service,
        "MLC_LLM_SERVER_DEVICE": device,
        "MLC_LLM_SERVER_PRECISION": precision,
        "MLC_LLM_SERVER_TOKENS": str(inputs["prompt_length"] + inputs["new_tokens"] + SPARE_TOKENS),
        "MLC_LLM_SERVER_HAS_WEIGHTS": "" if backend.needs_weights else "yes",
    }


def _check_flags(backend: Backend, inputs: dict[str, Any], given: list[str]) -> None:
    kind, _ = requested_loads(inputs)
    latency_limits(inputs, inputs["model"])
    if kind == "rate":
        _refuse(["iterations", "warmup"], given, "is not for `--rate`", "use `--duration`")
    else:
        _refuse(["duration"], given, "is for `--rate`", "use `--iterations`")
    if backend.remote:
        hint = "set it where the server is started; `--concurrency` sets the load"
        _refuse(["batch_size", "threads"], given, "cannot change a running server", hint)
    if inputs["no_weights"]:
        raise mlc.UsageError("a server needs weights", hint="leave out `--no_weights`")
    if inputs["new_tokens"] < 2:
        raise mlc.UsageError(
            "the speed for each user cannot be measured with one new token",
            hint="raise `--new_tokens`",
        )
    if inputs["html"]:
        check_html_path(Path(inputs["html"]))


def _tokenizer(
    step: mlc.Step, backend: Backend, inputs: dict[str, Any], model: str
) -> dict[str, str]:
    """Return the exports that say where to get the tokenizer, unless it comes with the weights."""
    source = _resolve_source(step, inputs["tokenizer"]) if inputs["tokenizer"] else ""
    if not source and file_type(model) != HUB and not (source := tokenizer_beside(model)):
        raise mlc.UsageError(
            f"`{inputs['model']}` has no tokenizer.json beside it",
            hint="give `--tokenizer` the model's hub id or folder",
        )
    if not source and backend.needs_weights:
        return {}
    on_hub = not os.path.isabs(source or model)
    return {
        "MLC_LLM_TOKENIZER": source or model,
        "MLC_LLM_TOKENIZER_REVISION": COMMITS.get(source, "")
        if source
        else _revision(step, inputs),
        "MLC_LLM_TOKENIZER_FILES": TOKENIZER_FILES if on_hub else "",
    }


def _conversion(backend: Backend, model: str, precision: str) -> dict[str, str]:
    if backend.can_read(file_type(model)):
        return {}
    packages = backend.conversion(file_type(model))
    if packages is None:
        raise mlc.UsageError(
            f"{backend.name} cannot run `{model}`",
            hint=f"it takes {', '.join([*backend.reads, *backend.converts])}",
        )
    return {
        **packages.exports("MLC_LLM_CONVERSION"),
        "MLC_LLM_CONVERSION": "yes",
        "MLC_LLM_CONVERSION_PRECISION": precision if backend.converts_to_precision else "",
    }


def _resolve_source(step: mlc.Step, source: str) -> str:
    """Return an absolute path if `source` exists here. Otherwise it is a hub id or a URL."""
    path = step.user_dir / os.path.expanduser(source)
    return str(Path(os.path.normpath(path))) if os.path.exists(path) else source


def _refuse(flags: Collection[str], given: list[str], why: str, hint: str) -> None:
    for flag in flags:
        if flag in given:
            raise mlc.UsageError(f"`--{flag}` {why}", hint=hint)


def _check_choice(backend: Backend, flag: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise mlc.UsageError(
            f"{backend.name} has no {flag} `{value}`",
            hint=f"it has {', '.join(choices)}; or choose another `--framework`",
        )
