"""The files beside LoadGen's logs that describe a result and its system."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mlc_mlperf import files, stored
from mlc_mlperf.runner import layout
from mlc_mlperf.runner.bench import Bench
from mlc_mlperf.runner.plan import ACCURACY, PERFORMANCE
from mlc_mlperf.runner.system import ResultMetadata
from mlc_mlperf.submission.names import DESCRIPTION, MAPPING, PROVENANCE, SUT_INFO


def write_measurements(bench: Bench, metadata: ResultMetadata, folder: Path) -> None:
    plan = bench.plan
    fields = {
        "input_data_types": "float32" if plan.benchmark.task == "imagenet" else "int64",
        "weight_data_types": plan.precision,
        "weight_transformations": "none",
        "retraining": "no",
        "starting_weights_filename": plan.benchmark.checkpoint("pytorch", "").address,
        **metadata.measurements,
        **({"unofficial": bench.verdict} if bench.verdict else {}),
    }
    files.write_json(folder / "measurements.json", fields)


def write_result(bench: Bench, metadata: ResultMetadata) -> None:
    plan, phases = bench.plan, bench.phases
    limited = any(phases.record(phase).get("limited") for phase in (PERFORMANCE, ACCURACY))
    result = {
        "official": not metadata.unofficial_parts,
        "short": plan.short or (limited and not metadata.unofficial_parts),
        "unofficial_parts": metadata.unofficial_parts,
        "origins": metadata.origins,
        "benchmark": plan.benchmark.checker_name,
        "round": plan.round,
        "implementation": plan.implementation,
    }
    stored.save(phases.folder / PROVENANCE, result)
    (phases.folder / "README.md").write_text(_readme(bench, metadata), encoding="utf-8")
    _write_system(bench, metadata, phases.folder.parents[1])


def _write_system(bench: Bench, metadata: ResultMetadata, folder: Path) -> None:
    plan = bench.plan
    version = metadata.versions.get(plan.framework, "default")
    files.write_json(folder / SUT_INFO, layout.system_fields(plan, version))
    files.write_json(folder / "mlc-version-info.json", metadata.versions)
    mapping = stored.load(folder / MAPPING)
    mapping[bench.phases.folder.parent.name] = plan.benchmark.checker_name
    files.write_json(folder / MAPPING, mapping)
    if metadata.description:
        _describe(folder / DESCRIPTION, metadata.description, plan.described)


def _describe(path: Path, detected: dict[str, Any], given: dict[str, str]) -> None:
    """Flags beat what a person wrote in the file, which beats what was detected. Notes add up."""
    from mlc_mlperf.submission.describe import write_description

    fields = write_description(path, detected)
    for key, text in given.items():
        notes = str(fields.get(key, "")) if key.endswith("_notes") else ""
        fields[key] = notes if text in notes else f"{notes} {text}".strip()
    if given:
        files.write_json(path, fields)


def _readme(bench: Bench, metadata: ResultMetadata) -> str:
    plan = bench.plan
    facts = {
        "Round": plan.round,
        "Execution mode": plan.execution_mode,
        **{f"Origin of the {name}": origin for name, origin in metadata.origins.items()},
        **bench.system.settings,
        **({"batch size used": bench.system.batch_size} if bench.system.batch_size else {}),
    }
    lines = [f"# {plan.model}, {bench.scenario}", ""]
    lines += [f"**{bench.verdict}**", ""] if bench.verdict else []
    lines += ["Measured with mlcrun's `run-mlperf,inference` script.", ""]
    lines += [f"- {name}: `{value}`" for name, value in facts.items()]
    return "\n".join(lines) + "\n"
