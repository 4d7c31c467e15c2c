"""The tables of `mlcr list-mlperf`: every plug-in, and which ones work together."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tabulate import tabulate

from mlc_mlperf import rounds
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.plugins import Kind, Plugin
from mlc_mlperf.plugins.backend import Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.device import Device
from mlc_mlperf.plugins.implementation import Implementation
from mlc_mlperf.plugins.pairing import backends_for
from mlc_mlperf.runner.request import TAGS, Offer


class PluginListing:
    def __init__(self, offers_with: Callable[[str], list[Offer]]) -> None:
        self.problems: list[str] = []  # one for each broken plug-in
        self.benchmarks = self._read(Benchmark, offers_with(TAGS["model"]))
        self.backends = self._read(Backend, offers_with(TAGS["framework"]))
        self.implementations = self._read(Implementation, offers_with(TAGS["implementation"]))
        self.devices = self._read(Device, offers_with(TAGS["device"]))

    def tables(self) -> str:
        tables = (
            [self._benchmark(each) for each in self.benchmarks],
            [self._backend(each) for each in self.backends],
            [self._implementation(each) for each in self.implementations],
            [self._device(each) for each in self.devices],
        )
        return "\n\n".join(tabulate(rows, "keys", disable_numparse=True) for rows in tables)

    def _read(self, kind: type[Kind], offers: list[Offer]) -> list[Kind]:
        found = []
        for offer in offers:
            try:
                found.append(kind.from_offer(offer))
            except MlperfError as error:
                self.problems.append(f"`{offer['value']}` cannot be used: {error}")
        return found

    def _benchmark(self, benchmark: Benchmark) -> dict[str, str]:
        backends = _names(backends_for(benchmark, self.backends))
        cells = {
            "Backends (default first)": backends
            if benchmark.ability
            else "needs an implementation",
            "Rounds": "not MLPerf's" if benchmark.is_custom else rounds_of(benchmark),
        }
        return _row("--model", benchmark.plugin, cells)

    def _backend(self, backend: Backend) -> dict[str, str]:
        cells = {
            "Abilities": ", ".join(backend.abilities),
            "Devices": _names(each for each in self.devices if each.name_in(backend)),
            "Precisions": ", ".join(backend.precisions),
        }
        return _row("--framework", backend.plugin, cells)

    def _implementation(self, implementation: Implementation) -> dict[str, str]:
        own = implementation.backend or "its own"
        backends = "the backends above" if implementation.is_reference else own
        cells = {
            "Benchmarks": ", ".join(implementation.choices("model")) or "any",
            "Frameworks": ", ".join(implementation.choices("framework")) or backends,
            "Devices": ", ".join(implementation.choices("device")) or "any",
        }
        return _row("--implementation", implementation.plugin, cells)

    def _device(self, device: Device) -> dict[str, str]:
        backends = _names(each for each in self.backends if device.name_in(each))
        return _row("--device", device.plugin, {"Backends": backends})


def rounds_of(benchmark: Benchmark) -> str:
    """Return the first and last rounds that have the benchmark, as in `v4.1 to v6.0`."""
    having = [each.name for each in rounds.all_rounds() if each.has(benchmark.checker_name)]
    return " to ".join(dict.fromkeys(having[:1] + having[-1:]))


def _row(flag: str, plugin: Plugin, cells: dict[str, str]) -> dict[str, str]:
    return {flag: plugin.value, **cells, "Repo": plugin.repo}


def _names(plugins: Iterable[Backend | Device]) -> str:
    return ", ".join(each.plugin.value for each in plugins) or "none"
