"""Decides which backends can run a benchmark, with which checkpoint and which packages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mlc_mlperf.benchmarks.assets import Checkpoint, File
from mlc_mlperf.errors import MlperfError, RequestError
from mlc_mlperf.harness.workload import Workload
from mlc_mlperf.plugins import Kind
from mlc_mlperf.plugins.backend import HUB, Backend
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.packages import Packages


def file_type(source: str) -> str:
    """Return `hub` or the file's suffix, for a model given as a path, a URL or a hub id."""
    if "://" in source:
        suffix = Path(urlsplit(source).path).suffix.lower()
        return HUB if suffix == ".uri" else suffix
    return Path(source).suffix.lower() if Path(source).is_file() else HUB


def checkpoint_type(checkpoint: Checkpoint) -> str:
    origin = checkpoint.origin
    default = Path(origin.name).suffix.lower() if isinstance(origin, File) else HUB
    return checkpoint.file_type or default


def usable_plugins(read: Callable[[Any], Kind], offers: Iterable[Mapping[str, Any]]) -> list[Kind]:
    """Read each offer and skip the broken ones, which fail only the requests that choose them."""
    found = []
    for offer in offers:
        try:
            found.append(read(offer))
        except MlperfError:
            continue
    return found


def default_backend(benchmark: Benchmark, backends: list[Backend], checkpoint: str = "") -> str:
    """Return the benchmark's default backend, unless only others read the checkpoint's type."""
    given = file_type(checkpoint)
    readers = [
        each.plugin.value or each.name
        for each in backends
        if given != HUB and given in each.reads and benchmark.ability in each.abilities
    ]
    default = benchmark.default_backend
    return readers[0] if readers and default not in readers else default


def backends_for(benchmark: Benchmark, backends: list[Backend]) -> list[Backend]:
    """Return the backends that can run the official model or the stand-in, the default first."""
    able = [
        each
        for each in backends
        if not all(Pair(benchmark, each, trial).why_unusable() for trial in (False, True))
    ]
    return sorted(able, key=lambda each: each.name != benchmark.default_backend)


@dataclass(frozen=True)
class Pair:
    """A benchmark on a backend, with the official model, the stand-in or the user's."""

    benchmark: Benchmark
    backend: Backend
    trial: bool = False
    checkpoint: str = ""
    precision: str = ""

    def check(self, backends: Iterable[Backend] = ()) -> None:
        """Raise if the pair cannot run. The hint names those of `backends` that can."""
        if reason := self.why_unusable():
            problem, hint = reason
            others = (Pair(self.benchmark, each, self.trial, self.checkpoint) for each in backends)
            able = [pair.backend for pair in others if not pair.why_unusable()]
            able.sort(key=lambda each: self.source_type not in each.reads)
            names = ", ".join(each.plugin.value or each.name for each in able)
            hints = [hint, f"`--framework` can be {names}" if able else ""]
            raise RequestError(problem, hint="; ".join(filter(None, hints)))

    def why_unusable(self) -> tuple[str, str] | None:
        """Return a problem and a hint if the pair cannot run, and otherwise None."""
        benchmark, backend = self.benchmark, self.backend
        if not benchmark.ability:
            return f"{benchmark.name} has no task for mlcrun's harness", "add `--implementation`"
        if benchmark.ability not in backend.abilities:
            lack = f"it lacks the ability `{benchmark.ability}`"
            return f"{backend.name} cannot run {benchmark.name}: {lack}", ""
        # Without these two features the prompts cannot be sent at all, even in a trial.
        if lacking := sorted({"chat", "pictures"} & set(self.lacking_features())):
            return f"{backend.name} cannot run {benchmark.name}: it lacks `{lacking[0]}`", ""
        types = f"it takes {', '.join([*backend.reads, *backend.converts])}"
        if self.checkpoint:
            problem = f"{backend.name} cannot run `{self.checkpoint}`: {types}"
            return None if self._takes(self.source_type) else (problem, "")
        if self.trial and not benchmark.trial:
            return f"{benchmark.name} has no trial", "add `_official`"
        if self.trial and not self._takes(self.source_type):
            problem = f"{backend.name} has no trial model for {benchmark.name}: {types}"
            hint = "add `_official`, or `--checkpoint`"
            if not backend.plugin.builtin:
                hint += f", or list the stand-in's type `{self.source_type}` in `facts.converts`"
            return problem, hint
        if not self.trial and not self.official:
            problem = f"{benchmark.name} has no official model that {backend.name} can run"
            return problem, "add `_trial`, or `--checkpoint`"
        return None

    @property
    def builtin(self) -> bool:
        """Whether both the benchmark and the backend are built in."""
        return self.benchmark.plugin.builtin and self.backend.plugin.builtin

    @property
    def official(self) -> Checkpoint | None:
        """The official checkpoint that the backend reads, or else converts.

        A file stored in `precision` is preferred.
        """
        files = self.benchmark.checkpoints
        stored = [each for each in files if each.precision and each.precision == self.precision]
        files = stored + [each for each in files if not each.precision]
        read = [each for each in files if self.backend.can_read(checkpoint_type(each))]
        converted = [each for each in files if self.backend.conversion(checkpoint_type(each))]
        order = {name: rank for rank, name in enumerate(self.backend.converts)}
        converted.sort(key=lambda each: order.get(checkpoint_type(each), len(order)))
        return next(iter(read + converted), None)

    @property
    def source_type(self) -> str:
        """The file type of the model as it is fetched."""
        if self.checkpoint:
            return file_type(self.checkpoint)
        if self.trial and self.benchmark.trial:
            return file_type(str(self.benchmark.file(self.benchmark.trial.model.source)))
        return checkpoint_type(self.official) if self.official else HUB

    @property
    def precisions(self) -> list[str]:
        """The backend's precisions, and those of the quantised files that it can read."""
        files = self.benchmark.checkpoints if self.checkpoint or not self.trial else []
        stored = [
            c.precision for c in files if c.precision and checkpoint_type(c) in self.backend.reads
        ]
        given = self.backend.stored_precisions if self.checkpoint else []
        return list(dict.fromkeys([*self.backend.precisions, *stored, *given]))

    @property
    def conversion(self) -> Packages | None:
        """The packages for converting the model; None if the backend reads it as it is."""
        if self.backend.can_read(self.source_type):
            return None
        return self.backend.conversion(self.source_type)

    def packages(self, device: str) -> Packages:
        return self.backend.packages(device) + self.benchmark.requirements

    def lacking_features(self, beams: int = 1) -> list[str]:
        """Return the features that the benchmark needs and the backend lacks."""
        needed = self.benchmark.for_job.needed_features(beams)
        return [name for name in needed if name not in self.backend.features]

    def workload(self, **fields: Any) -> Workload:
        """Build a `Workload` from `fields`. Any `options` among them override the plug-ins'."""
        backend = self.backend
        options = self.benchmark.all_options | backend.all_options | fields.pop("options", {})
        # A quantised file decides its own types, so the backend gets its default precision.
        computed = self.precision in backend.precisions
        return Workload(
            self.benchmark.task,
            backend.name,
            precision=self.precision if computed else backend.precisions[0],
            options=options,
            trial=self.trial,
            task_plugin=self.benchmark.for_job,
            backend_plugin=backend.for_job,
            **{"device": backend.devices[0], **fields},
        )

    def _takes(self, kind: str) -> bool:
        return self.backend.can_read(kind) or self.backend.conversion(kind) is not None
