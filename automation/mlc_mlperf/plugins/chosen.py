"""Finds the benchmark and the backend that a script's `model` and `framework` inputs select."""

from __future__ import annotations

import json
from typing import Any

from mlc_mlperf.plugins import BACKEND_TAG
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.facts import find_named_plugin
from mlc_mlperf.plugins.pairing import default_backend, usable_plugins


def benchmark_of(step: Any) -> Benchmark:
    benchmark = Benchmark.from_offer(_offer(step, "model", "MLC_BENCHMARK"))
    return benchmark.in_scenario(step.inputs.get("data_scenario") or "")


def backend_of(step: Any, benchmark: Benchmark, checkpoint: str = "") -> Backend:
    """Return the `framework` input's backend, else the default for the checkpoint or benchmark."""
    if offer := _offer(step, "framework", "MLC_BACKEND"):
        return Backend.from_offer(offer)
    offers = step.offers(BACKEND_TAG)
    name = default_backend(benchmark, usable_plugins(Backend.from_offer, offers), checkpoint)
    return Backend.of(find_named_plugin(benchmark.plugin, "default_backend", name, offers))


def _offer(step: Any, name: str, variable: str) -> Any:
    """Return the offer exported as `variable`, which has no secrets, or else the step's own."""
    return json.loads(step.env[variable]) if variable in step.env else step.offer(name)
