"""The model, data set, Python and LoadGen that the run script passes to a scenario's script."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mlc_mlperf.benchmarks.origins import DERIVED, Asset
from mlc_mlperf.runner import provenance
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.system_under_test import ResultMetadata


@dataclass(frozen=True)
class Resources:
    """A field is empty if the implementation does not need it."""

    model: Asset | None = None
    converted_model: str = ""
    dataset: Asset | None = None
    python: str = ""
    packages: dict[str, str] = field(default_factory=dict)
    loadgen: str = ""
    description: dict[str, Any] = field(default_factory=dict)
    workers: int = 1
    companion: str = ""

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Any]) -> Resources:
        return cls(
            Asset.from_json(inputs["model_info"]) if inputs["model_info"] else None,
            inputs["converted_model"] or "",
            Asset.from_json(inputs["dataset_info"]) if inputs["dataset_info"] else None,
            inputs["python"] or "",
            json.loads(inputs["packages"] or "{}"),
            inputs["loadgen"] or "",
            json.loads(inputs["description"] or "{}"),
            inputs["num_gpus"] or inputs["num_workers"] or 1,
            inputs.get("companion") or "",
        )

    @property
    def model_path(self) -> str:
        return self.converted_model or (self.model.path if self.model else "")

    def scoring_options(self, plan: RunPlan) -> dict[str, Any]:
        return plan.benchmark.scoring_options(self.dataset.scoring_data if self.dataset else "")

    def identity(self, plan: RunPlan) -> dict[str, Any]:
        """Return what, besides its tuning, an earlier run must match to be reused."""
        found: dict[str, Any] = {name: asset.identity for name, asset in self._assets().items()}
        is_narrow = plan.checkpoint and plan.stored_weights != "float32"
        optional = {
            "python": self.python if plan.users_python else "",
            "flags": _plugin_flags(plan),
            "companion": plan.benchmark.companion if self.companion else "",
            "weights": plan.stored_weights if is_narrow else "",
            "derived": plan.derived and bool(provenance.unverified_files(plan)),
        }
        return found | {name: value for name, value in optional.items() if value}

    def metadata(self, plan: RunPlan, mlcrun_version: str) -> ResultMetadata:
        version = self._framework_version(plan)
        unseen_origin = DERIVED if plan.derived else "not seen by mlcrun"
        origins = {name: asset.origin for name, asset in self._assets().items()}
        software = ", ".join(f"{name} {number}" for name, number in self.packages.items())
        software_fields = {"other_software_stack": software} if plan.needs_loadgen else {}
        software_fields["framework"] = f"{plan.framework} {version}"
        return ResultMetadata(
            unofficial_parts=provenance.unofficial_parts(plan, self.model, self.dataset),
            origins=origins | dict.fromkeys(provenance.unverified_files(plan), unseen_origin),
            measurements=self._measurements(plan) | plan.implementation.measurements,
            description=self.description | ({} if plan.device.remote else software_fields),
            versions={plan.framework: version, "mlcrun": mlcrun_version},
            scoring_options=self.scoring_options(plan),
        )

    def _assets(self) -> dict[str, Asset]:
        assets = {"model": self.model, "data set": self.dataset}
        return {name: asset for name, asset in assets.items() if asset}

    def _framework_version(self, plan: RunPlan) -> str:
        implementation = plan.implementation
        has_backend = implementation.is_reference or implementation.backend
        installed = plan.pair.backend.version(self.packages) if plan.pair and has_backend else ""
        return implementation.version or installed or "default"

    def _measurements(self, plan: RunPlan) -> dict[str, str]:
        if not (self.model and plan.pair) or "model" in provenance.unverified_files(plan):
            return {"weight_transformations": "not stated"}
        official, backend = plan.pair.official, plan.pair.backend
        changes = [f"converted for {backend.name}"] if self.converted_model else []
        is_cast = plan.precision not in ("float32", plan.stored_weights)
        if is_cast and plan.precision in backend.precisions:
            changes.append(f"cast to {plan.precision}")
        changes += [DERIVED] if self.model.origin == DERIVED else []
        start = official.address if official and self.model.official else self.model.name
        return {
            "weight_transformations": "; ".join(changes) or "none",
            "starting_weights_filename": start,
        }


def _plugin_flags(plan: RunPlan) -> dict[str, Any]:
    """Return the plug-ins' given flags that affect a result. `beam_size` is recorded separately.

    For a remote server only the tuning flags count, so its address or timeout may change when a run
    is resumed.
    """
    remote = plan.plugins["backend"] if plan.is_remote else None
    left_out = ("beam_size", "model", "framework", "device", *plan.benchmark.scoring.flags)
    given = {
        name: plugin.inputs[name]
        for plugin in plan.plugins.values()
        for name in (plugin.tuning if plugin is remote else plugin.given)
        if name in plugin.inputs and name not in left_out
    }
    return dict(sorted(given.items()))
