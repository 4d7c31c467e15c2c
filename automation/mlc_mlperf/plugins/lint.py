"""The checks that `mlc lint` makes of a plug-in's facts, including names of other plug-ins."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from mlc_mlperf.plugins import BACKEND_TAG, Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.facts import find_named_plugin
from mlc_mlperf.plugins.implementation import Implementation

Offer = Mapping[str, Any]
OffersWith = Callable[[str], list[dict[str, Any]]]


def check_benchmark(offer: Offer, offers_with: OffersWith) -> None:
    benchmark = Benchmark.from_offer(offer)
    if benchmark.ability:
        _check_backend_name(
            benchmark.plugin, "default_backend", benchmark.default_backend, offers_with
        )


def check_implementation(offer: Offer, offers_with: OffersWith) -> None:
    implementation = Implementation.from_offer(offer)
    if implementation.backend:
        _check_backend_name(implementation.plugin, "backend", implementation.backend, offers_with)


def check_backend(offer: Offer, offers_with: OffersWith) -> None:
    Backend.from_offer(offer)


def check_device(offer: Offer, offers_with: OffersWith) -> None:
    Device.from_offer(offer)


def _check_backend_name(plugin: Plugin, key: str, name: str, offers_with: OffersWith) -> None:
    find_named_plugin(plugin, key, name, offers_with(BACKEND_TAG))
